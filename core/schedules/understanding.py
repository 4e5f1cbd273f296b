"""Reads a schedule for a user: by the grammar where that can, and else by a model."""

from dataclasses import dataclass
from datetime import datetime

from core.accounts.models import User
from core.schedules.phrases import parse
from core.schedules.rule import Rule


@dataclass(frozen=True)
class Understood:
    rule: Rule
    by_model: str = ""


def preview(user: User, text: str, zone: str, now: datetime, *, ask_model: bool = True) -> Understood:
    return Understood(parse(text, zone, now))


def confirmed(user: User, text: str, zone: str, now: datetime) -> Understood:
    return Understood(parse(text, zone, now))
