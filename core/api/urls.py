from rest_framework.routers import DefaultRouter

from core.api import briefings, catalog, runs

router = DefaultRouter()
router.include_format_suffixes = False
router.register("briefings", briefings.Briefings, "briefing")
router.register("runs", runs.Runs, "run")
router.register("agent-runs", runs.AgentRuns, "agent-run")
router.register("agents", catalog.Agents, "agent")
router.register("skills", catalog.Skills, "skill")

app_name = "api"
urlpatterns = router.urls
