"""Rules that rest on a column's state: a level, a spike, a gap, or "some other number"."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.rules import Among, RangeByLevel
from causynth.logic.edges import lower_edge, roundest_between
from causynth.logic.evidence import Evidence, expected_meetings, most_slips
from causynth.records import Array

MIN_ROWS_OF_A_RULED_OUT_STATE = 20
"""Where a state meets only a few others, the rest are ruled out together. A rarer one might be
absent by chance, and the rule would then tell something of each of its people."""


def in_state(column: Column, state: int) -> Among:
    levels, places = _levels_and_places(column)
    return Among(columns=(column.name,), levels=[levels], combinations=places[[state], None])


def states_that_never_meet(first: Column, second: Column, real: Evidence) -> Iterator[Among]:
    if first.name not in real.states or second.name not in real.states:
        return
    shape = (first.n_states, second.n_states)
    cells = real.states[first.name].astype(int) * shape[1] + real.states[second.name]
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    expected = expected_meetings(counts.sum(axis=1)[:, None], counts.sum(axis=0), real.rows)
    is_sparse = counts < real.min_people
    never = is_sparse & real.is_clear(counts, expected)
    never |= _outside_closed_lists(counts, is_sparse, real)
    never |= _outside_closed_lists(counts.T, is_sparse.T, real).T
    never |= _repeats(first, second, counts, real)
    if not never.any():
        return
    first_levels, first_places = _levels_and_places(first)
    second_levels, second_places = _levels_and_places(second)
    first_states, second_states = np.nonzero(never)
    yield Among(
        columns=(first.name, second.name),
        levels=[first_levels, second_levels],
        combinations=np.column_stack([first_places[first_states], second_places[second_states]]),
        negated=True,
    )


def _repeats(first: Column, second: Column, counts: Array, real: Evidence) -> Array:
    """The cells of one label in both columns, if a row never has that, as with two diagnoses."""
    is_repeat = np.zeros(counts.shape, dtype=bool)
    if not (first.labels and second.labels):
        return is_repeat
    rows = np.flatnonzero(np.isin(first.labels, second.labels))
    rows = np.setdiff1d(rows, first.pooled_states)
    columns = pd.Index(second.labels).get_indexer(first.labels)[rows]
    # Both may be "unknown", though no place is its own destination.
    is_sparse = counts[rows, columns] < real.min_people
    rows, columns = rows[is_sparse], columns[is_sparse]
    is_repeat[rows, columns] = True
    # Chance is judged among the rows that have both, since the gaps of such columns go together.
    filled = counts[: len(first.labels), : len(second.labels)]
    expected = filled.sum(axis=1)[rows] @ filled.sum(axis=0)[columns] / max(filled.sum(), 1)
    return is_repeat & real.is_clear(counts[is_repeat].sum(), expected)


def _outside_closed_lists(counts: Array, is_sparse: Array, real: Evidence) -> Array:
    """The cells that are ruled out, if each row's state has well-filled cells and no others."""
    totals = counts.sum(axis=0)
    exceptions = (counts * is_sparse).sum(axis=1)
    expected = expected_meetings(counts.sum(axis=1), is_sparse @ totals, real.rows)
    is_closed = real.is_clear(exceptions, expected) & (exceptions < real.min_people)
    is_common = totals * real.people_per_row >= MIN_ROWS_OF_A_RULED_OUT_STATE
    return is_closed[:, None] & (counts == 0) & is_common


def ranges_within_states(
    grouping: Column, number: Column, real: Evidence
) -> Iterator[RangeByLevel]:
    """Where a state holds a number to a part of its range, or to one value."""
    if grouping.name not in real.states or number.span is None:
        return
    present = np.flatnonzero(~np.isnan(real.values[number.name]))
    values = real.values[number.name][present]
    states = real.states[grouping.name][present]
    order = np.lexsort((values, states))
    groups = np.split(order, np.cumsum(np.bincount(states))[:-1])
    ranked = np.sort(values)
    step = number.span.step
    levels, places = _levels_and_places(grouping)
    lows = np.full(len(levels) + 1, -np.inf)
    highs = -lows
    for place, group in zip(places, groups, strict=False):
        if len(group) < 2 * real.min_people:
            continue
        low = _edge_within(values[group], present[group], ranked, step, real)
        high = -_edge_within(-values[group][::-1], present[group][::-1], -ranked[::-1], step, real)
        # A detailed value may be one record's, however many rows it is on.
        if low < high or np.isclose(low, [*number.points, *number.span.shared]).any():
            lows[place] = low
            highs[place] = high
    if np.isfinite([lows, highs]).any():
        names = (grouping.name, number.name)
        yield RangeByLevel(columns=names, levels=levels, lows=lows, highs=highs)


def states_parted_at_a_cut(
    grouping: Column, number: Column, real: Evidence
) -> Iterator[RangeByLevel]:
    """Where a state has all the rows on one side of a cut, and no others.

    So a week's cell is empty just if follow-up ended before it. Each side bears out the other's
    bound, so rows need not be dense up to the cut.
    """
    if grouping.name not in real.states or number.span is None:
        return
    present = np.flatnonzero(~np.isnan(real.values[number.name]))
    if not len(present):
        return
    values = real.values[number.name][present]
    states = real.states[grouping.name][present]
    levels, places = _levels_and_places(grouping)
    lowest, highest = states[[values.argmin(), values.argmax()]]
    # Of two states, the cut above the lowest is that below the highest.
    ends = [(lowest, True), (highest, False)][: grouping.n_states - 1]
    for state, is_below in ends:
        is_low = (states == state) == is_below
        if not (real.are_many(present[is_low]) and real.are_many(present[~is_low])):
            continue
        below, above = values[is_low].max(), values[~is_low].min()
        expected = expected_meetings(count_true(is_low), count_true(~is_low), len(values))
        if below >= above or not real.is_clear(0, expected):
            continue
        cut = roundest_between(below, above)
        has_low_values = (np.arange(len(levels) + 1) == places[state]) == is_below
        yield RangeByLevel(
            columns=(grouping.name, number.name),
            levels=levels,
            lows=np.where(has_low_values, -np.inf, cut),
            highs=np.where(has_low_values, cut, np.inf),
        )


def _edge_within(group: Array, rows: Array, whole: Array, step: float, real: Evidence) -> float:
    """The group's lower edge, if many of the whole lie past it, or else −∞. Both are sorted."""

    def is_clear(edge: float, exceptions: int) -> bool:
        below = int(np.searchsorted(whole, edge))
        expected = expected_meetings(len(group), below, len(whole))
        return below >= real.min_people and bool(real.is_clear(exceptions, expected))

    if not is_clear(group[most_slips(len(group))], exceptions=0):
        return -np.inf
    edge = lower_edge(group, rows, step, real)
    if edge is None or not is_clear(edge, int(np.searchsorted(group, edge))):
        return -np.inf
    # A threshold's own value belongs to one side only.
    is_of_others = np.isclose(whole, edge).any() and not np.isclose(group, edge).any()
    return float(f"{edge + step:.12g}") if is_of_others else edge


def _levels_and_places(column: Column) -> tuple[Array, Array]:
    """The values that a rule tells apart, and each state's place among them."""
    levels = np.append(column.points, np.nan)
    places = list(range(len(column.points)))
    if column.span is not None:
        places.append(len(levels))
    return levels, np.array([*places, len(levels) - 1])
