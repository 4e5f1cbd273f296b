"""A watch's command. It is an errand: a run of its own on `literal`, which is deleted once it is read."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from core.files import runs as folders
from core.files.tree import Tree
from core.lib.errors import Refused
from core.runs import actions, trials
from core.runs.models import Run
from core.triggers.lines import MAX_BYTES
from core.triggers.models import WatchCheck

log = logging.getLogger(__name__)

MOUNT = "/watch"
# The command and its output are files, so that neither is read as Markdown or cut to fit a model.
TASK = f"```sh\nset -o pipefail; bash {MOUNT}/command | head -c {MAX_BYTES + 1} > {MOUNT}/output\n```"
WAIT_FOR_SANDBOX = timedelta(minutes=30)
# For its sandbox to be gone.
GRACE = timedelta(seconds=5)


@transaction.atomic
def start(check: WatchCheck) -> None:
    watch = check.watch
    errand = trials.run_block(watch.briefing.owner_id, watch.agent, TASK, MOUNT)
    WatchCheck.objects.filter(pk=check.pk).update(errand=errand, holder="", held_until=None, tries=0)
    folders.put(errand.pk, ["shared"], {"command": f"{watch.target}\n".encode()})


def output(errand: Run) -> str:
    """Of one that has ended."""
    printed = b""
    with suppress(OSError), Tree(folders.run_folder(errand.pk) / "shared").open("output") as file:
        printed = file.read(MAX_BYTES + 1)
    if len(printed) > MAX_BYTES:
        raise Refused(f"A watch reads up to {MAX_BYTES // 2**20} MB of text, and the command printed more.")
    text = printed.decode("utf-8-sig", "replace")
    if errand.status != Run.Status.COMPLETED:
        cause = errand.error_message.removeprefix("Block 1 of 1 failed.\n") or "It was stopped."
        raise Refused(" ".join(["The command failed.", *text[-300:].split(), *cause[-1000:].split()]))
    return text


def clear_away(now: datetime) -> None:
    """End the errands that are overdue or that no check waits for, and delete those that are done with."""
    errands = Run.objects.filter(kind=Run.Kind.WATCH)
    awaited = WatchCheck.objects.filter(outcome=WatchCheck.Outcome.CHECKING).exclude(errand=None)
    unwanted = ~Q(pk__in=awaited.values("errand"))
    overdue = Q(created_at__lt=now - WAIT_FOR_SANDBOX - timedelta(seconds=settings.MAX_COMMAND_SECONDS))
    for pk in errands.filter(unwanted | overdue, finished_at=None).values_list("pk", flat=True):
        with suppress(Run.DoesNotExist):
            actions.fail(pk, "It got no sandbox in time.")
    for errand in errands.filter(unwanted, finished_at__lt=now - GRACE).only("id"):
        try:
            folders.remove_all(errand.pk)
        except OSError as error:
            log.warning("The folder of run %s stays on the disk: %s", errand.pk, error)
        errand.delete()
