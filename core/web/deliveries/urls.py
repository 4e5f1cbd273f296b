from django.urls import path

from core.web.deliveries import views

urlpatterns = [
    path("settings/notifications/", views.notifications, name="notifications"),
    path("runs/<int:pk>/deliveries/", views.of_run, name="run-deliveries"),
    path("deliveries/retry/", views.retry_all, name="deliveries-retry"),
    path("deliveries/dismiss/", views.dismiss_all, name="deliveries-dismiss"),
    path("deliveries/<int:pk>/retry/", views.retry, name="delivery-retry"),
    path("deliveries/<int:pk>/dismiss/", views.dismiss, name="delivery-dismiss"),
]
