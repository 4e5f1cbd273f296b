import pytest
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

from core.gateway import screening
from core.lib.errors import Refused

ADDRESS = "https://example.com/a"


def function(name, **more):
    return {"type": "function", "function": {"name": name, "parameters": {}, **more}}


def test_only_the_plain_parts_of_a_granted_tool_pass():
    assert screening.tools([function("bash", server_url=ADDRESS) | {"x": 1}], ["bash"]) == [function("bash")]


@pytest.mark.parametrize(
    "tool", [function("bash"), {"type": "web_search"}, function(["ls"]), {"function": 1}]
)
def test_any_other_tool_is_refused(tool):
    with pytest.raises(Refused, match="not granted"):
        screening.tools([tool], ["message_board"])


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": ADDRESS}},
        {"type": "image_url", "image_url": ADDRESS},
        {"type": "image", "source": {"type": "url", "url": ADDRESS}},
        {"type": "file", "file_id": "file-1"},
        {"type": "media", "file_uri": ADDRESS},
    ],
)
def test_a_provider_is_given_nothing_to_fetch(block):
    with pytest.raises(Refused, match="no address"):
        screening.messages(messages_to_dict([HumanMessage([block])]))


def test_inline_images_and_addresses_in_text_or_arguments_pass():
    sent = [
        HumanMessage([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}, ADDRESS]),
        AIMessage([{"type": "tool_use", "id": "a", "name": "bash", "input": {"url": ADDRESS}}]),
    ]
    assert screening.messages(messages_to_dict(sent)) == sent


@pytest.mark.parametrize(
    "sent",
    [[], [{}], [{"type": "constructor", "data": {}}], [{"type": "remove", "data": {"id": "a"}}]],
)
def test_what_is_no_conversation_is_refused(sent):
    with pytest.raises(Refused):
        screening.messages(sent)
