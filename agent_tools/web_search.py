"""Web search as a model sees it. The platform carries it out."""

from pydantic import BaseModel

SCHEMAS: dict[str, type[BaseModel]] = {}
