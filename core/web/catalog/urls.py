from django.urls import path

from core.web.catalog import views

urlpatterns = [
    path("agents/", views.agents, name="agents"),
]
