"""People and their work, for the tests of pages, API and admin."""

import pytest
from django.test import Client
from rest_framework.test import APIClient

from core.accounts.actions import new_token
from core.accounts.models import User
from core.board.actions import post_as_agent
from core.briefings.models import Briefing
from core.runs import actions, specialists
from core.runs.models import Run
from core.runs.state import change, locked, settle


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner")


@pytest.fixture
def other(db):
    """An admin, who must see no more of the owner's work than anyone else."""
    return User.objects.create_superuser("other")


@pytest.fixture
def briefing(owner):
    return Briefing.objects.create(owner=owner, title="Count the orders", content="@generalist Count them.")


@pytest.fixture
def run(briefing):
    return started(briefing)


@pytest.fixture
def on_a_model(run, monkeypatch):
    """`run` is on `literal` otherwise."""
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    change(run, model="openai:gpt-5")


@pytest.fixture
def specialist(run):
    return specialists.dispatch(run.pk, "first", "generalist", "Count the rows.")


@pytest.fixture
def api(owner):
    return api_client(owner)


@pytest.fixture
def web(owner):
    return web_client(owner)


def api_client(user):
    client = APIClient()
    client.default_format = "json"
    client.credentials(HTTP_AUTHORIZATION=f"Token {new_token(user)}")
    return client


def web_client(user):
    client = Client()
    client.force_login(user)
    return client


def started(briefing):
    run = actions.launch(briefing)
    change(run, status=Run.Status.RUNNING, started_at=run.created_at, due_at=None)
    return run


def finish(specialist, text, status="completed"):
    with locked(specialist.run_id) as run:
        specialists.finish(run, specialist, status, text)


def complete(run, report):
    with locked(run.pk) as held:
        actions.complete(held, report)


def ask(specialist, text):
    with locked(specialist.run_id) as run:
        question = post_as_agent(run, specialist.handle, text[:50], text, wait=True)
        settle(run)
    return question
