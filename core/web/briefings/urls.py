from django.urls import path

from core.web.briefings import views

urlpatterns = [
    path("briefings/", views.home, name="briefings"),
    path("tour/", views.tour, name="tour"),
    path("briefings/new/", views.edit, name="new-briefing"),
    path("briefings/<int:pk>/", views.edit, name="briefing"),
    path("briefings/<int:pk>/launch/", views.launch, name="briefing-launch"),
    path("briefings/<int:pk>/delete/", views.delete, name="briefing-delete"),
]
