"""What is typed about a memory. The actions check it."""

from typing import Any

from django import forms

from core.accounts.models import User
from core.briefings.access import briefings_of
from core.memory.access import agents_with_memory
from core.memory.models import MAX_TEXT

NO_BRIEFING = "Conversations and trials"


class ScopeForm(forms.Form):
    agent = forms.CharField(widget=forms.Select)
    briefing = forms.IntegerField(
        label="Where", required=False, widget=forms.Select, help_text="The agent knows it only there."
    )


class NoteForm(forms.Form):
    key = forms.CharField(help_text="A short name, such as “report format”.")
    text = forms.CharField(widget=forms.Textarea({"rows": 8}), help_text=f"Up to {MAX_TEXT:,} characters.")
    expires_at = forms.DateTimeField(
        label="Expires",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
        help_text="Leave it empty to keep the memory for good.",
    )


class EditForm(NoteForm):
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)


class NewForm(NoteForm, ScopeForm):
    def __init__(self, user: User, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        self.agents = agents_with_memory()
        briefings = briefings_of(user).values_list("pk", "title")
        self.fields["agent"].widget.choices = [(name, name) for name in self.agents]
        self.fields["briefing"].widget.choices = [("", NO_BRIEFING), *briefings]
