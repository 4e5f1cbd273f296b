from django.urls import include, path

from core.admin.site import site
from core.web import errors

urlpatterns = [
    path("", include("core.web.urls")),
    path("api/", include("core.api.urls")),
    path("admin/", site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
