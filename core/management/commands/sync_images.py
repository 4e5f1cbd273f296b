from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.catalog.agents import all_agents
from core.catalog.definition import definition_of
from core.catalog.problems import errors_in
from core.sandboxes import layers
from core.sandboxes.base import Sandbox, SandboxError
from core.sandboxes.choice import sandbox


class Command(BaseCommand):
    help = "Build whatever sandboxes need and is out of date, and each agent's packages."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            chosen = sandbox()
            chosen.prepare(self._say)
        except SandboxError as error:
            raise CommandError(str(error)) from error
        failures = self._build_layers(chosen)
        layers.remove_unused(chosen)
        if failures:
            raise CommandError("\n".join(failures))
        self._say(f"Sandboxes are ready ({chosen.kind}).")

    def _build_layers(self, chosen: Sandbox) -> list[str]:
        names: dict[layers.Needs, list[str]] = {}
        for agent in all_agents():
            if not errors_in(agent.problems):
                names.setdefault(layers.Needs.of(definition_of(agent)), []).append(agent.name)
        failures = []
        for needs, agents in names.items():
            try:
                for skill, cause in layers.ensure(chosen, needs, self._say).left_out.items():
                    self._say(f"Left out for {', '.join(agents)}: the requirements of {skill}. {cause}")
            except SandboxError as error:
                failures += [f"{name}: {error}" for name in agents]
        return failures

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
