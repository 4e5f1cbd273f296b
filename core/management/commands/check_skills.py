from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.catalog.listing import print_checks
from core.catalog.skills import all_skills


class Command(BaseCommand):
    help = "Check every skill, and print the file, line and cause of each problem."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        checks = [(skill.name, skill.problems) for skill in all_skills()]
        if failed := print_checks(checks, self.stdout.write):
            raise CommandError(f"{failed} of {len(checks)} skills cannot be used.")
