"""Where Django finds the features' models."""

import core.accounts.models
import core.board.models
import core.briefings.models
import core.catalog.models
import core.costs.models
import core.llm.models
import core.runs.models
import core.sandboxes.models
import core.search.models  # noqa: F401
