"""Makes the days of a schedule from the facts about days."""

import re
from datetime import date, timedelta
from typing import Any

from core.lib.errors import Refused
from core.schedules.days import WEEK, WORKDAYS, Days, Nth
from core.schedules.language import dates, describing
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import Fact, Months, On, Period, Places, Setting, Weekdays, only, quoted
from core.schedules.language.patterns import DATE

QUARTERS = (1, 4, 7, 10)


def days_of(facts: list[Fact], setting: Setting, *, yearly: bool, exception: bool = False) -> list[Days]:
    """Facts of one kind add up, and those of different kinds narrow each other.

    An interval's anchor is only a placeholder. With `yearly`, a date that has no year comes round.
    """
    period, ons = _period(facts), only(On, facts)
    named = only(Weekdays, facts)
    weekdays = {day for fact in named for day in fact.days} or (WORKDAYS if named else ())
    fields: dict[str, Any] = {
        "weekdays": tuple(sorted(weekdays)) if len(weekdays) < 7 else (),
        "nth": tuple(dict.fromkeys(nth for fact in only(Places, facts) for nth in fact.nth)),
        "months": tuple(sorted({month for fact in only(Months, facts) for month in fact.months})),
    }
    _check(facts, period, fields)
    if period and period.every > 1:
        if exception:
            raise NotUnderstood(f"{quoted([period])} cannot be an exception.")
        fields |= {"every": period.every, "unit": period.unit, "anchor": setting.today}
    on_a_date = any(re.fullmatch(DATE, on.first) and not on.last for on in ons)
    if period and on_a_date and period.unit in ("week", "month") and len(ons) == 1:
        raise NotUnderstood(f"{quoted([period, *ons])} do not go together. For a start, write “starting”.")
    if period and not on_a_date and not exception and not (period.unit == "year" and ons):
        fields |= _assumed(period, fields, bool(named), setting)
    if period and period.unit in ("quarter", "year") and fields["nth"] and not fields["months"]:
        if period.unit == "quarter" and all(one.among == WEEK and 0 < one.n <= 31 for one in fields["nth"]):
            fields["months"] = QUARTERS
        else:
            fields["within"] = period.unit
    _check_places(fields)
    return [Days(**fields | _on(on, setting, yearly)) for on in ons] or [Days(**fields)]


def _period(facts: list[Fact]) -> Period | None:
    """The one that matters: "every day, every other week" is about weeks."""
    periods = only(Period, facts)
    telling = [one for one in periods if (one.unit, one.every) != ("day", 1)]
    if len(telling) > 1:
        telling = [
            one for one in telling if not (one.every == 1 and (one.of or one.unit == "week"))
        ] or telling
    if len({(one.unit, one.every) for one in telling}) > 1:
        raise NotUnderstood(f"{quoted(telling)} do not go together.")
    if telling and any((one.unit, one.every, one.of) == ("day", 1, False) for one in periods):
        return Period(telling[0].unit, telling[0].every, of=True, words=telling[0].words)
    return next(iter(telling or periods), None)


def _check(facts: list[Fact], period: Period | None, fields: dict[str, Any]) -> None:
    nth: tuple[Nth, ...] = fields["nth"]
    if period and period.words == "biweekly" and len(fields["weekdays"]) != 1:
        raise Refused(
            "“biweekly” is ambiguous. Write it like “every other Monday” or “every Monday and Thursday”."
        )
    if nth and period and (period.unit == "week" or (period.unit == "day" and period.of)):
        raise NotUnderstood(f"{quoted([period, *only(Places, facts)])} do not go together.")
    if len(nth) != 1 or period or fields["months"] or only(On, facts):
        return
    words = only(Places, facts)[0].words
    if 1 < nth[0].n < 5 and nth[0].among != WEEK and not words.startswith("the"):
        raise Refused(
            f"“{words}” is ambiguous. Write “the {words} of the month”, or “every {nth[0].n} weeks on …”."
        )


def _check_places(fields: dict[str, Any]) -> None:
    for one in fields["nth"]:
        most = 31 if one.among == WEEK else 4 * len(one.among) + min(3, len(one.among))
        if "within" not in fields and abs(one.n) > most:
            raise Refused(f"This never fires: no month has a {describing.places([one])}.")


def _assumed(period: Period, fields: dict[str, Any], has_weekdays: bool, setting: Setting) -> dict[str, Any]:
    """The day, where only "weekly" or "monthly" is said: that of the start, or else the first."""
    if period.unit == "day" or fields["nth"] or (period.of and not period.words.endswith(" quarter")):
        return {}
    if has_weekdays:
        if period.unit != "week" and period.every == 1 and not fields["months"]:
            raise Refused(
                f"{quoted([period])} does not say which week. Write “the first Monday”, or the like."
            )
        return {}
    start = setting.start and setting.start.astimezone(setting.zone).date()
    if period.unit == "week":
        found: dict[str, Any] = {"weekdays": (start.weekday() if start else 0,)}
    else:
        found = {"nth": (Nth(n=start.day if start else 1),)}
        if period.unit == "year" and not fields["months"]:
            found["months"] = (start.month if start else 1,)
        elif period.unit == "quarter" and start:
            found["months"] = tuple(range((start.month - 1) % 3 + 1, 13, 3))
    if not start:
        setting.notes.append(
            f"No day was given, so it is {'Monday' if period.unit == 'week' else 'the 1st'}."
        )
    return found


def _on(on: On, setting: Setting, yearly: bool) -> dict[str, Any]:
    ends = [on.first, on.last or on.first]
    if re.fullmatch(DATE, on.first):
        first, last = (dates.written(words, setting.today) for words in ends)
        if yearly and not first.year and not last.year and not re.search("day", on.first):
            if first == last:
                return {"nth": (Nth(n=first.day),), "months": (first.month,)}
            return {"season": (first[1:], last[1:])}
        if on.last:
            return {"dates": _stretch(on, setting, bool(first.year))}
    return {"dates": dates.span(on.first, setting)}


def _stretch(on: On, setting: Setting, has_year: bool) -> tuple[date, date]:
    """Without years, it is the one that is under way or comes next."""
    if has_year:
        first = dates.span(on.first, setting)[0]
        last = dates.span(on.last, setting, first)[1]
    else:
        last = dates.span(on.last, setting)[1]
        first = dates.span(on.first, setting, last - timedelta(days=364))[0]
    if last < first:
        raise Refused(f"{quoted([on])} ends before it starts.")
    return first, last
