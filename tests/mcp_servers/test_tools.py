"""Names, schemas and results, as the model gets them."""

import base64
import random
import re
from types import SimpleNamespace

import pytest
from jsonschema import Draft202012Validator
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent_tools import mcp_servers
from agent_tools.link import CALL_KEY, AgentFailure
from agent_tools.mcp_results import as_text
from agent_tools.mcp_schemas import parameters, safe_names
from agent_tools.shapes import Setup
from tests.llm.providers.conftest import MODELS, Caller, standin  # noqa: F401
from tests.support.standin import Reply

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
ANY_OBJECT = {"type": "object", "additionalProperties": True}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
# As it was written, and as it is offered.
PROPERTIES = [
    ({"$ref": "#/$defs/Node"}, {"type": "object", "properties": {"next": ANY_OBJECT}}),
    ({"$ref": "https://example.com/a.json", "description": "Far."}, {"description": "Far."}),
    ({"allOf": [{"$ref": "#/$defs/a~1b"}], "description": "Mine."}, {**TEXT, "description": "Mine."}),
    ({"type": ["integer", "null"]}, {"anyOf": [NUMBER, {"type": "null"}]}),
    ({"oneOf": [{"const": "a"}, NUMBER]}, {"anyOf": [{**TEXT, "enum": ["a"]}, NUMBER]}),
    ({**NUMBER, "enum": [1, 2], "default": 1}, {**NUMBER, "description": "(default: 1; one of: [1, 2])"}),
    ({"type": "array"}, {"type": "array", "items": {}}),
    ({"type": "array", "items": [TEXT, NUMBER]}, {"type": "array", "items": {"anyOf": [TEXT, NUMBER]}}),
    (True, {}),
]  # fmt: skip
AWKWARD = {
    "$defs": {"Node": NODE, "a/b": TEXT},
    "type": "object",
    "properties": {f"p{number}": written for number, (written, _) in enumerate(PROPERTIES)},
    "required": ["p0", "absent"],
}
EITHER = {
    "type": "object",
    "anyOf": [
        {"properties": {"id": NUMBER, "page": TEXT}, "required": ["id", "page"]},
        {"properties": {"id": TEXT, "filter[by]": TEXT}, "required": ["id"]},
    ],
}


class Server:
    repeatable = True

    def call(self, tool, args):
        return {"structuredContent": [tool, args]}


def tool_with(schema, name="a__b"):
    return mcp_servers._tool(name, Server(), {"name": "b", "description": "", "schema": schema})


def test_names_are_valid_everywhere_and_never_clash():
    assert safe_names(["a__find", "a__issues.create"]) == ["a__find", "a__issues_create"]
    dice = random.Random(1)
    for _ in range(300):
        wanted = [dice.choice(["a__", "a" * 62]) + "".join(dice.choices("_./é", k=3)) for _ in range(12)]
        names = safe_names(wanted)
        assert len(set(names)) == 12 and all(re.fullmatch(r"a[A-Za-z0-9_-]{0,63}", name) for name in names)
    assert safe_names(["a.b", "a_b"]) == safe_names(["a_b", "a.b"])[::-1]


def test_a_servers_tool_keeps_its_name_when_an_own_tool_mentions_it():
    listed = [{"name": name, "description": "", "schema": {}} for name in ("find", "add")]
    gateway = SimpleNamespace(call=lambda route, body: {"tools": listed})
    setup = Setup.model_construct(mcp=[{"name": "a"}], own_tools={"mine": "# Use it after a__find."})
    assert [tool.name for tool in mcp_servers.tools(setup, gateway)] == ["a__find", "a__add"]


def test_only_a_conversation_goes_on_without_a_server_and_can_use_it_when_it_is_back():
    down = {"a"}

    def call(route, body):
        if body["server"] in down:
            raise AgentFailure("It cannot be reached.")
        listed = [{"name": "find", "description": "Finds.", "schema": {}}]
        return {"tools": listed} if route == "mcp/tools" else Server().call(body["tool"], body["args"])

    def build(converses):
        setup = Setup.model_construct(mcp=[{"name": "a"}, {"name": "b"}], converses=converses)
        return mcp_servers.tools(setup, SimpleNamespace(call=call))

    with pytest.raises(AgentFailure, match="cannot be reached"):
        build(converses=False)
    absent, working = build(converses=True)
    assert (absent.name, working.name) == ("a__reconnect", "b__find")
    CALL_KEY.set("key")
    assert absent.description.endswith("It cannot be reached.")
    assert absent.invoke({}) == "It cannot be reached."
    down.clear()
    assert '"name": "find", "description": "Finds."' in absent.invoke({})
    assert absent.invoke({"tool": "find", "arguments": {"id": 1}}) == '["find", {"id": 1}]'
    assert "as an object" in absent.invoke({"tool": "find", "arguments": "id=1"})


