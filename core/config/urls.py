from django.urls import include, path

from core.admin.site import site
from core.api import reference, schema
from core.web import errors

urlpatterns = [
    path("", include("core.web.urls")),
    path("api/docs/", reference.page, name="api-docs"),
    path("api/schema/", schema.download, name="api-schema"),
    path("api/", include("core.api.urls")),
    path("admin/", site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
