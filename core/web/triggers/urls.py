from django.urls import path

from core.web.triggers import views

urlpatterns = [
    path("briefings/<int:pk>/triggers/", views.triggers, name="briefing-triggers"),
    # With and without its slash, since senders follow no redirect.
    path("hooks/<slug:slug>", views.hook, name="briefing-hook"),
    path("hooks/<slug:slug>/", views.hook, name="briefing-hook"),
]
