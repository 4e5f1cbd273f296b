from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.sandboxes.base import SandboxError
from core.sandboxes.choice import sandbox


class Command(BaseCommand):
    help = "Build whatever sandboxes need and is out of date."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            chosen = sandbox()
            chosen.prepare(self._say)
        except SandboxError as error:
            raise CommandError(str(error)) from error
        self._say(f"Sandboxes are ready ({chosen.kind}).")

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
