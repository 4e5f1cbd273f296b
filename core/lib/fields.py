"""Fields for text from outside. Postgres refuses NUL and lone surrogates, and tool output has both."""

import re
from typing import Any

from django.db import models

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: Any) -> Any:
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


class AnyText(models.TextField):
    def get_prep_value(self, value: Any) -> Any:
        return storable(super().get_prep_value(value))


class AnyJSON(models.JSONField):
    def get_prep_value(self, value: Any) -> Any:
        return storable(super().get_prep_value(value))
