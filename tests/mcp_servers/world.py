from core.catalog import model_store
from core.catalog.mcp_models import McpServer
from core.mcp_calls.models import McpCall


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    # Named as the walk fills an address. Its credential cannot be read, so no test ever dials it.
    McpServer.objects.create(
        name="generalist",
        url="http://tracker.invalid/mcp",
        sealed_key=model_store.seal(text)[:-8],
        tools=[{"name": "find", "description": text}],
    )
    McpCall.objects.create(
        agent_run=run.agent_runs.first(), key="first", server="generalist", tool="find", answer={"text": text}
    )
