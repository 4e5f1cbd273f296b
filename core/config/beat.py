"""`python -m core.config.beat` is `celery beat` with django-celery-beat's scheduler, in less memory."""

import os
from importlib import import_module

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "core.config.beat_settings"
django.setup()
app = import_module("core.config.celery").app
import_module("celery.beat").Service(app, scheduler_cls=app.conf.beat_scheduler).start()
