"""Signing in and setting a password."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from core.accounts import actions
from core.web.errors import problem
from core.web.request import SignedIn

# A link is how a forgotten password is replaced, so that session is not asked for the old one.
CAME_BY_LINK = "came_by_link"


@login_not_required
@require_GET
@never_cache
def enter(request: HttpRequest, secret: str) -> HttpResponse:
    user = actions.use_link(secret)
    if user is None:
        if request.user.is_authenticated:
            messages.info(request, f"That link is used up. You are still signed in as {request.user}.")
            return redirect("home")
        detail = "It has been used or has expired. For a new one, run: ./run sign_in_link"
        return problem(request, 410, "This link no longer works", detail)
    login(request, user)
    request.session[CAME_BY_LINK] = True
    return redirect("welcome")


def password(request: SignedIn, welcome: bool = False) -> HttpResponse:
    user = request.user
    needs_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    shape = PasswordChangeForm if needs_old else SetPasswordForm
    form = shape(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        actions.set_password(user, form.cleaned_data["new_password1"])
        update_session_auth_hash(request, user)
        request.session.pop(CAME_BY_LINK, None)
        messages.success(request, f"Password saved. Sign in with it as {user}.")
        return redirect("home")
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = "New password again", ""
    return render(request, f"accounts/{'welcome' if welcome else 'password'}.html", {"form": form})
