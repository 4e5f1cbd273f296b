"""Web search as a model sees it. The platform carries it out."""

from pydantic import BaseModel


class WebSearch(BaseModel):
    """Search the web. Gives each result's title, URL and a snippet."""

    query: str
    max_results: int = 8


SCHEMAS: dict[str, type[BaseModel]] = {"web_search": WebSearch}
