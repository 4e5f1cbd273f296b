from django.urls import path

from core.web.health import healthz

urlpatterns = [path("healthz", healthz)]
