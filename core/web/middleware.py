"""What holds for every page."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django_htmx.http import HttpResponseClientRedirect

from core.lib.db import DATABASE_AWAY
from core.web import errors

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def refuse_nul(get_response: View) -> View:
    """Postgres takes no NUL, and no name or filter has one."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.problem(request, 400, "Bad request", "The address has a NUL character in it.")
        return get_response(request)

    return middleware


class AppendSlash(CommonMiddleware):
    """With a 308, since after a 301 a client repeats a POST as a GET, which seems to succeed."""

    class response_redirect_class(HttpResponsePermanentRedirect):
        status_code = 308


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs a session unless it says otherwise. With Postgres away the answer is 503."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:  # type: ignore[override]
        try:
            refusal = super().process_view(request, *view)
        except DATABASE_AWAY:
            return errors.database_away(request)
        if refusal and "HX-Request" in request.headers:
            # Otherwise the sign-in page would be swapped into a corner of this one.
            page = request.headers.get("HX-Current-URL", "/")
            return HttpResponseClientRedirect(f"{settings.LOGIN_URL}?next={quote(page)}")
        return refusal

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return errors.database_away(request) if isinstance(error, DATABASE_AWAY) else None
