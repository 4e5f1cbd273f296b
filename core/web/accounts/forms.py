"""The forms that take a password, and what all of Settings' forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from core.accounts import throttle
from core.accounts.access import find_user
from core.accounts.models import User
from core.lib.errors import Refused

MAX_PASSWORD = 1000
VERBATIM = {"autocapitalize": "none", "autocorrect": "off", "spellcheck": "false"}


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_in(form: forms.BaseForm) -> Iterator[None]:
    """What an action refuses is shown in the form, and the rest of the block is skipped."""
    try:
        yield
    except ValidationError as error:
        for name, faults in error.update_error_dict({}).items():
            form.add_error(name if name in form.fields else None, ValidationError(faults))
    except Refused as refusal:
        form.add_error(None, str(refusal))


def _password(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label, strip=False, max_length=MAX_PASSWORD, widget=widget, help_text=help_text
    )


class SignIn(AuthenticationForm):
    password = _password("Password", "current-password")

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        name, browser = self.cleaned_data["username"], ""
        if user := find_user(name):
            name, salt = user.username, user.get_session_auth_hash()
            browser = self.request.get_signed_cookie(settings.KNOWN_BROWSER_COOKIE, "", salt) or ""
        try:
            this = throttle.begin(name, self.request.META.get("REMOTE_ADDR", ""), browser)
        except Refused as refusal:
            raise ValidationError(str(refusal), "throttled") from None
        self.user_cache = authenticate(self.request, username=name, password=self.cleaned_data["password"])
        if self.user_cache is None:
            raise ValidationError("That username and password do not match.")
        throttle.succeed(this)
        return self.cleaned_data


class NewPassword(forms.Form):
    old_password = _password("Current password", "current-password")
    new_password = _password("New password", "new-password", "At least 8 characters, and not a common one.")
    again = _password("New password again", "new-password")

    def __init__(self, user: User, data: Any, needs_old: bool = False) -> None:
        super().__init__(data)
        self.user = user
        if not needs_old:
            del self.fields["old_password"]

    def clean_old_password(self) -> None:
        """Throttled too, or a browser left open would be a place to guess it."""
        try:
            this = throttle.begin(self.user.username, "", browser=f"session of {self.user.pk}")
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None
        if not self.user.check_password(self.cleaned_data["old_password"]):
            raise ValidationError("That is not your current password.")
        throttle.succeed(this)

    def clean_new_password(self) -> str:
        validate_password(self.cleaned_data["new_password"], self.user)
        return self.cleaned_data["new_password"]

    def clean_again(self) -> None:
        if self.cleaned_data.get("new_password") not in (None, self.cleaned_data["again"]):
            raise ValidationError("The two passwords differ.")
