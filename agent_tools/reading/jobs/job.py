"""A job, and when two are the same."""

import re
from collections import Counter
from dataclasses import dataclass, fields, replace
from itertools import chain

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
        """The same title is another job where it has another place or department."""
        pairs = [(self.location, other.location), (self.department, other.department)]
        return all(_alike(mine, theirs) for mine, theirs in pairs)


def distinct(jobs: list[Job]) -> list[Job]:
    """The first of each, with what its repeats add."""
    kept: list[Job] = []
    by_title: dict[str, dict[str, list[Job]]] = {}  # And then by link, since another link is another job.
    for job in jobs:
        by_link, link = by_title.setdefault(_key(job), {}), _address(job.link)
        namesakes = chain(by_link.get(link, []), by_link.get("", [])) if link else chain(*by_link.values())
        alike = (each for each in namesakes if not link or _address(each.link) in ("", link))
        if first := next((each for each in alike if each.repeats(job)), None):
            _complete(first, job)
        else:
            by_link.setdefault(link, []).append(job)
            kept.append(job)
    return kept


def merged(known: list[Job], more: list[Job]) -> list[Job]:
    """Two readings of a page word a job differently, so a link or title that each has once decides."""
    more = distinct(more)
    for key in (lambda job: _address(job.link), _key):
        ours, theirs = Counter(map(key, known)), Counter(map(key, more))
        same = {key(job): job for job in known if key(job) and ours[key(job)] == theirs[key(job)] == 1}
        for job in more:
            if key(job) in same:
                _complete(same[key(job)], replace(job, other=""))
        more = [job for job in more if key(job) not in same]
    return distinct(known + more)


def _key(job: Job) -> str:
    return re.sub(r"[^\w+#]", "", GENDER.sub("", job.title)).casefold()


def _complete(job: Job, other: Job) -> None:
    for field in fields(Job):
        setattr(job, field.name, getattr(job, field.name) or getattr(other, field.name))


def _address(link: str) -> str:
    return re.sub(r"^https?://(www\.)?|[?&](utm_\w+|ref|source|gh_src)=[^&#]*", "", link).rstrip("/")


def _alike(one: str, other: str) -> bool:
    first, second = (set(re.findall(r"\w+", text.casefold())) for text in (one, other))
    return first <= second or second <= first
