"""How the API knows its caller, reads a body and pages a list."""

from typing import Any

from rest_framework import authentication, exceptions, pagination, parsers
from rest_framework.request import Request

from core.accounts.access import user_from_header
from core.accounts.models import User


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        header = request.headers.get("Authorization", "")
        if user := user_from_header(header):
            return user, None
        advice = "Send the header 'Authorization: Token YOURS'. `./run token` prints a new token."
        raise exceptions.AuthenticationFailed(f"The token is not valid. {advice}" if header else advice)

    def authenticate_header(self, request: Request) -> str:
        return "Token"


class JSONObjectParser(parsers.JSONParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            data = super().parse(*args, **kwargs)
        except RecursionError:
            raise exceptions.ParseError("The JSON is nested too deeply.") from None
        if not isinstance(data, dict):
            raise exceptions.ParseError("The body must be a JSON object.")
        return data


class Pages(pagination.PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200


def caller(request: Request) -> User:
    assert isinstance(request.user, User)
    return request.user
