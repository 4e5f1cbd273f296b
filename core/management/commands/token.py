from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.accounts.access import user_named
from core.accounts.actions import first_admin, new_token
from core.lib.errors import Refused


class Command(BaseCommand):
    help = "Print a new API token. It is stored hashed, so it cannot be shown again."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", nargs="?", help="Default: the first admin.")

    def handle(self, *args: Any, user: str | None, **options: Any) -> str:
        try:
            return new_token(first_admin() if user is None else user_named(user))
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal
