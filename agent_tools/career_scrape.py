"""Reading a career page's jobs."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from agent_tools.fetching import fetch
from agent_tools.gateway import Gateway
from agent_tools.reading.calling import parse, reading_tool
from agent_tools.shapes import Setup


class CareerScrape(BaseModel):
    """List the jobs on an English or German career page, and where more of them are."""

    url: str


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    def career_scrape(url: str) -> str:
        page = fetch(gateway, url)
        return parse("jobs.report", page.url, page.content_type, page.body)

    return [reading_tool(career_scrape, CareerScrape)]
