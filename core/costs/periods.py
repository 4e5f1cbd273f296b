"""The days that a page or a script asks about."""

from datetime import date
from typing import Any

from django import forms
from django.utils import timezone

from core.costs.access import DAY
from core.costs.models import By

USUAL_DAYS = 30
MAX_DAYS = 1100
EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)


def last_days(count: int) -> tuple[date, date]:
    today = timezone.localdate()
    return today - (count - 1) * DAY, today


class Period(forms.Form):
    since = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    until = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    by = forms.ChoiceField(required=False, choices=By.choices)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not all(EARLIEST <= day <= LATEST for day in (given.get("since"), given.get("until")) if day):
            raise forms.ValidationError(f"Give days from {EARLIEST.year} to {LATEST.year}.")
        until = given.get("until") or timezone.localdate()
        since = given.get("since") or until - (USUAL_DAYS - 1) * DAY
        if since > until:
            raise forms.ValidationError("The period ends before it begins.")
        if (until - since).days >= MAX_DAYS:
            raise forms.ValidationError(f"A period can have up to {MAX_DAYS:,} days.")
        return {"since": since, "until": until, "by": By(given.get("by") or By.DAY)}
