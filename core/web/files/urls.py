from django.urls import path

from core.web.files import changes, views

urlpatterns = [
    path("files/", views.browse, name="files"),
    path("files/download/", views.download, name="file-download"),
    path("files/pdf/", views.pdf, name="file-pdf"),
    path("files/edit/", views.edit, name="file-edit"),
    path("files/folders/", views.folders, name="file-folders"),
    path("files/upload/", changes.upload, name="file-upload"),
    path("files/save/", changes.save, name="file-save"),
    path("files/new-folder/", changes.new_folder, name="file-new-folder"),
    path("files/move/", changes.move, name="file-move"),
    path("files/delete/", changes.delete, name="file-delete"),
    path("runs/<int:pk>/files/", views.browse, name="run-files"),
    path("runs/<int:pk>/files/download/", views.download, name="run-file-download"),
    path("runs/<int:pk>/files/pdf/", views.pdf, name="run-file-pdf"),
    path("runs/<int:pk>/files/copy/", changes.copy, name="run-file-copy"),
]
