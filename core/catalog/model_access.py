"""What an admin may see of keys and servers, which is all but the keys."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from core.accounts.access import require_admin
from core.accounts.models import User
from core.catalog import model_names, model_store
from core.catalog.model_names import PROVIDERS
from core.catalog.models import ModelSource
from core.lib.errors import Refused


@dataclass
class Source:
    name: str
    label: str
    is_provider: bool
    is_saved: bool
    base_url: str = ""  # Of a provider, only where the environment names another than its own.
    has_key: bool = False
    key_variable: str = ""  # Where the key is the environment's.
    context_window: int | None = None
    models: list[str] = field(default_factory=list)
    problem: str = ""
    tested_at: datetime | None = None


def sources_for(admin: User) -> dict[str, Source]:
    """Every provider, with a key or not, then the servers."""
    require_admin(admin)
    saved = model_store.sources()
    return {name: _describe(name, saved) for name in dict.fromkeys([*PROVIDERS, *sorted(saved)])}


def _describe(name: str, saved: dict[str, ModelSource]) -> Source:
    provider, row = PROVIDERS.get(name), saved.get(name)
    source = Source(name, provider.label if provider else name, bool(provider), bool(row))
    try:
        if row:
            source.base_url, source.context_window = row.base_url, row.context_window
            source.models, source.problem, source.tested_at = row.listed, row.problem, row.tested_at
            source.has_key = bool(model_store.key_of(row))
        elif (key := model_names.provider_key(name, saved)).secret:
            source.has_key, source.key_variable = True, key.variable
        if provider and (url := model_names.address(provider)) != provider.url:
            source.base_url = re.sub(r"(?<=//)[^/]*@", "", url)  # Without any password in it.
    except Refused as refusal:
        source.problem = str(refusal)
    return source