def test_schemas_are_made_plain():
    plain, _ = parameters(AWKWARD)
    assert list(plain["properties"].values()) == [offered for _, offered in PROPERTIES]
    assert plain["required"] == ["p0"]
    assert parameters({"type": "object"})[0] == {"type": "object", "properties": {}, "required": []}
    assert parameters(EITHER)[0] == {
        "type": "object",
        "properties": {"id": {"anyOf": [NUMBER, TEXT]}, "page": TEXT, "filter_by_": TEXT},
        "required": ["id"],
    }


def test_arguments_reach_the_server_under_its_own_names():
    CALL_KEY.set("key")
    sent = tool_with(EITHER).invoke({"filter_by_": "a", "self": 1, "config": 2, "run_manager": 3})
    assert sent == '["b", {"filter[by]": "a", "self": 1, "config": 2, "run_manager": 3}]'


def random_schemas(count):
    dice = random.Random(2)
    plain = [
        "#",
        "#/properties/a",
        "#/x",
        "string",
        "array",
        "object",
        ["object", "null"],
        ["a"],
        1,
        None,
        True,
    ]
    words = ["$ref", "type", "type", "enum", "const", "required", "description", "minimum", "default"]

    def schema(depth):
        made = {dice.choice(words): dice.choice(plain) for _ in range(dice.randrange(3))}
        nested = ["properties", "properties", "anyOf", "oneOf", "allOf", "items", "additionalProperties"]
        for key in dice.sample(nested, dice.randrange(3) if depth else 0):
            below = [schema(depth - 1), schema(depth - 1)]
            named = dict(zip(["a", dice.choice(["$ref", "title", "b c"])], below, strict=True))
            made[key] = named if key == "properties" else below if key.endswith("Of") else below[0]
        return made

    return [{"properties": {"a": schema(3), "b": schema(2)}} | schema(2) for _ in range(count)]


def test_any_schema_becomes_a_valid_one_of_bounded_size():
    levels = {
        f"d{n}": {"properties": {str(i): {"$ref": f"#/$defs/d{n + 1}"} for i in range(10)}} for n in range(12)
    }
    assert len(str(parameters({"$defs": levels, "$ref": "#/$defs/d0"}))) < 100_000
    for schema in random_schemas(60):
        Draft202012Validator.check_schema(parameters(schema)[0])


# Gemini's client rewrites schemas, and is the most easily upset.
@pytest.mark.parametrize(
    "api", [api if api == "gemini" else pytest.param(api, marks=pytest.mark.long) for api in MODELS]
)
def test_every_providers_client_takes_them(api, standin):  # noqa: F811
    standin.script = lambda request: Reply("Seen.")
    schemas = [AWKWARD, EITHER, {"type": "object"}, *random_schemas(60)]
    tools = [convert_to_openai_tool(tool_with(schema, f"t{at}")) for at, schema in enumerate(schemas)]
    assert Caller().ask(api, tools=tools).text == "Seen."
    assert len(standin.requests[0].tools) == len(schemas)


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (['{"a":  1}'], {"a": 1}, '{"a":  1}'),
        (["7"], {"result": "7"}, "7"),
        (["a", "b"], {"result": ["a", "b"]}, "a\n\nb"),
        (["Found one."], {"name": "Zoë"}, 'Found one.\n\n{"name": "Zoë"}'),
        ([], {"result": []}, '{"result": []}'),
        ([" "], None, "[No output]"),
    ],
)
def test_structured_content_is_given_once(texts, structured, expected, tmp_path):
    content = [{"type": "text", "text": text} for text in texts]
    assert as_text({"content": content, "structuredContent": structured}, tmp_path) == expected


def test_files_in_a_result_are_saved(tmp_path):
    pdf = {"uri": "file:///../a", "mimeType": "application/pdf", "blob": base64.b64encode(b"%PDF").decode()}
    content = [{"type": "resource", "resource": pdf}, {"type": "audio", "data": "a", "mimeType": "audio/wav"}]
    text = as_text({"content": content}, tmp_path / "mcp" / "key")
    assert (tmp_path / "mcp" / "key-1.pdf").read_bytes() == b"%PDF"
    assert "key-1.pdf]" in text and "[Audio could not be saved" in text
