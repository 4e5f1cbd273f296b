from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from core.web import health
from core.web.accounts import entry, model_pages, people, profile

urlpatterns = [
    path("sign-in/", entry.SignInView.as_view(), name="sign-in"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("enter/<str:secret>/", entry.enter, name="enter"),
    path("join/<str:secret>/", entry.join, name="join"),
    path("welcome/", entry.welcome, name="welcome"),
    path("settings/", profile.profile, name="settings"),
    path("settings/tokens/", profile.tokens, name="tokens"),
    path("settings/tokens/<int:pk>/revoke/", profile.revoke, name="token-revoke"),
    path("settings/models/", model_pages.models, name="model-settings"),
    path("settings/models/add/", model_pages.edit, name="model-source-add"),
    path("settings/models/<slug:name>/edit/", model_pages.edit, name="model-source"),
    path("settings/models/<slug:name>/test/", model_pages.test, name="model-source-test"),
    path("settings/models/<slug:name>/remove/", model_pages.remove, name="model-source-remove"),
    path("settings/people/", people.people, name="people"),
    path("settings/people/<int:pk>/", people.change, name="person-change"),
    path("settings/status/", health.status, name="status"),
]
