"""Saving and deleting briefings. Pages, API and admin all come through here."""

from django.core.exceptions import ValidationError

from core.briefings.models import MAX_CONTENT, Briefing
from core.catalog import model_names
from core.catalog.model_settings import entries
from core.lib.fields import UNSTORABLE

LIMITS = {"title": 200, "content": MAX_CONTENT, "coordinator_model": 200}
NO_SCHEDULES = "Readyroom cannot schedule briefings yet. Leave the schedule empty and launch it yourself."


def save(briefing: Briefing) -> Briefing:
    """Raises ValidationError, by field, and then saves nothing."""
    clean(briefing)
    briefing.save()
    return briefing


def clean(briefing: Briefing) -> None:
    """Tidy the fields as typed, and raise ValidationError for those that cannot be saved."""
    briefing.title = " ".join(briefing.title.split())
    briefing.content = briefing.content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    briefing.coordinator_model = briefing.coordinator_model.strip()
    briefing.schedule_text = briefing.schedule_text.strip()

    faults = {name: _text_fault(getattr(briefing, name), limit) for name, limit in LIMITS.items()}
    if not briefing.title:
        faults["title"] = "Give the briefing a title."
    faults["coordinator_model"] = faults["coordinator_model"] or _model_fault(briefing.coordinator_model)
    if briefing.schedule_text:
        faults["schedule_text"] = NO_SCHEDULES
    if found := {name: fault for name, fault in faults.items() if fault}:
        raise ValidationError(found)


def delete(briefing: Briefing) -> None:
    """Its runs stay, each with the text that it ran."""
    briefing.delete()


def _text_fault(text: str, limit: int) -> str:
    if len(text) > limit:
        return f"This can have up to {limit:,} characters, and it has {len(text):,}."
    if found := UNSTORABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        return f"Line {line} has a character that cannot be stored, U+{ord(found[0]):04X}. Remove it."
    return ""


def _model_fault(name: str) -> str:
    """A model that only lacks its key may be saved: the key can come later, and a launch checks again."""
    if not name or name in entries() or all(model_names._split(name)):
        return ""
    return model_names.problem(name)
