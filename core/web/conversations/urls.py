from django.urls import path

from core.web.conversations import views

urlpatterns = [
    path("talk/", views.talk, name="conversations"),
    path("talk/<str:name>/", views.talk, name="conversation"),
    path("talk/<str:name>/reset/", views.reset, name="conversation-reset"),
    path("talk/<str:name>/stop/", views.stop, name="conversation-stop"),
    path("proposals/<int:pk>/confirm/", views.decide, {"confirmed": True}, name="proposal-confirm"),
    path("proposals/<int:pk>/decline/", views.decide, {"confirmed": False}, name="proposal-decline"),
]
