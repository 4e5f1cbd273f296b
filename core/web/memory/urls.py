from django.urls import path

from core.web.memory import views

urlpatterns = [
    path("memory/", views.index, name="memory"),
    path("memory/new/", views.add, name="memory-new"),
    path("memory/clear/", views.clear, name="memory-clear"),
    path("memory/<int:pk>/", views.edit, name="memory-edit"),
    path("memory/<int:pk>/delete/", views.delete, name="memory-delete"),
]
