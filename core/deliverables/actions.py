"""Checking a run's final answer against its briefing's list, a round at a time.

All progress is in the receipts, so a step that comes again after a crash goes on where the last one was.
"""

from collections.abc import Sequence

from django.db.models import Max
from django.utils import timezone

from core.briefings.deliverable import COMMAND, FILE, SECTION, Deliverable
from core.catalog.model_names import LITERAL
from core.deliverables import commands, files, sections
from core.deliverables.finding import Finding
from core.deliverables.models import Baseline, Receipt
from core.lib import db
from core.llm import literal
from core.runs import actions, leases, specialists
from core.runs.models import COORDINATOR, Notice, Run
from core.runs.state import change, changed

PENDING, PASSED, FAILED, SKIPPED = Receipt.Status
MAX_TRIES = 3
FOUND = "Your report was checked against the briefing's “Must deliver” list. This failed:"
ONE_CHANCE = "You have one chance to mend it, and then all is checked again. If it cannot be done, say why."


def take_baseline(run: Run, wanted: Sequence[Deliverable]) -> None:
    """Before the first model call, and outside the lock, since files may be large."""
    targets = [each.target for each in wanted if each.kind == FILE]
    if not targets or Baseline.objects.filter(run=run).exists():
        return
    db.release()
    before = {path: digest for target in targets for path, digest in files.digests(run, target).items()}
    with leases.held(run.pk):
        Baseline.objects.get_or_create(run=run, defaults={"files": before})


def carry_on(run: Run, wanted: Sequence[Deliverable], key: str, report: str) -> list[Receipt]:
    """Under the run's lock. It starts a command, ends the run, or leaves the coordinator a notice.

    Or it returns the receipts to give to `examine_files`. Files come last, as a command may change them.
    """
    receipts = list(run.receipts.filter(key=key)) or _begin_round(run, wanted, key, report)
    changed(run)
    for receipt in receipts:
        if receipt.kind == COMMAND and receipt.status == PENDING and not _has_run(run, receipt):
            change(run, activity="Checking what the run must deliver.")
            return []
    if pending := [each for each in receipts if each.status == PENDING]:
        return pending
    if failed := [each for each in receipts if each.status != PASSED]:
        _turn_down(run, failed, report)
    else:
        actions.complete(run, report)
    return []


def examine_files(run: Run, receipts: Sequence[Receipt]) -> None:
    """Outside the lock."""
    with db.borrowed():
        before = Baseline.objects.get(run=run).files
    for receipt in receipts:
        finding = files.examine(run, receipt.subject, before)
        with db.borrowed(), leases.held(run.pk) as current:
            if current.is_finished:
                return
            _record(receipt, finding)
            changed(current)


def abandon_round(run: Run) -> None:
    """Under the run's lock: the coordinator has more to hear, so its answer is not the last after all."""
    if run.receipts.filter(status=PENDING).update(status=SKIPPED):
        specialists.dismiss_checkers(run)
        changed(run)


def _begin_round(run: Run, wanted: Sequence[Deliverable], key: str, report: str) -> list[Receipt]:
    number = (run.receipts.aggregate(last=Max("round"))["last"] or 0) + 1
    receipts = Receipt.objects.bulk_create(
        Receipt(run=run, round=number, position=position, key=key, line=line, kind=kind, subject=target)
        for position, (line, kind, target) in enumerate(wanted)
    )
    if headings := [each for each in receipts if each.kind == SECTION]:
        findings = sections.examine(report.removesuffix(literal.NOTE), [each.subject for each in headings])
        for receipt, finding in zip(headings, findings, strict=True):
            _record(receipt, finding)
    return receipts


def _has_run(run: Run, receipt: Receipt) -> bool:
    """Starts the command if it is owed. They go one at a time, since they share a folder."""
    checker = receipt.checker
    if checker is None or (commands.was_interrupted(checker) and receipt.tries < MAX_TRIES):
        key = f"{receipt.pk}-{receipt.tries}"
        checker = specialists.send_checker(run, key, commands.task(receipt.subject), commands.definition(run))
        change(receipt, checker=checker, tries=receipt.tries + 1)
    if checker.is_finished:
        _record(receipt, commands.finding(checker))
    return checker.is_finished


def _record(receipt: Receipt, finding: Finding) -> None:
    evidence = finding._asdict()
    status = PASSED if evidence.pop("passed") else FAILED
    change(receipt, status=status, checked_at=timezone.now(), **evidence)


def _turn_down(run: Run, failed: Sequence[Receipt], report: str) -> None:
    # Kept now, in case the run ends some other way while it mends.
    change(run, coordinator_report=report)
    since = run.continued_at or run.created_at
    had_chance = run.receipts.filter(sent_back=True, created_at__gte=since).exists()
    told = "\n".join([FOUND, *(_line(each) + _output(each, len(failed)) for each in failed)])
    if had_chance or run.model == LITERAL:  # which reads no messages, and so mends nothing
        causes = "\n".join(_line(each) + _last_words(each) for each in failed)
        actions.fail(run.pk, f"It did not deliver all that the briefing lists.\n{causes}")
    else:
        run.receipts.filter(pk__in=[each.pk for each in failed]).update(sent_back=True)
        told += f"\n{ONE_CHANCE}"
    # The coordinator of a failed run hears this if the run is continued.
    Notice.objects.create(run=run, handle=COORDINATOR, text=told, urgent=False)


def _line(receipt: Receipt) -> str:
    return f"- {receipt.kind} “{receipt.subject[:300]}”: {receipt.detail}"


def _last_words(receipt: Receipt) -> str:
    last = receipt.output.strip().rpartition("\n")[2].strip()
    return f" Its output ends: {last[-300:]}" if last else ""


def _output(receipt: Receipt, shares: int) -> str:
    room = max(200, 2 * commands.MAX_OUTPUT // shares)
    return f" Its output ends:\n{receipt.output[-room:]}" if receipt.output else ""
