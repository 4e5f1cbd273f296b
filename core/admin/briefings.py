from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.base import Admin
from core.briefings import actions
from core.briefings.models import Briefing
from core.runs.actions import launch

TYPED = ("title", "content", "coordinator_model", "schedule_text")


class BriefingForm(forms.ModelForm):
    def clean(self) -> dict[str, Any]:
        if not self.errors:
            actions.clean(Briefing(**{name: self.cleaned_data[name] for name in TYPED}))
        return self.cleaned_data


class BriefingAdmin(Admin):
    form = BriefingForm
    list_display = ["title", "owner", "coordinator_model", "is_active", "updated_at"]
    list_filter = ["is_active", "owner", "updated_at"]
    search_fields = ["title", "content", "owner__username"]
    actions = ["launch_each"]

    def save_model(self, request: HttpRequest, obj: Briefing, form: Any, change: bool) -> None:
        actions.save(obj)

    @admin.action(description="Launch, as their owners", permissions=["change"])
    def launch_each(self, request: HttpRequest, briefings: QuerySet[Briefing]) -> None:
        self.for_each(request, briefings, launch, "Launched.")
