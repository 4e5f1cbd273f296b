"""Which tools a file gives in a real sandbox, or why it gives none."""

from contextlib import closing

from core.sandboxes.bubblewrap import Bubblewrap
from tests.support.sandboxes import Probes

HEAD = "from langchain_core.tools import BaseTool, StructuredTool, Tool, tool\n"
CLASS = """
class {0}({1}):
    name: str = "{0}"
    description: str = "Does it."
    def _run(self, a: int): return a
"""
ONE = "one = Tool({!r}, str.upper, 'Shouts.')\n"
FILES = [
    (CLASS.format("A", "BaseTool"), ["A"]),
    (CLASS.format("A", "BaseTool") + "a = A(); again = a", ["A"]),
    (CLASS.format("A", "BaseTool") + CLASS.format("B", "A"), ["B"]),
    (CLASS.format("A", "BaseTool") + "ALL = [A(name='x'), A(name='y')]; _hidden = A()", ["x", "y"]),
    (ONE.format("Get weather"), ["Get_weather"]),
    ("import calendar\nassert calendar.isleap(2024)\n" + ONE.format("leap"), ["leap"]),
    ("", "tools/calendar.py: This file has no tools."),
    (
        "import inkwell",
        "tools/calendar.py:2: ModuleNotFoundError: No module named 'inkwell'. Add the package",
    ),
    ("raise SystemExit(2)", "tools/calendar.py:2: SystemExit: 2"),
    ("@tool\ndef bare(a: int): ...", "tools/calendar.py:2: ValueError: Function must have a docstring"),
    (CLASS.format("A", "BaseTool") + "    key: str", "tools/calendar.py: ValidationError"),
    (ONE.format("bash"), "tools/calendar.py: 'bash' is the name of a built-in tool."),
    (ONE.format("a") + "two = one.model_copy()", "tools/calendar.py: This agent has another tool named 'a'"),
]


def test_each_way_to_write_a_tool_and_to_get_it_wrong(tmp_path):
    with closing(Probes(Bubblewrap(), tmp_path)) as probes:
        seen = probes.ask(f"""
            from agent_tools.own_tools_process import Fault, Tools
            def load(source):
                try:
                    return [each["name"] for each in Tools().load({{"calendar": source}})]
                except Fault as fault:
                    return str(fault)
            answer([load(source) for source in {[HEAD + source for source, _ in FILES]!r}])
        """)
    for found, (source, expected) in zip(seen, FILES, strict=True):
        assert (found if isinstance(expected, list) else found[: len(expected)]) == expected, (source, found)
