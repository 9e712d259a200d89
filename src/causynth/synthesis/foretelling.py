"""Fitting a date to its parts, where those were drawn before it.

A weekday that is a cause is drawn before the outcome, and its date after. To compute the weekday
from that date would part it from all that it caused, so the date moves instead.
"""

from collections.abc import Collection

import numpy as np

from causynth.data.calendar import CalendarPart, TimeUnit
from causynth.data.relations import DatePart, Elapsed
from causynth.logic.holes import DAY_HOURS, WEEK_DAYS
from causynth.records import Array, Name
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.rows import Rows

TRIES = 200
"""One month in twelve is then missed for next to no row."""
FIRST_REACH = 3
TRIES_PER_REACH = 8
"""A move is of at most so many steps, and after so many failures of twice as many."""
STEPS_IN_DAYS: dict[CalendarPart | TimeUnit, float] = {
    "hour": 1 / DAY_HOURS,
    "day_of_week": 1,
    "midnights": 1,
    "whole days": 1,
}
"""For the others a step is a week, since a date may keep to some weekdays."""


def fit_to_foretold(
    rows: Rows, step: Step, plan: Plan, fixed: Collection[Name], rng: np.random.Generator
) -> None:
    """Move the dates that this step has just drawn. The shortest moves come first."""
    for date in (name for name in step.columns if name not in fixed):
        foretold = sorted(_foretold(date, rows, plan), key=_step_in_days)
        for count, relation in enumerate(foretold, start=1):
            _move(rows, date, foretold[:count], _step_in_days(relation), rng)


def _foretold(date: Name, rows: Rows, plan: Plan) -> list[DatePart | Elapsed]:
    """Those of which this date is the last column to be drawn."""
    relations = [each for each in rows.schema.relations if isinstance(each, DatePart | Elapsed)]
    relations = [each for each in relations if date in each.sources]
    if not relations:
        return []
    later = plan.order[plan.order.index(date) + 1 :]
    sources = rows.schema.sources
    return [
        each
        for each in relations
        if not any(node in later for name in (each.column, *each.sources) for node in sources[name])
    ]


def _step_in_days(relation: DatePart | Elapsed) -> float:
    part = relation.part if isinstance(relation, DatePart) else relation.unit
    return STEPS_IN_DAYS.get(part, WEEK_DAYS)


def _move(
    rows: Rows,
    date: Name,
    relations: list[DatePart | Elapsed],
    step: float,
    rng: np.random.Generator,
) -> None:
    span = rows.schema.named[date].span
    assert span is not None
    known = rows.columns({name for each in relations for name in (each.column, *each.sources)})

    def miss(places: Array, dates: Array) -> Array:
        values = {name: cells[places] for name, cells in known.items()} | {date: dates}
        gaps = [each.compute(values) - values[each.column] for each in relations]
        return np.any(np.abs(gaps) > 0, axis=0)

    pending = np.flatnonzero(miss(np.arange(rows.count), known[date]))
    for attempt in range(TRIES):
        if not len(pending):
            return
        reach = min(FIRST_REACH * 2 ** (attempt // TRIES_PER_REACH), (span.high - span.low) / step)
        steps = rng.integers(-int(reach), int(reach), len(pending), endpoint=True)
        moved = known[date][pending] + step * steps
        fits = (moved >= span.low) & (moved <= span.high) & ~miss(pending, moved)
        rows.put(date, moved[fits], pending[fits])
        pending = pending[~fits]
