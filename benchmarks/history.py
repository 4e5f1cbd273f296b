"""A year of one user's work, written straight into an installation's database. Django must be set up."""

import itertools
import random
from typing import Any

from django.db import connection, models

from core.accounts.models import User
from core.board.models import Message
from core.briefings import actions
from core.briefings.models import Briefing
from core.costs.models import DailyTotal
from core.llm.models import ModelCall
from core.runs.models import AgentRun, JournalEntry, Run, Wait

BRIEFINGS, TEXTS, WAITING = 50, 2000, 3
COMMON, RARE = "orders", "quokka"
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
MODELS = "(ARRAY['gpt-6.2-sol', 'claude-haiku-5-5', 'gemini-3.8-flash', 'local:small'])"


def texts(count: int) -> list[str]:
    """Of 150 words each, from 20,000 whose frequencies fall as in a language."""
    pick = random.Random(0)
    words = [COMMON, *("".join(pick.choices(SYLLABLES, k=pick.randint(2, 4))) for _ in range(20_000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = (" ".join(pick.choices(words, cum_weights=weights, k=15)) for _ in itertools.count())
    return ["\n".join(itertools.islice(lines, 10)) for _ in range(count)]


def insert(model: type[models.Model], source: str, /, **values: object) -> None:
    """A row for each of `source`. The values are SQL, and a column with none gets the model's default."""
    defaults: list[Any] = []
    for field in model._meta.concrete_fields:
        if field.column not in values and not (field.primary_key or field.null or field.generated):
            values[field.column] = "%s"
            defaults.append(field.get_db_prep_save(field.get_default(), connection))
    columns, row = ", ".join(f'"{name}"' for name in values), ", ".join(map(str, values.values()))
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {row} FROM {source}", defaults)


def add(user: User, count: int) -> None:
    """Each run has 2 specialists, 6 model calls and 2 messages. One in 20 has failed."""
    pool = texts(TEXTS)
    for number in range(user.briefings.count(), BRIEFINGS):
        actions.save(Briefing(owner=user, title=f"Digest {pool[number][:24].strip()}", content=pool[number]))
    last = Run.objects.values_list("id", flat=True).first() or 0
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS pool")
        cursor.execute("CREATE TEMP TABLE pool (n int PRIMARY KEY, text text)")
        cursor.executemany("INSERT INTO pool VALUES (%s, %s)", list(enumerate(pool)))

    def text(seed: str, length: int) -> str:
        return f"(SELECT left(text, {length}) FROM pool WHERE n = mod({seed}, {TEXTS}))"

    at = f"now() - interval '2 minutes' - interval '365 days' * (1 - i::float / {count})"
    each = f"generate_series(1, {count}) i JOIN core_briefing b ON b.id = 1 + mod(i, {BRIEFINGS}) ORDER BY i"
    insert(
        Run,
        each,
        owner_id=user.pk,
        briefing_id="b.id",
        title="b.title",
        content="b.content",
        model=f"{MODELS}[1 + mod(b.id, 3)]",
        status="CASE WHEN mod(i, 20) = 7 THEN 'failed' ELSE 'completed' END",
        coordinator_report=f"{text('i', 2000)} || CASE WHEN i = 5 THEN ' {RARE}' ELSE '' END",
        **dict.fromkeys(["created_at", "started_at"], at),
        finished_at=f"{at} + interval '90 seconds'",
    )

    def per_run(times: int) -> str:
        return f"core_run r, generate_series(1, {times}) k WHERE r.id > {last} ORDER BY r.id, k"

    part = {"run_id": "r.id", "created_at": "r.created_at", "key": "k"}
    agent = "'agent' || mod(r.briefing_id + k, 12)"
    insert(
        AgentRun,
        per_run(2),
        **part,
        agent_name=agent,
        handle=f"{agent} || '-1'",
        task=text("r.id + k", 200),
        model="r.model",
        definition="'{}'",
        status="'completed'",
        report=text("r.id * 3 + k", 400),
        started_at="r.started_at",
        finished_at="r.finished_at",
    )
    specialist = "'agent' || mod(r.briefing_id + 1 + mod(k, 2), 12) || '-1'"
    handle = f"CASE WHEN k > 4 THEN 'coordinator' ELSE {specialist} END"
    unpriced = "k = 1 AND r.briefing_id = 9"
    insert(
        ModelCall,
        per_run(6),
        **part,
        handle=handle,
        model=f"CASE WHEN {unpriced} THEN {MODELS}[4] ELSE r.model END",
        input_tokens="900 * k",
        output_tokens=200,
        cost=f"CASE WHEN {unpriced} THEN NULL ELSE mod(r.id * k, 97) / 10000.0 END",
        reply=f"jsonb_build_object('type', 'ai', 'data', jsonb_build_object('content', {text('r.id', 200)}))",
    )
    insert(Message, per_run(2), **part, number="k", sender="'coordinator'", text=text("r.id * 7 + k", 120))
    _finish(list(Run.objects.all()[: WAITING + 1]))


def _finish(newest: list[Run]) -> None:
    """The newest run gets a transcript, and those before it an open question each."""
    for number, text in enumerate(texts(20)):
        reply = {"type": "ai", "data": {"content": text}}
        JournalEntry.objects.create(
            run=newest[0], handle="coordinator", key=str(number), kind="reply", data=reply
        )
    for run in newest[1:]:
        Run.objects.filter(pk=run.pk).update(status=Run.Status.WAITING, finished_at=None)
        wait = Wait.objects.create(run=run, handle="coordinator", key="ask", on=["human"])
        run.messages.filter(number=2).update(wait=wait, recipients=["human"])
    # Calls were added to days that had been summed.
    DailyTotal.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
