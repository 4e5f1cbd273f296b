"""Runs, specialists and messages as JSON."""

from typing import Any

from rest_framework import serializers

from core.board.models import Message
from core.llm.access import Usage, total, usage_by_handle
from core.runs.models import AgentRun, Run

TIMES = ("created_at", "started_at", "completed_at")


class WorkShape(serializers.ModelSerializer[Any]):
    completed_at = serializers.DateTimeField(source="finished_at", read_only=True)

    def usage_in(self, run_id: int) -> dict[str, Usage]:
        """Read once for the whole response."""
        if "usage" not in self.context:
            shown: Any = self.root.instance
            rows = shown if isinstance(shown, list) else [shown]
            self.context["usage"] = usage_by_handle({getattr(row, "run_id", row.pk) for row in rows})
        return self.context["usage"][run_id]

    def to_representation(self, instance: Run | AgentRun) -> dict[str, Any]:
        if isinstance(instance, Run):
            usage = total(self.usage_in(instance.pk).values())
        else:
            usage = self.usage_in(instance.run_id)[instance.handle]
        return super().to_representation(instance) | {
            "model_calls": usage.calls,
            "tokens": usage.tokens,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cached_tokens": usage.cached_tokens,
            "cost": usage.cost,
        }


class AgentRunShape(WorkShape):
    class Meta:
        model = AgentRun
        fields = [
            *("id", "run", "agent_name", "handle", "task", "model", "status", "activity", "blocked_at"),
            *("report", "error_message", *TIMES),
        ]


class RunShape(WorkShape):
    agent_runs = AgentRunShape(many=True, read_only=True)

    class Meta:
        model = Run
        fields = [
            *("id", "briefing", "title", "content", "model", "status", "activity", "can_continue"),
            *("coordinator_report", "warnings", "error_message", "user_notes", "agent_runs", *TIMES),
        ]


class MessageShape(serializers.ModelSerializer[Message]):
    reply_to = serializers.IntegerField(source="reply_to.number", allow_null=True, read_only=True)

    class Meta:
        model = Message
        fields = [
            *("number", "run", "sender", "text", "recipients", "remark", "reply_to", "is_open_question"),
            "created_at",
        ]


class NewMessage(serializers.Serializer[Any]):
    text = serializers.CharField(trim_whitespace=False)
    reply_to = serializers.IntegerField(required=False, allow_null=True)
    key = serializers.CharField(required=False, allow_blank=True, max_length=200)


class MessageFilter(serializers.Serializer[Any]):
    after = serializers.IntegerField(default=0, min_value=0)


class Notes(serializers.Serializer[Any]):
    user_notes = serializers.CharField(allow_blank=True, trim_whitespace=False)
