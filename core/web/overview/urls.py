from django.urls import path

from core.web.overview import costs, home, runs, search

urlpatterns = [
    path("", home.home, name="home"),
    path("failures/dismiss/", home.dismiss, name="dismiss-failures"),
    path("runs/<int:pk>/dismiss/", home.dismiss, name="run-dismiss"),
    path("runs/", runs.index, name="runs"),
    path("runs/compare/", runs.compare, name="compare"),
    path("search/", search.results, name="search"),
    path("search/palette/", search.palette, name="palette"),
    path("costs/", costs.index, name="costs"),
    path("costs/export/", costs.export, name="costs-export"),
]
