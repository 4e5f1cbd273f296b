"""The proposal of a briefing as a model sees it. The platform carries it out."""

from pydantic import BaseModel


class ProposeBriefing(BaseModel):
    """Propose to save, launch or schedule a briefing: the person confirms with a click. Give title and \
content for a new one, or briefing_id and what changes. schedule: like "every weekday at 9am", or "none"."""

    briefing_id: int = 0
    title: str = ""
    content: str = ""
    schedule: str = ""
    launch: bool = False


SCHEMAS: dict[str, type[BaseModel]] = {"propose_briefing": ProposeBriefing}
