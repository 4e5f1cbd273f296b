"""Where Django finds the features' models."""

import core.accounts.models
import core.assistant.models
import core.board.models
import core.briefings.models
import core.catalog.mcp_models
import core.catalog.models
import core.conversations.models
import core.costs.models
import core.egress.models
import core.llm.models
import core.memory.models
import core.runs.models
import core.sandboxes.models
import core.schedules.models
import core.schedules.readings
import core.search.models  # noqa: F401
