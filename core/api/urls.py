from rest_framework.routers import DefaultRouter

from core.api import accounts, briefings, catalog, files, overview, runs

router = DefaultRouter()
router.include_format_suffixes = False
for feature in (accounts, briefings, catalog, files, overview, runs):
    for route in feature.ROUTES:
        router.register(*route)

app_name = "api"
urlpatterns = router.urls
