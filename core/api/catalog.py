"""Agents and skills. They are files and few, so each list is whole and not paged."""

from dataclasses import asdict
from typing import Any

from django.http import Http404
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.catalog.agents import Agent, all_agents
from core.catalog.problems import printable
from core.catalog.skills import Skill, all_skills
from core.lib.fields import storable


def _definition(found: Agent | Skill) -> dict[str, Any]:
    return {
        "name": found.name,
        "description": found.description,
        "path": printable(found.path),
        "bundled": found.bundled,
        "unusable": found.unusable,
        "problems": [
            {"file": printable(p.path), "line": p.line, "message": p.message, "is_error": p.is_error}
            for p in found.problems
        ],
    }


class Definitions(viewsets.ViewSet):
    lookup_field = "name"

    def everything(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def list(self, request: Request) -> Response:
        return Response(storable(self.everything()))

    def retrieve(self, request: Request, name: str) -> Response:
        for definition in self.everything():
            if definition["name"] == name:
                return Response(storable(definition))
        raise Http404


class Agents(Definitions):
    def everything(self) -> list[dict[str, Any]]:
        return [
            _definition(agent)
            | {
                "model": agent.model,
                "model_choice": agent.model,  # FuzzyClaw's name for it
                "tools": agent.tools,
                "memory": agent.memory,
                "volumes": [asdict(volume) for volume in agent.volumes],
                "prompt": agent.prompt,
            }
            for agent in all_agents()
        ]


class Skills(Definitions):
    def everything(self) -> list[dict[str, Any]]:
        return [_definition(skill) for skill in all_skills()]


ROUTES = [("agents", Agents, "agent"), ("skills", Skills, "skill")]
