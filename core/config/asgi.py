"""The web process: pages, API and admin."""

import os

import django

from core.web.handler import Handler

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "core.config.settings")
django.setup(set_prefix=False)
application = Handler()
