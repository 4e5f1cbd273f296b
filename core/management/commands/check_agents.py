from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.catalog.agents import all_agents
from core.catalog.listing import print_checks


class Command(BaseCommand):
    help = "Check every agent file, and print the file, line and cause of each problem."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        checks = [(agent.name, [*agent.problems, *agent.setting_problems]) for agent in all_agents()]
        if failed := print_checks(checks, self.stdout.write):
            raise CommandError(f"{failed} of {len(checks)} agents cannot be used.")
