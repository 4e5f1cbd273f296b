"""Agents' transcripts."""

from collections.abc import Sequence

from agent_tools.shapes import Entry
from core.lib import events
from core.runs.models import AgentRun, JournalEntry, Run


def append(run: Run, handle: str, entries: Sequence[Entry]) -> None:
    """Under the run's lock. An entry that is sent again is kept once."""
    JournalEntry.objects.bulk_create(
        [JournalEntry(run=run, handle=handle, key=e.key, kind=e.kind, data=e.data) for e in entries],
        ignore_conflicts=True,
    )
    if any(entry.kind == "reply" for entry in entries):
        AgentRun.objects.filter(run=run, handle=handle, crashes__gt=0).update(crashes=0)
    events.announce(events.run_topic(run.pk))


def read(run_id: int, handle: str) -> list[Entry]:
    rows = JournalEntry.objects.filter(run_id=run_id, handle=handle).values("key", "kind", "data")
    return [Entry.model_validate(row) for row in rows]
