from typing import Any

from django import forms

from core.deliveries.models import MAX_OVERDUE_MINUTES, Channel, Topic
from core.web.accounts.forms import VERBATIM

SWITCHES = {"email": "Notify me by e-mail", "webhook": "Notify me by webhook"}


class ChannelForm(forms.Form):
    is_on = forms.BooleanField(required=False)
    target = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off", **VERBATIM}))
    topics = forms.MultipleChoiceField(
        required=False, choices=Topic.choices, widget=forms.CheckboxSelectMultiple
    )
    overdue_minutes = forms.IntegerField(
        label="Minutes until a run is overdue",
        min_value=1,
        max_value=MAX_OVERDUE_MINUTES,
        help_text=(
            "Counted from its launch, or from when you last continued or answered it. "
            "A scheduled run is also overdue if it has not started 3 minutes after its time."
        ),
    )

    def __init__(self, channel: Channel, data: Any) -> None:
        saved = {name: getattr(channel, name) for name in self.base_fields}
        super().__init__(data, initial=saved, prefix=channel.kind)
        self.channel = channel
        self.fields["is_on"].label = SWITCHES[channel.kind]
        target = self.fields["target"]
        if channel.kind == Channel.Kind.WEBHOOK:
            target.label, example = "URL", "https://example.com/hooks/readyroom"
        else:
            target.label, example = "Address", channel.owner.email
            target.help_text = "Left empty, it is the one in your profile."
        target.widget.attrs["placeholder"] = example
