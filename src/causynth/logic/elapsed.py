"""Finding the columns that count the whole years, months, weeks or days between two dates."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from causynth.arrays import count_true
from causynth.data.calendar import TIME_UNITS, YEAR_DAYS, TimeUnit
from causynth.data.columns import Column
from causynth.data.relations import Elapsed, Relation, Values
from causynth.logic.evidence import most_slips
from causynth.logic.formulas import closes_circle
from causynth.logic.holes import clock_zone
from causynth.logic.lines import MIN_SCREENED_LIKENESS, likeness, screened_rows
from causynth.records import Array, Name

MIN_COUNTS = 5
MIN_ROWS = 30
"""So many rows with so many different counts agree with two dates only if they come from them."""
MAX_DATES = 30
"""Their pairs are screened all at once."""
YEARS: tuple[TimeUnit, ...] = ("completed years", "whole years of 365.25 days")
"""An age may be taken on one fixed day."""
SOUGHT_DAYS = np.arange(-3, 31)
"""That day is sought around the last birthday that the ages imply."""


def find_elapsed(
    columns: Sequence[Column], values: Values, known: Sequence[Relation]
) -> list[Elapsed]:
    """The columns keep their mechanisms, so that others can still depend on an age."""
    dates = [column for column in columns if column.span and column.dtype.is_time][:MAX_DATES]
    taken = {relation.column for relation in known}
    targets = [
        column.name
        for column in columns
        if column.name in values and column.name not in taken and _is_count(column, values)
    ]
    if not (dates and targets):
        return []
    rows = screened_rows(len(values[targets[0]]))
    spans = [[date] for date in dates] + [list(pair) for pair in permutations(dates, 2)]
    lengths = np.array([_days(span, values)[rows] for span in spans])
    scores = likeness(lengths, np.array([values[name][rows] for name in targets]))

    found: list[Elapsed] = []
    for name, of_target in zip(targets, scores.T, strict=True):
        likely = [spans[place] for place in np.flatnonzero(of_target > MIN_SCREENED_LIKENESS)]
        tried = [relation for span in likely for relation in _candidates(name, span, values)]
        misses = [_share_of_allowed_slips(relation, values) for relation in tried]
        if min(misses, default=np.inf) > 1:
            continue
        best = tried[int(np.argmin(misses))]
        if not closes_circle(best, [*known, *found]):
            found.append(best)
    return found


def _is_count(column: Column, values: Values) -> bool:
    distinct = np.unique(values[column.name][~np.isnan(values[column.name])])
    is_whole = column.dtype.family == "number" and not (distinct % 1).any()
    return is_whole and len(distinct) >= MIN_COUNTS


def _days(span: list[Column], values: Values) -> Array:
    end = values[span[1].name] if len(span) > 1 else 0
    return end - values[span[0].name]


def _candidates(name: Name, span: list[Column], values: Values) -> Iterator[Elapsed]:
    sources = [date.name for date in span]
    fields = {"column": name, "sources": sources, "total": False, "zone": clock_zone(span[0])}
    if len(span) > 1:
        yield from (Elapsed(unit=unit, **fields) for unit in TIME_UNITS)
        return
    birthdays = values[sources[0]] + values[name] * YEAR_DAYS
    birthdays = np.sort(birthdays[~np.isnan(birthdays)])
    if len(birthdays) < MIN_ROWS:
        return
    last = birthdays[-1 - most_slips(len(birthdays))]
    if last - np.median(birthdays) < YEAR_DAYS:
        for until in np.floor(last) + SOUGHT_DAYS:
            yield from (Elapsed(unit=unit, until=until, **fields) for unit in YEARS)


def _share_of_allowed_slips(relation: Elapsed, values: Values) -> float:
    errors = relation.compute(values) - values[relation.column]
    errors = errors[~np.isnan(errors)]
    if len(errors) < MIN_ROWS:
        return np.inf
    return count_true(errors != 0) / most_slips(len(errors))
