"""Saving and deleting briefings. Pages, API and admin all come through here."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from core.briefings.models import MAX_CONTENT, MAX_TITLE, VERSIONED, Briefing, BriefingVersion
from core.catalog import model_names
from core.catalog.model_settings import entries
from core.lib.errors import Refused
from core.lib.fields import UNSTORABLE

LIMITS = {"title": MAX_TITLE, "content": MAX_CONTENT, "coordinator_model": 200}
COPY = " (copy)"
NO_SCHEDULES = "Readyroom cannot schedule briefings yet. Leave the schedule empty and launch it yourself."


class Stale(Refused):
    """The briefing has been saved since the version that an edit began from."""

    def __init__(self, stored: Briefing) -> None:
        super().__init__(
            f"The briefing has changed since you read it, and is now at version {stored.version}."
        )
        self.stored = stored


@transaction.atomic
def save(briefing: Briefing, based_on: int | None = None, restored_from: int | None = None) -> Briefing:
    """Raises ValidationError, by field, or Stale, and then saves nothing. A change makes a version."""
    clean(briefing)
    stored = Briefing.objects.select_for_update().filter(pk=briefing.pk).first()
    is_new_version = stored is None or written(stored) != written(briefing)
    if stored:
        if is_new_version and based_on not in (None, stored.version):
            raise Stale(stored)
        briefing.version = stored.version + is_new_version
    briefing.save()
    if is_new_version:
        briefing.versions.create(number=briefing.version, restored_from=restored_from, **written(briefing))
    return briefing


@transaction.atomic
def change(
    briefing: Briefing, values: dict[str, Any], based_on: int | None = None, restored_from: int | None = None
) -> Briefing:
    """Save these fields, and leave the others as whoever saved last left them."""
    fresh = Briefing.objects.select_for_update().filter(pk=briefing.pk).first()
    if fresh is None:
        raise Refused("The briefing has been deleted.")
    for name, value in values.items():
        setattr(fresh, name, value)
    return save(fresh, based_on, restored_from)


def restore(version: BriefingVersion) -> Briefing:
    """It becomes the newest version, so that those in between are kept."""
    return change(version.briefing, written(version), restored_from=version.number)


def duplicate(briefing: Briefing) -> Briefing:
    title = briefing.title[: MAX_TITLE - len(COPY)] + COPY
    return save(Briefing(owner_id=briefing.owner_id, **written(briefing) | {"title": title}))


def archive(briefing: Briefing, archived: bool) -> None:
    Briefing.objects.filter(pk=briefing.pk).update(is_archived=archived)


def written(source: Briefing | BriefingVersion) -> dict[str, str]:
    return {name: getattr(source, name) for name in VERSIONED}


def clean(briefing: Briefing) -> None:
    """Tidy the fields as typed, and raise ValidationError for those that cannot be saved."""
    briefing.title = " ".join(briefing.title.split())
    briefing.content = briefing.content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    briefing.coordinator_model = briefing.coordinator_model.strip()
    briefing.schedule_text = briefing.schedule_text.strip()

    faults = {name: text_fault(getattr(briefing, name), limit) for name, limit in LIMITS.items()}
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


def text_fault(text: str, limit: int) -> str:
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
