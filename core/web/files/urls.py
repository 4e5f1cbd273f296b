from django.urls import path

from core.web.files import views

urlpatterns = [
    path("files/", views.browse, name="files"),
    path("files/download/", views.download, name="file-download"),
    path("files/upload/", views.upload, name="file-upload"),
    path("files/delete/", views.delete, name="file-delete"),
]
