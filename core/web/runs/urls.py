from django.urls import path

from core.web.runs import events, views

urlpatterns = [
    path("api/runs/<int:pk>/events/", events.api_events, name="api-run-events"),
    path("runs/<int:pk>/", views.detail, name="run"),
    path("runs/<int:pk>/events/", views.events, name="run-events"),
    path("runs/<int:pk>/stop/", views.stop, name="run-stop"),
    path("runs/<int:pk>/continue/", views.resume, name="run-continue"),
    path("runs/<int:pk>/again/", views.again, name="run-again"),
    path("runs/<int:pk>/notes/", views.notes, name="run-notes"),
    path("runs/<int:pk>/messages/", views.post, name="run-post"),
    path("runs/<int:pk>/agents/<slug:handle>/stop/", views.stop_specialist, name="run-stop-specialist"),
    path("runs/<int:pk>/agents/<slug:handle>/transcript/", views.transcript, name="run-transcript"),
]
