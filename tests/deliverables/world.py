from core.deliverables.models import Baseline, Receipt


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    Baseline.objects.create(run=run)
    said = {"subject": text, "detail": text, "output": text}
    Receipt.objects.create(
        run=run, round=1, position=0, key="a", line=1, kind="command", status="failed", **said
    )
