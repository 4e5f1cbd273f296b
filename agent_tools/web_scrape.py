"""Reading a web page."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from agent_tools.fetching import fetch
from agent_tools.gateway import Gateway
from agent_tools.reading.calling import Pages, parse, reading_tool
from agent_tools.shapes import Setup


class WebScrape(BaseModel):
    """Read a web page or online document as Markdown. all_links adds the menus' links. PDF pages: "2-5"."""

    url: str
    all_links: bool = False
    pages: Pages = ""


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    def web_scrape(url: str, all_links: bool = False, pages: str = "") -> str:
        page = fetch(gateway, url)
        return parse("web", page.url, page.content_type, page.body, all_links, pages)

    return [reading_tool(web_scrape, WebScrape)]
