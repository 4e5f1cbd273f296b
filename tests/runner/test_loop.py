import sys
from contextvars import copy_context
from types import ModuleType, SimpleNamespace

from deepagents.backends import StateBackend
from langchain_core.messages import AIMessage

from agent_tools import loop
from agent_tools.link import LINK
from agent_tools.relay import Relay


class Answers:
    def ask(self, key, messages, tools):
        return AIMessage("Hello.")


def test_a_model_call_works_while_a_providers_package_is_half_imported(monkeypatch):
    for name in ("langchain_anthropic.chat_models", "langchain_openai.chat_models.base"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    LINK.set(Answers())
    graph = loop.build({"max_input_tokens": 10_000}, [], StateBackend(), [])
    assert graph.invoke({"messages": ["Hi."]})["messages"][-1].text == "Hello."


def test_a_summary_that_is_asked_for_again_has_the_same_key():
    keys = []
    link = SimpleNamespace(ask=lambda key, messages, tools: keys.append(key) or AIMessage("The gist."))

    def ask(text):
        LINK.set(link)
        Relay().invoke(text)

    for text in ("Sum this up.", "Sum this up.", "Sum that up."):
        copy_context().run(ask, text)
    assert keys[0] == keys[1] != keys[2]
