import sys
from types import ModuleType

from deepagents.backends import StateBackend
from langchain_core.messages import AIMessage

from agent_tools import loop
from agent_tools.link import LINK


class Answers:
    def ask(self, key, messages, tools):
        return AIMessage("Hello.")


def test_a_model_call_works_while_a_providers_package_is_half_imported(monkeypatch):
    for name in ("langchain_anthropic.chat_models", "langchain_openai.chat_models.base"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    LINK.set(Answers())
    graph = loop.build({"max_input_tokens": 10_000}, [], StateBackend(), [])
    assert graph.invoke({"messages": ["Hi."]})["messages"][-1].text == "Hello."
