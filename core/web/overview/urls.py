from django.urls import path

from core.web.overview import home, runs

urlpatterns = [
    path("", home.home, name="home"),
    path("runs/", runs.index, name="runs"),
]
