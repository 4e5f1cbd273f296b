from django.urls import path

from core.web.schedules import views

urlpatterns = [
    path("schedules/", views.index, name="schedules"),
    path("schedules/reading/", views.read_back, name="schedule-reading"),
    path("schedules/changes/<int:pk>/undo/", views.undo, name="schedule-undo"),
    path("briefings/<int:pk>/pause/", views.switch, {"on": False}, name="briefing-pause"),
    path("briefings/<int:pk>/resume/", views.switch, {"on": True}, name="briefing-resume"),
]
