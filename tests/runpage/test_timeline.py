from datetime import UTC, datetime

from core.runs.models import AgentRun, Run
from core.web.runs.timeline import Record, Span, seconds_on, spans


def specialist(finished=None):
    created, started, ended = (each and datetime.fromtimestamp(each, UTC) for each in (100, 102, finished))
    status = "completed" if finished else "running"
    return AgentRun(run=Run(), status=status, created_at=created, started_at=started, finished_at=ended)


def test_a_lane_tells_model_tool_and_waiting_time_apart():
    record = Record(
        calls=[(105, 2)],
        entries=[
            (105, "start", "a-0-start", "bash"),
            (106, "start", "a-1-start", "bash"),
            (109, "result", "a-0", None),
            (110, "result", "a-1", None),
        ],
        waits=[(110, 130, ["human"])],
        attempts=[(102, None)],
    )
    found = spans(specialist(), record)
    assert [seconds_on(kind, found) for kind in ("queued", "model", "tool", "wait")] == [3, 2, 5, 20]
    assert found[-2:] == [Span("wait", 110, 130, "for you"), Span("model", 130, None)]


def test_a_tool_that_was_cut_short_ends_with_its_sandbox():
    entries = [(105, "start", "a-0-start", "bash"), (900, "result", "a-0", None)]
    found = spans(specialist(finished=910), Record(entries=entries, attempts=[(102, 120), (899, 910)]))
    assert [span for span in found if span.kind == "tool"] == [Span("tool", 105, 120, "bash")]
