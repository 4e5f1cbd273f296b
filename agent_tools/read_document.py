"""Reading PDF, Word and Excel files."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from agent_tools import layout
from agent_tools.gateway import Gateway
from agent_tools.reading.calling import Pages, parse, reading_tool
from agent_tools.shapes import Setup


class ReadDocument(BaseModel):
    """Read a PDF, Word or Excel file. pages: "2-5"."""

    path: str
    pages: Pages = ""


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    def read_document(path: str, pages: str = "") -> str:
        return parse("files", layout.WORK / path, pages)

    return [reading_tool(read_document, ReadDocument)]
