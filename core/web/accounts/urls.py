from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from core.web.accounts import views

urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("enter/<str:secret>/", views.enter, name="enter"),
    path("welcome/", views.password, {"welcome": True}, name="welcome"),
    path("password/", views.password, name="password"),
]
