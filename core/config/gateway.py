"""The gateway's ASGI application."""

import gc
import os
from importlib import import_module

from django.core.asgi import get_asgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "core.config.gateway_settings"
application = get_asgi_application()

# Now, so that the first model call does not wait for imports.
import_module("core.gateway.urls")
import_module("core.llm.providers").warm()
gc.freeze()
