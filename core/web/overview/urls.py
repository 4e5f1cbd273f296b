from django.urls import path

from core.web.briefings import views as briefings
from core.web.runs import views as runs

urlpatterns = [
    path("", briefings.home, name="home"),
    path("runs/", runs.index, name="runs"),
]
