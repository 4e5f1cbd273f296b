#!/usr/bin/env python
"""Django's commands. Use `./run COMMAND`, which points them at the installation."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "core.config.settings")
    execute_from_command_line()
