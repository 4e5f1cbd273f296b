"""Tokens and cost."""

from decimal import Decimal

import pytest

from core.catalog.model_names import resolve
from core.llm import prices
from tests.llm.providers.conftest import in_turn
from tests.support.standin import Failure, Reply, Usage

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("api", "usage", "millionths"),
    [
        ("responses", Usage(10_000, 500, 6000, 3000), 1000 * 2 + 500 * 10 + 600 + 7500),
        ("anthropic", Usage(10_000, 500, 6000, 3000), 1000 * 2 + 500 * 10 + 600 + 7500),
        ("gemini", Usage(10_000, 500, 6000), 3000 + 1875 + 450),
    ],
)
def test_cost_counts_cache_reads_and_writes(api, usage, millionths, standin, caller):
    standin.script = in_turn(Reply("Two.", usage=usage))
    caller.ask(api)
    [spend] = caller.spends
    assert (spend.input_tokens, spend.output_tokens, spend.cached_tokens) == (10_000, 500, 6000)
    assert spend.cost == Decimal(millionths) / MILLION


@pytest.mark.parametrize("name", ["gpt-4o", "claude-sonnet-5-5", "gemini-3.8-flash", "openai:qwen/qwen3-32b"])
def test_another_server_is_not_priced_as_the_hosted_model_of_that_name(name, standin, caller):
    standin.script = in_turn(Reply("Two.", usage=Usage(100, 10)))
    caller.ask(name)
    [spend] = caller.spends
    assert (spend.input_tokens, spend.output_tokens, spend.cost) == (100, 10, None)


@pytest.mark.parametrize(
    ("rates", "millionths"),
    [
        ("input = 2, output = 10, cache_read = 0.5, cache_write = 3", 200 + 1000 + 300 + 900),
        ("input = 2, output = 10", 2000 + 1000),
        ("input = 0, output = 0", 0),
    ],
)
def test_the_operators_prices_count(rates, millionths, standin, caller, home):
    (home / "models.toml").write_text(f'[mine]\nmodel = "gpt-4o"\nprices = {{ {rates} }}')
    standin.script = in_turn(Reply("Two.", usage=Usage(1000, 100, 600, 300)))
    caller.ask("mine")
    assert caller.spends[0].cost == Decimal(millionths) / MILLION


def test_a_reply_without_usage_has_an_unknown_cost(standin, caller):
    standin.script = in_turn(Failure(200, body={"candidates": [{"content": {"parts": [{"text": "Two."}]}}]}))
    caller.ask("gemini")
    assert caller.spends[0].cost is None


@pytest.mark.parametrize(
    ("base_url", "name", "cost"),
    [
        ("https://openrouter.ai/api/v1", "openai:anthropic/claude-sonnet-4.6", Decimal("0.0045")),
        ("https://llm.example.com/v1", "gpt-4o", None),
        ("", "gpt-4o", Decimal("0.0035")),
        ("", "gpt-not-listed", None),
        ("", "google:gemma-4-31b-it", None),  # Listed, with no price.
    ],
)
def test_the_price_list_is_read_by_who_serves_the_model(base_url, name, cost, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.delenv("GOOGLE_GEMINI_BASE_URL")
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    assert prices.spend(resolve(name), usage, 0).cost == cost
