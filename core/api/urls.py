from rest_framework.routers import DefaultRouter

from core.api import (
    accounts,
    briefings,
    catalog,
    conversations,
    deliveries,
    files,
    mcp_servers,
    memory,
    overview,
    runs,
    schedule_preview,
    schedules,
    triggers,
)

FEATURES = (
    triggers,
    deliveries,
    accounts,
    briefings,
    catalog,
    conversations,
    files,
    mcp_servers,
    memory,
    overview,
    runs,
    schedule_preview,
    schedules,
)

router = DefaultRouter()
router.include_format_suffixes = False
for feature in FEATURES:
    for route in feature.ROUTES:
        router.register(*route)

app_name = "api"
urlpatterns = router.urls
