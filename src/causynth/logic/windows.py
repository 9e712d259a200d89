"""Flags for a second date within so long of a first, as for a death within 30 days.

They are rules, and not formulas, so the flag keeps its own mechanism and may be a treatment.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.rules import IfThen, Within
from causynth.logic.edges import roundest_between
from causynth.logic.evidence import Evidence, expected_meetings, most_slips
from causynth.logic.levels import in_state
from causynth.records import Array

MAX_FLAG_STATES = 3
"""Yes, no and unknown."""


def windows(pairs: Sequence[tuple[Column, Column]], real: Evidence) -> Iterator[IfThen]:
    """Where a state has the shortest times between two dates, or the longest, and no others."""
    columns = real.columns.values()
    flags = [each for each in columns if each.span is None and each.n_states <= MAX_FLAG_STATES]
    for first, second in pairs:
        if not all(each.span and each.dtype.is_time for each in (first, second)):
            continue
        between = real.values[second.name] - real.values[first.name]
        rows = np.argsort(between)[: count_true(~np.isnan(between))]  # Gaps come last.
        for flag in flags:
            states = real.states[flag.name][rows]
            for state in np.unique(states):
                if end := _end_of(states == state, between[rows], rows, real):
                    then = Within.ordering(first.name, second.name, **end)
                    yield IfThen(when=[in_state(flag, state)], then=then)


def _end_of(has_state: Array, times: Array, rows: Array, real: Evidence) -> dict[str, float]:
    """The cut that parts the state's rows from the others, if one does. The times are rising."""
    size = count_true(has_state)
    others = len(rows) - size
    if not (real.are_many(rows[has_state]) and real.are_many(rows[~has_state])):
        return {}
    rises = np.flatnonzero(np.diff(times))
    if not len(rises):
        return {}
    for end, is_low in (("high", has_state), ("low", ~has_state)):
        # For a cut after each of those rows, how many would be on its wrong side.
        lows_before = np.cumsum(is_low)[rises]
        misplaced = (rises + 1 - lows_before) + (count_true(is_low) - lows_before)
        last, exceptions = rises[misplaced.argmin()], misplaced.min()
        below, above = times[last], times[last + 1]
        is_plain_order = below <= 0 <= above
        if exceptions > most_slips(len(rows)) or is_plain_order:
            continue
        if real.is_clear(exceptions, expected_meetings(size, others, len(rows))):
            return {end: roundest_between(below, above)}
    return {}
