"""Stretches of a number, or of the week, in which no real row lies."""

import numpy as np
import pandas as pd
from scipy.stats import chisquare

from causynth.data.calendar import on_the_clock
from causynth.data.columns import Column
from causynth.logic.chance import MAX_LOG_CHANCE
from causynth.records import Array

NEIGHBOURS = 5
MIN_WIDTH_RATIO = 2
"""A hole is this many times as wide as the stretches of so many values on both sides together.
Among values that are merely scattered, one spacing in 3¹⁰ is."""
MIN_HUMP_SHARE = 0.01
MIN_HUMP_PEOPLE = 15
MAX_HUMPS = 12
"""Each hump is a state, which needs people to be learned from, and time."""
MIN_HOLE_SHARE = 0.02
"""Of the range. A narrower hole does not part two humps."""
WEEK_DAYS = 7
DAY_HOURS = 24
HOURS_OF_A_SLOT = 6
"""Wide enough that a small table fills each."""
MIN_WEEKS = 3
"""In fewer, a pattern cannot be told from the course of the dates themselves."""
MIN_ROWS_PER_SLOT = 5
"""Expected, or the χ² test fails."""


def hole_places(ranked: Array) -> Array:
    """In sorted values, the place of the first after each hole."""
    values, first_places = np.unique(ranked, return_index=True)
    after = np.arange(NEIGHBOURS + 1, len(values) - NEIGHBOURS)
    widths = values[after] - values[after - 1]
    around = values[after + NEIGHBOURS] - values[after - 1 - NEIGHBOURS]
    return first_places[after[widths > MIN_WIDTH_RATIO * (around - widths)]]


def holes_between_humps(values: Array, people: Array) -> Array:
    """Holes × their two ends. The widest are taken first.

    Each end lies a little inside the hole, so that it does not show one person's value.
    """
    order = np.argsort(values)
    ranked = values[order]
    places = hole_places(ranked)
    widths = ranked[places] - ranked[places - 1]
    wide = np.count_nonzero(widths > MIN_HOLE_SHARE * np.ptp(ranked))
    if not wide:
        return np.empty((0, 2))
    least_people = max(MIN_HUMP_PEOPLE, MIN_HUMP_SHARE * len(np.unique(people)))
    cuts: list[int] = []
    for place in places[np.argsort(-widths)[:wide]]:
        humps = np.split(people[order], sorted([*cuts, place]))
        if len(humps) <= MAX_HUMPS and all(len(np.unique(each)) >= least_people for each in humps):
            cuts = sorted([*cuts, place])
    after = np.array(cuts, dtype=int)
    below = ranked[after - 1]
    above = ranked[after]
    starts = below + (below - ranked[after - 1 - NEIGHBOURS]) / 2
    ends = above - (ranked[after + NEIGHBOURS] - above) / 2
    return np.column_stack([starts, ends])


def clock_zone(column: Column) -> str | None:
    """None if the column's numbers are those of its clock already."""
    return None if column.dtype.local_dates else column.dtype.zone


def week_phases(days: Array) -> Array:
    """In days since a Thursday's midnight, to the millisecond."""
    return np.mod(days, WEEK_DAYS).round(9)


def follows_the_week(column: Column, days: Array, people: Array) -> bool:
    """Whether some weekdays, or some times of day, are clearly commoner than others.

    A moment that a person's rows repeat counts once.
    """
    step = column.span.step if column.span else WEEK_DAYS
    if not column.dtype.is_time or step > 1 or np.ptp(days) < MIN_WEEKS * WEEK_DAYS:
        return False
    # A few dates that many rows share are no pattern, and are drawn as they are.
    if len(np.unique(np.floor(days))) < MIN_WEEKS * WEEK_DAYS / 2:
        return False
    days = days[~pd.MultiIndex.from_arrays([days, people]).duplicated()]
    weekdays, hours = (slots.astype(int) for slots in week_slots(column, days))
    counts = [np.bincount(weekdays, minlength=WEEK_DAYS)]
    if step < 1:
        counts.append(np.bincount(hours // HOURS_OF_A_SLOT, minlength=24 // HOURS_OF_A_SLOT))
    tested = [each for each in counts if each.mean() >= MIN_ROWS_PER_SLOT]
    return any(chisquare(each).pvalue < np.exp(MAX_LOG_CHANCE) for each in tested)


def week_slots(column: Column, days: Array) -> tuple[Array, Array]:
    """Each moment's weekday and hour."""
    return slots_of(week_phases(on_the_clock(days, clock_zone(column))))


def slots_of(phases: Array) -> tuple[Array, Array]:
    hours = np.floor((DAY_HOURS * phases).round(6))
    weekdays, hours = np.divmod(hours, DAY_HOURS)
    return weekdays % WEEK_DAYS, hours
