"""What a model's name means, and whether it can be used. Imports no SDK: the web process reads this."""

import difflib
import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from django.conf import settings
from pydantic import HttpUrl, ValidationError

from core.catalog.model_settings import FILE_NAME, Entry, Prices, entries
from core.lib.errors import Refused

LITERAL = "literal"


class Provider(NamedTuple):
    key_variables: tuple[str, ...]
    url_variable: str
    url: str
    bare_names: str
    suggested: tuple[str, ...]  # The first is the default.


PROVIDERS = {
    "openai": Provider(
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        r"(chat)?gpt-|o\d+(-|$)",
        ("gpt-6.2-sol", "gpt-6-luna", "gpt-6.3-astra"),
    ),
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        r"claude-",
        ("claude-sonnet-5-5", "claude-haiku-5-5", "claude-opus-5-5"),
    ),
    "google": Provider(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        r"gemini-",
        ("gemini-3.8-flash", "gemini-4-hydrogen", "gemini-4-carbon"),
    ),
}
PREFIXES = {name: name for name in PROVIDERS} | {"google_genai": "google", "google-genai": "google"}


@dataclass(frozen=True)
class Model:
    name: str  # As the user calls it.
    provider: str  # A key of PROVIDERS, or LITERAL.
    id: str  # As the provider calls it.
    base_url: str = ""
    hosted: bool = False  # The provider itself answers there, not a server that only speaks its format.
    api_key: str = field(default="", repr=False)
    key_variable: str = ""
    context_window: int | None = None
    max_output_tokens: int | None = None
    prices: Prices | None = None


class Offer(NamedTuple):
    name: str
    problem: str


def resolve(name: str) -> Model:
    name = name.strip()
    if name.lower() == LITERAL:
        return Model(LITERAL, LITERAL, LITERAL)
    if not name:
        raise Refused("No model is named.")
    named = entries()
    entry = named.get(name) or Entry(model=name)
    if isinstance(entry, str):
        raise Refused(entry)
    provider, model_id = _split(entry.model)
    if not provider and entry.base_url:
        provider = "openai"
    if not provider:
        raise Refused(_unknown(entry.model, {} if name in named else named))
    if not model_id:
        raise Refused(f"'{entry.model}' names no model. Write one after the colon.")

    url = _address(PROVIDERS[provider], entry)
    official = url == PROVIDERS[provider].url
    variable, key = _key(name, PROVIDERS[provider], entry, official)
    return Model(
        name=name,
        provider=provider,
        id=model_id,
        base_url=url,
        hosted=official or entry.proxy,
        api_key=key,
        key_variable=variable,
        context_window=entry.context_window,
        max_output_tokens=entry.max_output_tokens,
        prices=entry.prices,
    )


def problem(name: str) -> str:
    """Why the model cannot be used, or "" when it can."""
    try:
        resolve(name)
    except Refused as refusal:
        return str(refusal)
    return ""


def default_model() -> str:
    # An unusable choice is kept, so that a launch says what is wrong with it.
    if chosen := settings.DEFAULT_MODEL.strip():
        return chosen
    for provider in PROVIDERS.values():
        if any(map(_variable, provider.key_variables)):
            return provider.suggested[0]
    return next((name for name in entries() if not problem(name)), LITERAL)


def offered() -> list[Offer]:
    """The names for a model picker: the default first, then the usable ones."""
    suggested = [name for provider in PROVIDERS.values() for name in provider.suggested]
    names = dict.fromkeys([default_model(), *entries(), *suggested, LITERAL])
    default, *others = (Offer(name, problem(name)) for name in names)
    return [default, *sorted(others, key=lambda offer: bool(offer.problem))]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _split(name: str) -> tuple[str, str]:
    prefix, colon, rest = name.partition(":")
    if colon and (provider := PREFIXES.get(prefix.strip().lower())):
        return provider, rest.strip()
    return next((key for key, known in PROVIDERS.items() if re.match(known.bare_names, name)), ""), name


def _address(provider: Provider, entry: Entry) -> str:
    try:
        url = entry.base_url or HttpUrl(_variable(provider.url_variable) or provider.url)
    except ValidationError:
        raise Refused(
            f"{provider.url_variable} must be a URL that starts with http:// or https://."
        ) from None
    return str(url).rstrip("/").removesuffix("/chat/completions")


def _key(name: str, provider: Provider, entry: Entry, official: bool) -> tuple[str, str]:
    """The variable that holds the model's key, and the key."""
    if entry.api_key_env:
        variables: tuple[str, ...] = (entry.api_key_env,)
    elif entry.base_url and not official:
        return "", ""  # A provider's key never goes to another server unasked.
    else:
        variables = provider.key_variables
    variable = next(filter(_variable, variables), variables[0])
    key = _variable(variable)
    if not key and (official or entry.api_key_env):
        raise Refused(f"The model {name} needs a key. Set {variable} in .env and restart.")
    if not re.fullmatch(r"[ -~]*", key):
        raise Refused(f"{variable} holds a character that no key has. Paste the key again and restart.")
    return variable, key


def _unknown(name: str, named: dict[str, Entry | str]) -> str:
    prefix, rest = re.split(r"[:/]|$", name, maxsplit=1)
    spelt = PREFIXES | {"gemini": "google", "claude": "anthropic"}
    if rest and (near := difflib.get_close_matches(prefix.lower(), spelt, 1, 0.75)):
        hint = f"Did you mean '{spelt[near[0]]}:{rest}'?"
    elif all(_split(name.lower())):
        hint = f"Did you mean '{name.lower()}'?"
    elif near := difflib.get_close_matches(name, [*named, LITERAL], 1, 0.75):
        hint = f"Did you mean '{near[0]}'?"
    else:
        hint = f"Write provider:name, where the provider is one of {', '.join(PROVIDERS)}."
    served = rest if prefix in ("ollama", "openrouter") and name.startswith(f"{prefix}:") else name
    return (
        f"Unknown model '{name}'. {hint} For an OpenAI-compatible server, set OPENAI_BASE_URL and write "
        f"'openai:{served}', or give it a name in {FILE_NAME}. {named.get(FILE_NAME, '')}"
    ).strip()
