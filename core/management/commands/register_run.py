from argparse import ArgumentTypeError
from datetime import datetime
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from core.briefings.models import MAX_CONTENT
from core.lib.errors import Refused
from core.management.terminal import acting_user, page_of, read_text, refusals
from core.runs import guests
from core.runs.access import runs_of


def time(text: str) -> datetime:
    """Its zone is required: Django has set this process's own to UTC, whatever the machine's is."""
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ArgumentTypeError("add the time zone, as in 2026-03-01T09:30+01:00")
    return moment


class Command(BaseCommand):
    help = (
        "Log an outside agent's work as a run, and print the run's id. "
        "With no report and no error the run stays open, for --finish."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--title", help="What the work is, in a line.")
        which.add_argument("--finish", type=int, metavar="ID", help="End a run that was left open.")
        for name, what in (("task", "What was asked"), ("report", "What was done")):
            text = parser.add_mutually_exclusive_group()
            text.add_argument(f"--{name}", default="", help=f"{what}, in Markdown.")
            text.add_argument(
                f"--{name}-file", metavar="FILE", help="The same from a file; - is standard input."
            )
        parser.add_argument("--error", default="", help="Why the work failed.")
        parser.add_argument("--agent", default="", help="Who did the work. Default: guest.")
        parser.add_argument("--model", default="", help="The model that it used.")
        parser.add_argument("--key", default="", help="Unique to this work: the same key means the same run.")
        parser.add_argument("--started-at", type=time, help="As in 2026-03-01T09:30+01:00. Default: now.")
        parser.add_argument("--user", help="Default: the first admin.")

    def handle(self, *args: Any, **given: Any) -> str:
        with refusals():
            if given["task_file"] == given["report_file"] == "-":
                raise Refused("Only one of the task and the report can come from standard input.")
            owner = acting_user(given["user"])
            report = _text(given, "report", guests.MAX_REPORT)
            # An empty report file is a mistake, and must not pass for a wish to leave the run open.
            status = "completed" if given["report_file"] and not given["error"] else ""
            outcome = guests.Outcome(status, report, given["error"])
            if given["finish"] is None:
                run = guests.register(owner, _work(given), outcome)
            elif extra := [
                name for name in ("task", "task_file", "agent", "model", "key", "started_at") if given[name]
            ]:
                raise Refused(f"--{extra[0].replace('_', '-')} goes with --title, not with --finish.")
            elif runs_of(owner).filter(pk=given["finish"]).exists():
                run = guests.finish(given["finish"], outcome)
            else:
                raise Refused(f"{owner} has no run {given['finish']}.")
        self.stderr.write(f"Run {run.pk} is logged as {run.status}: {page_of(run.pk)}", style_func=str)
        return str(run.pk)


def _text(given: dict[str, Any], name: str, limit: int) -> str:
    return read_text(given[f"{name}_file"], limit) if given[f"{name}_file"] else given[name]


def _work(given: dict[str, Any]) -> guests.Work:
    task = _text(given, "task", MAX_CONTENT)
    return guests.Work(
        given["title"], task, given["agent"], given["model"], given["key"], given["started_at"]
    )
