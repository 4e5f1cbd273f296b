import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent_tools import conversation
from agent_tools.shapes import Entry


def turn(name, *commands):
    calls = [{"name": "bash", "args": {"command": c}, "id": f"call_{n}"} for n, c in enumerate(commands)]
    reply = AIMessage("", id=name, tool_calls=calls)
    results = [
        ToolMessage("ok", tool_call_id=call["id"], id=conversation.call_key(reply, call["id"]))
        for call in calls
    ]
    return [reply, *results]


def test_a_journal_that_ends_anywhere_restores_whole_turns_in_the_order_of_their_calls():
    chance = random.Random(1)
    for _ in range(50):
        turns = [turn(f"reply-{n}", *"abc"[: chance.randint(1, 3)]) for n in range(3)]
        turns.insert(chance.randrange(4), [HumanMessage("Hello", id="notice-7")])
        journal, whole = [], []
        for first, *results in turns:
            journal.append(conversation.entry(first))
            for result in chance.sample(results, len(results)):
                journal.append(Entry(key=conversation.start_key(result.id), kind="start", data={}))
                assert conversation.restore(journal) == [*whole, first]
                journal.append(conversation.entry(result))
            whole += [first, *results]
            assert conversation.restore(journal) == whole
        assert conversation.last_notice(whole) == 7


@pytest.mark.parametrize(
    ("said", "count"),
    [("", 0), ("a", 1), ("baaa", 3), ("aaab", 1), ("ababab", 3), ("abcabc", 2), ("aa!a", 1), ("abcdabcd", 1)],
)
def test_repeats_counts_rounds_since_the_agent_last_heard_something(said, count):
    turns = [[HumanMessage("News")] if each == "!" else turn(str(n), each) for n, each in enumerate(said)]
    assert conversation.repeats([message for each in turns for message in each]) == count
