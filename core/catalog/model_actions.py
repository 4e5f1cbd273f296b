"""Saving, testing and removing keys and servers, and choosing the default model."""

import re

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import HttpUrl

from core.catalog import model_names, model_probe, model_store
from core.catalog.model_names import LITERAL, PREFIXES, PROVIDERS
from core.catalog.models import DefaultModel, ModelSource
from core.lib.errors import Refused

MAX_KEY = 2000
WINDOWS = range(1024, 100_000_001)


def save_source(
    name: str, key: str = "", base_url: str = "", context_window: int | None = None
) -> ModelSource:
    """Tests it, and saves it with the outcome. Raises ValidationError, by field, and then saves nothing.

    A key that is turned down is refused, so that a slip does not replace one that works.
    """
    name, key = tidy_name(name), _key(key)
    source = ModelSource(name=name)
    if name in PROVIDERS:
        if base_url or context_window:
            raise ValidationError({"name": f"{name} is a provider's name. Give a server another."})
        if not key:
            raise ValidationError({"key": "Paste the key."})
    else:
        source = _server(name, base_url, context_window)
    if key:
        source.sealed_key = model_store.seal(key)
    try:
        key = model_store.key_of(source)
    except Refused as refusal:
        raise ValidationError({"key": str(refusal)}) from None
    if isinstance(_probe(source, key), model_probe.KeyRefused):
        raise ValidationError({"key": source.problem})
    source.save()
    model_store.forget()
    return source


def tidy_name(typed: str) -> str:
    return "-".join(typed.lower().split())


def test_source(name: str) -> str:
    """What is wrong, or "". A server's models are listed again. A provider's key may be the environment's."""
    saved = model_store.sources()
    source = saved.get(name) or ModelSource(name=name)
    try:
        key = (
            model_names.provider_key(name, saved).secret if name in PROVIDERS else model_store.key_of(source)
        )
    except Refused as refusal:
        return str(refusal)
    if name in PROVIDERS and not key:
        return f"There is no key for {name} to test."
    _probe(source, key)
    # Not `save`, which would undo a change or a removal made while the test ran.
    ModelSource.objects.filter(name=name, base_url=source.base_url, sealed_key=source.sealed_key).update(
        listed=source.listed, problem=source.problem, tested_at=source.tested_at
    )
    model_store.forget()
    return source.problem


@transaction.atomic
def remove_source(name: str) -> None:
    """A default model that worked only through it gives way to the automatic one."""
    default = model_store.chosen_default()
    worked = not model_names.problem(default)
    ModelSource.objects.filter(name=name).delete()
    model_store.forget()
    if worked and model_names.problem(default):
        choose_default("")


def choose_default(name: str) -> None:
    """An empty name leaves the choice to Readyroom."""
    if name.strip():
        DefaultModel.objects.update_or_create(defaults={"name": model_names.resolve(name).name})
    else:
        DefaultModel.objects.all().delete()
    model_store.forget()


def _probe(source: ModelSource, key: str) -> Refused | None:
    source.tested_at, source.problem = timezone.now(), ""
    try:
        if source.base_url:
            source.listed = model_probe.list_models("openai", source.base_url, key)
            if not source.listed:
                raise Refused("The server answers, but has no chat model. Load or pull one, then test again.")
        else:
            model_probe.list_models(source.name, model_names.address(PROVIDERS[source.name]), key)
    except Refused as refusal:
        source.problem = str(refusal)
        return refusal
    return None


def _server(name: str, base_url: str, context_window: int | None) -> ModelSource:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,29}", name) or name in (*PREFIXES, LITERAL):
        raise ValidationError(
            {"name": "Choose a name such as ollama, of up to 30 letters, digits and dashes."}
        )
    if context_window is not None and context_window not in WINDOWS:
        raise ValidationError(
            {"context_window": f"Give it in tokens, from {WINDOWS[0]:,} to {WINDOWS[-1]:,}."}
        )
    url = _address(base_url)
    # A saved key stays with its address, or changing that would be a way to read the key.
    source = ModelSource.objects.filter(name=name, base_url=url).first() or ModelSource(
        name=name, base_url=url
    )
    source.context_window = context_window
    return source


def _address(typed: str) -> str:
    """As people copy it: with no scheme, with no path, or with an endpoint's."""
    typed = typed.strip()
    try:
        url = HttpUrl(typed if "://" in typed else f"http://{typed}")
    except ValueError:
        raise ValidationError({"base_url": "Enter an address such as http://localhost:11434/v1."}) from None
    if url.username or url.password or url.query is not None or url.fragment is not None:
        raise ValidationError({"base_url": "Leave out any password, ? or #. A key goes in its own field."})
    if len(str(url)) > 490:
        raise ValidationError({"base_url": "An address can have up to 490 characters."})
    path = re.sub(r"(/chat/completions|/models|^/api/(chat|generate|tags))?/*$", "", url.path or "", count=1)
    return str(url).removesuffix(url.path or "") + (path or "/v1")


def _key(pasted: str) -> str:
    """As people copy it: in quotes, after `Bearer`, or as a whole line of a `.env` file."""
    if len(pasted) > MAX_KEY:
        raise ValidationError({"key": f"A key can have up to {MAX_KEY:,} characters."})
    key = re.sub(r"^(Bearer |(export )?[A-Z_]+_KEY *= *)", "", pasted.strip()).strip("\"'“”‘’ \u200b\ufeff")
    if not re.fullmatch(r"[!-~]*", key):
        raise ValidationError({"key": "This has a space or a character that no key has. Copy it again."})
    return key
