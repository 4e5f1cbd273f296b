"""The gateway is the same code with its own routes, and none of the site."""

from core.config.settings import *  # noqa: F403

INSTALLED_APPS = ["core", "django.contrib.auth", "django.contrib.contenttypes", "django.contrib.postgres"]
ROOT_URLCONF = "core.gateway.urls"
MIDDLEWARE = []
ALLOWED_HOSTS = ["*"]
# A request holds a whole conversation, images included.
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
