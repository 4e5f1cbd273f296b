"""Settings, read from the environment that `./run` prepares. See docs/configuration.md."""

import hashlib
from pathlib import Path

import environ
from psycopg.conninfo import conninfo_to_dict

env = environ.Env()

BASE_DIR = Path(__file__).resolve().parents[2]
HOME = Path(env.str("READYROOM_HOME", str(BASE_DIR / "data"))).resolve()
PORT = env.int("READYROOM_PORT", 8200)
# Not read through `env`, which takes a leading "$" for a reference to another variable.
SECRET_KEY = env.ENVIRON.get("READYROOM_SECRET_KEY", "")
# Marks what is ours in a Docker engine or a Redis that others use too.
INSTALLATION = hashlib.sha256(f"{SECRET_KEY}:{HOME}".encode()).hexdigest()[:12]
HOST_NAME = env.str("READYROOM_HOST", "local")

DEFAULT_MODEL = env.str("READYROOM_MODEL", "")
MODEL_TIMEOUT_SECONDS = env.int("READYROOM_MODEL_TIMEOUT_SECONDS", 600)
MODEL_RETRY_SECONDS = env.int("READYROOM_MODEL_RETRY_SECONDS", 900)

SANDBOX = env.str("READYROOM_SANDBOX", "")
SANDBOX_MEMORY_MB = env.int("READYROOM_SANDBOX_MEMORY_MB", 1024)
SANDBOX_CPUS = env.float("READYROOM_SANDBOX_CPUS", 2)
SANDBOX_PROCESSES = env.int("READYROOM_SANDBOX_PROCESSES", 256)
AGENT_BASE = env.str("READYROOM_AGENT_BASE", "")
MAX_CONTAINERS = env.int("READYROOM_MAX_CONTAINERS", 10)
# The folder is what sandboxes mount; the socket's name may lead there by a shorter way.
GATEWAY_DIR = HOME / "sockets" / "gateway"
GATEWAY_SOCKET = env.str("READYROOM_GATEWAY_SOCKET", str(GATEWAY_DIR / "gateway.sock"))

MAX_RUN_SECONDS = env.int("READYROOM_MAX_RUN_SECONDS", 6 * 3600)
MAX_SPECIALIST_SECONDS = env.int("READYROOM_MAX_SPECIALIST_SECONDS", 3600)
MAX_COMMAND_SECONDS = env.int("READYROOM_MAX_COMMAND_SECONDS", 600)
MAX_COORDINATORS = env.int("READYROOM_MAX_COORDINATORS", 64)
MAX_STEPS = env.int("READYROOM_MAX_STEPS", 500)
MAX_DISPATCHES = env.int("READYROOM_MAX_DISPATCHES", 100)
SUSPEND_AFTER_SECONDS = env.int("READYROOM_SUSPEND_AFTER_SECONDS", 55)

# libpq reads the URL, so that it means here what it means to psql.
_database = conninfo_to_dict(env.str("DATABASE_URL", "postgres:///readyroom"))
DATABASES = {
    "default": {
        "ENGINE": "core.lib.postgres",
        "NAME": _database.pop("dbname", "readyroom"),
        **{key.upper(): _database.pop(key, "") for key in ("host", "port", "user", "password")},
        "OPTIONS": {
            **_database,
            # A short `reconnect_timeout` lets the next request try at once, not after a long back-off.
            "pool": {"min_size": 1, "max_size": 8, "max_idle": 30, "timeout": 5, "reconnect_timeout": 1},
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "redis://localhost")

INSTALLED_APPS = [
    "core",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
]
AUTH_USER_MODEL = "core.User"
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"core": {"level": "INFO"}},
}
