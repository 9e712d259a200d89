"""Follow-up that ends on one date: an entry and the time since then add up to at most that."""

from collections.abc import Iterator

import numpy as np

from causynth.data.calendar import YEAR_DAYS
from causynth.data.columns import Column
from causynth.data.rules import Within
from causynth.logic.comparisons import bound_of_sum, is_scale
from causynth.logic.evidence import Evidence, most_slips
from causynth.records import Name

DAYS_PER_UNIT = (1, 7, YEAR_DAYS / 12, YEAR_DAYS)
UNITS_PER_YEAR = (12, YEAR_DAYS / 7, YEAR_DAYS)
"""Follow-up is counted in days, weeks, months or years. Years beside a year are a plain sum."""
NEAREST_SHARE = 0.05
MIN_NEAREST_ROWS = 20
"""Of the rows. So many of those nearest to a bound show whether they lie along it."""
MAX_SCATTER = 0.25
"""Of those rows across the bound, as a share of their spread along it. A line that only touches
a round cloud has about twice that."""


def closing_dates(entry: Column, follow_up: Column, real: Evidence) -> Iterator[Within]:
    """The entry is a date or a year. Nothing says what the units are, so each is tried."""
    if follow_up.span is None or follow_up.dtype.is_time:
        return
    for of_entry, of_follow_up in _in_one_unit(entry):
        weights = {entry.name: -of_entry, follow_up.name: -of_follow_up}
        if _lie_along_the_bound(weights, real):
            rule = bound_of_sum(weights, real, needs_edge=True)
            if rule is not None:
                yield rule


def _in_one_unit(entry: Column) -> list[tuple[float, float]]:
    """The factors of the entry and of the follow-up that may bring them to one."""
    if entry.dtype.is_time:
        return [(1, days) for days in DAYS_PER_UNIT] if entry.span else []
    return [(units, 1) for units in UNITS_PER_YEAR] if is_scale(entry) and entry.step == 1 else []


def _lie_along_the_bound(weights: dict[Name, float], real: Evidence) -> bool:
    """In the wrong unit, the bound meets the rows at a corner."""
    terms = np.array([weight * real.values[name] for name, weight in weights.items()])
    terms = terms[:, ~np.isnan(terms).any(axis=0)]
    totals = terms.sum(axis=0)
    count = max(int(NEAREST_SHARE * len(totals)), MIN_NEAREST_ROWS)
    slips = most_slips(len(totals))
    if len(totals) <= slips + count:
        return False
    nearest = np.argpartition(totals, [slips, slips + count])[slips : slips + count]
    return bool(totals[nearest].std() < MAX_SCATTER * terms[:, nearest].std(axis=1).min())
