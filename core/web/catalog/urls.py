from django.urls import URLPattern, path

from core.catalog.sources import AGENT, SKILL, Kind
from core.web.catalog import changes, views


def _routes(kind: Kind) -> list[URLPattern]:
    root, noun, given = kind.plural, kind.noun, {"kind": kind}
    # No valid name begins with an underscore.
    return [
        path(f"{root}/", views.index, given, name=root),
        path(f"{root}/_new/", views.edit, given, name=f"new-{noun}"),
        path(f"{root}/_new/preview/", views.preview, given, name=f"new-{noun}-preview"),
        path(f"{root}/<str:name>/", views.edit, given, name=noun),
        path(f"{root}/<str:name>/preview/", views.preview, given, name=f"{noun}-preview"),
        path(f"{root}/<str:name>/delete/", changes.delete, given, name=f"{noun}-delete"),
    ]


urlpatterns = [
    path("agents/<str:name>/try/", changes.try_agent, name="agent-try"),
    path("skills/_upload/", changes.upload, name="skill-upload"),
    path("skills/<str:name>/zip/", views.download, name="skill-zip"),
    path("skills/<str:name>/file/", views.skill_file, name="skill-file"),
    *_routes(AGENT),
    *_routes(SKILL),
]
