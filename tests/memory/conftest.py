import itertools

import pytest
from django.test import Client, override_settings

from core.runs import attempts, specialists
from core.runs.models import Attempt
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, run, web  # noqa: F401

AGENTS = ("scribe", "scribe-2", "scribe_2")
numbers = itertools.count()


@pytest.fixture(autouse=True)
def agents(home):
    (home / "agents").mkdir()
    for name in AGENTS:
        text = f"---\nname: {name}\ndescription: Takes notes.\nmemory: true\n---\nTake notes.\n"
        (home / "agents" / f"{name}.md").write_text(text)


class Sandbox:
    """Speaks to the gateway with the token of a new specialist's attempt."""

    def __init__(self, run, agent="scribe"):  # noqa: F811
        specialist = specialists.dispatch(run.pk, f"dispatch-{next(numbers)}", agent, "Take notes.")
        self.token = attempts.begin(Attempt(run=run, agent_name=agent), specialist)

    def post(self, route, body):
        with override_settings(ROOT_URLCONF="core.gateway.urls", MIDDLEWARE=[]):
            headers = {"Authorization": f"Bearer {self.token}"}
            return Client().post(f"/{route}", body, "application/json", headers=headers)

    def use(self, name, call=None, status=200, **args):
        answer = self.post("tool", {"key": call or f"call-{next(numbers)}", "name": name, "args": args})
        assert answer.status_code == status, answer.text
        return answer.json()["text"] if status == 200 else answer.text

    def remember(self, key, value, **more):
        return self.use("remember", key=key, value=value, **more)

    @property
    def prompt(self):
        return self.post("job", {}).json()["job"]["prompt"]


@pytest.fixture
def sandbox(run):  # noqa: F811
    return Sandbox(run)
