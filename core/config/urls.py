from django.urls import include, path

from core.web import errors
from core.web.health import healthz

urlpatterns = [
    path("healthz", healthz),
    path("api/", include("core.api.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
