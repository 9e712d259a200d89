"""Rules that compare numbers in the rows of one state: a level, a spike or a gap."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from causynth.arrays import count_true, stack
from causynth.data.columns import Column
from causynth.data.rules import IfThen, Rule, Within
from causynth.logic.comparisons import are_comparable
from causynth.logic.edges import lower_edge, roundest_between
from causynth.logic.evidence import Evidence, expected_meetings, most_slips
from causynth.logic.levels import in_state
from causynth.records import Array, Name

MAX_CONDITIONS = 300
"""The commonest states that are tried as conditions. Each costs a column of a matrix."""
MAX_ROUNDING_SHARE = 0.05
"""Of a step. A bound is rounded outwards by up to so much, to be nobody's own value."""


def _conditions(real: Evidence) -> list[tuple[Name, int, Array]]:
    """Each one's column, its state, and which rows have that."""
    conditions = [
        (name, int(state), states == state)
        for name, states in real.states.items()
        for state in np.flatnonzero(np.bincount(states) >= real.min_people)
    ]
    return sorted(conditions, key=lambda each: -count_true(each[2]))[:MAX_CONDITIONS]


def states_at_bounds(rules: Iterable[Rule], real: Evidence) -> Iterator[IfThen]:
    """Where a state holds a sum at its bound, as the living are followed up to a closing date."""
    conditions = _conditions(real)
    for bound in rules:
        if not isinstance(bound, Within):
            continue
        if (bound.weights, bound.low) == ((-1, 1), 0):  # `orders_within_states` has plain orders.
            continue
        then = _at_the_bound(bound, real)
        is_on, is_off = then.holds(real.values), then.broken(real.values)
        if not (real.are_many(is_on) and real.are_many(is_off)):
            continue
        rows = count_true(is_on | is_off)
        for name, state, has_state in conditions:
            size = count_true(has_state & (is_on | is_off))
            exceptions = count_true(has_state & is_off)
            if name in bound.columns or exceptions > most_slips(size):
                continue
            if real.is_clear(exceptions, expected_meetings(size, count_true(is_off), rows)):
                yield IfThen(when=[in_state(real.columns[name], state)], then=then)


def _at_the_bound(bound: Within, real: Evidence) -> Within:
    """That a sum is at its bound, but for the rounding of terms that are in different units."""
    terms = list(zip(bound.columns, bound.weights, strict=True))
    steps = [abs(weight) * real.columns[name].step for name, weight in terms]
    if max(bound.weights) > 0 or min(steps) == max(steps):
        return bound.model_copy(update={"high": bound.low})
    totals = np.sum([weight * real.values[name] for name, weight in terms], axis=0)
    nearest = totals[totals >= bound.low].min()
    furthest = nearest + sum(steps)
    high = roundest_between(furthest, furthest + MAX_ROUNDING_SHARE * max(steps))
    return bound.model_copy(update={"low": -np.inf, "high": high})


def orders_within_states(
    pairs: Sequence[tuple[Column, Column]], real: Evidence
) -> Iterator[IfThen]:
    """Where a state makes two numbers equal, or puts them in an order."""
    conditions = _conditions(real)
    members = stack([has_state for *_, has_state in conditions], real.rows).astype(np.float32)
    for first, second in pairs:
        if not (first.span and second.span and are_comparable(first, second)):
            continue
        margins = real.values[second.name] - real.values[first.name]
        # Two counts that are both 0 are equal, but that is a matter of their states.
        is_spike = np.isin(real.values[first.name], np.union1d(first.points, second.points))
        margins[is_spike & (margins == 0)] = np.nan
        signs = np.array([margins < 0, margins == 0, margins > 0], dtype=np.float32)
        if np.count_nonzero(signs.sum(axis=1)) < 2:
            continue
        for place, ends in _clear_orders(signs @ members, signs.sum(axis=1), real):
            name, state, has_state = conditions[place]
            if name in (first.name, second.name):
                continue
            then = Within.ordering(first.name, second.name, **ends)
            step = min(first.step, second.step)
            rows = np.flatnonzero(has_state & ~np.isnan(margins))
            inward = margins[rows] if "low" in ends else -margins[rows]
            # Two groups that merely lie far apart are in an order too, but have no edge at 0.
            edge = lower_edge(inward, rows, step, real)
            rule = IfThen(when=[in_state(real.columns[name], state)], then=then)
            is_kept = count_true(rule.broken(real.values)) <= most_slips(len(rows))
            is_needed = real.are_many(then.broken(real.values))
            if edge is not None and 0 <= edge <= step and is_kept and is_needed:
                yield rule


_ORDERS: list[tuple[list[int], dict[str, float | bool]]] = [
    ([0, 2], {"low": 0, "high": 0}),
    ([0, 1], {"low": 0, "strict": True}),
    ([1, 2], {"high": 0, "strict": True}),
    ([0], {"low": 0}),
    ([2], {"high": 0}),
]
"""The signs of a difference that each order rules out, the strongest orders first."""


def _clear_orders(
    counts: Array, totals: Array, real: Evidence
) -> Iterator[tuple[int, dict[str, float | bool]]]:
    """For each condition, the strongest order that it clearly imposes. Counts are signs × these."""
    sizes = counts.sum(axis=0).astype(int)
    rows = int(totals.sum())
    is_open = np.ones(len(sizes), dtype=bool)
    for ruled_out, ends in _ORDERS:
        if ends.get("strict") and not totals[1]:  # Then the plain order says as much.
            continue
        exceptions = counts[ruled_out].sum(axis=0)
        expected = expected_meetings(sizes, int(totals[ruled_out].sum()), rows)
        is_found = is_open & real.is_clear(exceptions, expected) & (exceptions <= most_slips(rows))
        is_open &= ~is_found
        for place in np.flatnonzero(is_found):
            yield int(place), ends
