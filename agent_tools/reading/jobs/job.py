"""A job, and when two are the same."""

import re
from dataclasses import dataclass, fields

from agent_tools.reading.jobs.words import GENDER


@dataclass
class Job:
    title: str
    location: str = ""
    type: str = ""
    department: str = ""
    company: str = ""
    posted: str = ""
    closes: str = ""
    salary: str = ""
    other: str = ""  # Short facts beside the title that could not be told apart.
    link: str = ""

    def repeats(self, other: "Job") -> bool:
        """The same title is another job where it has another link, place or department."""
        if self.link and other.link and _address(self.link) != _address(other.link):
            return False
        pairs = [(self.location, other.location), (self.department, other.department)]
        return all(_alike(mine, theirs) for mine, theirs in pairs)


def distinct(jobs: list[Job]) -> list[Job]:
    """The first of each, with what its repeats add."""
    kept: list[Job] = []
    by_title: dict[str, list[Job]] = {}
    for job in jobs:
        namesakes = by_title.setdefault(re.sub(r"[^\w+#]", "", GENDER.sub("", job.title)).casefold(), [])
        if first := next((each for each in namesakes if each.repeats(job)), None):
            for field in fields(Job):
                setattr(first, field.name, getattr(first, field.name) or getattr(job, field.name))
        else:
            namesakes.append(job)
            kept.append(job)
    return kept


def _address(link: str) -> str:
    return re.sub(r"^https?://(www\.)?|[?&](utm_\w+|ref|source|gh_src)=[^&#]*", "", link).rstrip("/")


def _alike(one: str, other: str) -> bool:
    first, second = (set(re.findall(r"\w+", text.casefold())) for text in (one, other))
    return first <= second or second <= first
