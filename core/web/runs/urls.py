from django.urls import path

from core.web.runs import agents, board, events, views

urlpatterns = [
    path("events/", events.tab_events, name="events"),
    path("runs/<int:pk>/events/", events.tab_events, name="run-events"),
    path("api/runs/<int:pk>/events/", events.api_events, name="api-run-events"),
    path("runs/<int:pk>/", views.detail, name="run"),
    path("runs/<int:pk>/report.md", views.report, name="run-report"),
    path("runs/<int:pk>/stop/", views.stop, name="run-stop"),
    path("runs/<int:pk>/continue/", views.resume, name="run-continue"),
    path("runs/<int:pk>/again/", views.again, name="run-again"),
    path("runs/<int:pk>/notes/", views.notes, name="run-notes"),
    path("runs/<int:pk>/board/", board.show, name="run-board"),
    path("runs/<int:pk>/board/read/", board.mark_read, name="run-read"),
    path("runs/<int:pk>/messages/", board.post, name="run-post"),
    path("runs/<int:pk>/agents/<slug:handle>/", agents.detail, name="run-agent"),
    path("runs/<int:pk>/agents/<slug:handle>/stop/", agents.stop, name="run-stop-specialist"),
    path("runs/<int:pk>/journal/<int:id>/", agents.entry, name="run-entry"),
]
