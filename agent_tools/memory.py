"""The memory tools as a model sees them. The platform carries them out."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator


def _as_text(value: Any) -> Any:
    """Models often hand over a list or a number as it is."""
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


Text = Annotated[str, BeforeValidator(_as_text)]
OrZero = BeforeValidator(lambda value: value or 0)


class Remember(BaseModel):
    """Keep a note for later jobs. The same key replaces it. expires_in_days 0: never."""

    key: Text
    value: Text
    expires_in_days: Annotated[float, OrZero] = 0


class Recall(BaseModel):
    """Find your notes by words or by key."""

    query: Text


class RecallAll(BaseModel):
    """List your notes, newest first."""

    skip: Annotated[int, OrZero] = 0


class Forget(BaseModel):
    """Delete a note."""

    key: Text


SCHEMAS: dict[str, type[BaseModel]] = {
    "remember": Remember,
    "recall": Recall,
    "recall_all": RecallAll,
    "forget": Forget,
}
