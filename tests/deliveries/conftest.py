import pytest
import time_machine

from core.accounts.models import User
from core.deliveries.actions import save_channel
from tests.deliveries.receivers import MailServer, Receiver
from tests.schedules.clock import at
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, other, run, specialist, web  # noqa: F401


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner", email="owner@example.com")


@pytest.fixture
def clock():
    with time_machine.travel(at("03-01 08:30"), tick=False) as traveller:
        yield traveller


@pytest.fixture
def receiver(settings):
    with Receiver() as server:
        settings.PRIVATE_HOSTS = [f"localhost:{server.port}"]
        settings.PUBLIC_URL = "https://room.example"
        yield server


@pytest.fixture
def secret(owner, receiver):
    """Of the owner's webhook, which is on."""
    return save_channel(owner, "webhook", is_on=True, target=f"{receiver.url}/hook")


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        settings.EMAIL_HOST_USER = settings.EMAIL_HOST_PASSWORD = ""
        settings.EMAIL_USE_TLS = settings.EMAIL_USE_SSL = False
        settings.DEFAULT_FROM_EMAIL = "Readyroom <room@example.com>"
        settings.PUBLIC_URL = "https://room.example"
        yield server


@pytest.fixture
def by_mail(owner, smtp):
    save_channel(owner, "email", is_on=True)
