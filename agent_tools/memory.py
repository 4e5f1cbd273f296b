"""The memory tools as a model sees them. The platform carries them out."""

from pydantic import BaseModel

SCHEMAS: dict[str, type[BaseModel]] = {}
