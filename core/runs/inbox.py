"""What an agent hears before a model call, and whether it should make that call yet.

An agent's place in its inbox is the last notice in its own saved conversation, which it passes
as `after`. So a notice that was handed over just before a crash is handed over again.
"""

from django.utils import timezone

from agent_tools.shapes import Handover
from core.runs.models import COORDINATOR, AgentRun, Notice, Run
from core.runs.state import change, open_waits, settle, specialists_out


def unread(run: Run, handle: str, after: int) -> list[Notice]:
    return list(Notice.objects.filter(run=run, handle=handle, id__gt=after))


def for_specialist(run: Run, specialist: AgentRun, after: int) -> Handover | None:
    """Under the run's lock. None: it is waiting for an answer."""
    notices = unread(run, specialist.handle, after)
    if notices or not open_waits(run).filter(handle=specialist.handle).exists():
        return _hand_over(notices, [notice.text for notice in notices])
    if specialist.blocked_at is None:
        change(specialist, blocked_at=timezone.now())
        settle(run)
    return None


def for_coordinator(run: Run, after: int, *, eager: bool, room: int) -> Handover | None:
    """Under the run's lock. None: it should park. `room` is how many characters the reports may take."""
    notices = unread(run, COORDINATOR, after)
    if not any(notice.urgent for notice in notices):
        if open_waits(run).filter(handle=COORDINATOR).exists():
            return None
        if not eager and specialists_out(run).filter(awaited=True).exists():
            return None
    return _hand_over(notices, [_shortened(notice, room // len(notices)) for notice in notices])


def _shortened(notice: Notice, room: int) -> str:
    if notice.urgent or not notice.sender or len(notice.text) <= room:
        return notice.text
    offset = max(0, room - notice.text.index("\n") - 1)
    return f'{notice.text[:room]}\n[Cut here. For the rest: read_report("{notice.sender}", offset={offset})]'


def _hand_over(notices: list[Notice], texts: list[str]) -> Handover:
    if not notices:
        return Handover()
    Notice.objects.filter(id__in=[notice.id for notice in notices]).update(handed_over=True)
    return Handover(text="\n\n".join(texts), through=notices[-1].id)
