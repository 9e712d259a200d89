"""Rules that compare numbers: orders, margins and parts of a whole."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.rules import Within
from causynth.logic.edges import lower_edge
from causynth.logic.evidence import (
    Evidence,
    expected_reversals,
    most_slips,
)
from causynth.records import Array, Name

SCALE_LEVELS = range(4, 21)
"""Fewer levels are all seen to meet or not. More, in a category, are codes without an order."""
MAX_PARTS = 8
"""Of one whole, the largest. The sums to try grow with their square."""
MAX_PAIRED_DATES = 8
"""The first so many. Each pair is tried with every number."""
NEGLIGIBLE_SPREADS = 0.1
"""In standard deviations. A smaller margin between two numbers is taken for none."""
MIN_ROWS_PER_NEAR_SLIP = 10
"""Just inside a bound, for each exception. A tail that merely thins out has about one."""


def is_scale(column: Column) -> bool:
    """A number, a date, or levels that have an order."""
    return column.is_numeric and (column.span is not None or len(column.points) in SCALE_LEVELS)


def are_comparable(first: Column, second: Column) -> bool:
    """Both are dates, or both are other numbers or scales."""
    return is_scale(first) and is_scale(second) and first.dtype.is_time == second.dtype.is_time


def bounds_between(first: Column, second: Column, real: Evidence) -> Iterator[Within]:
    """Of the difference of two numbers, of their sum, and of their ratio."""
    if not are_comparable(first, second):
        return
    for smaller, larger in ((first, second), (second, first)):
        rule = bound_of_sum({smaller.name: -1, larger.name: 1}, real)
        if rule is None and first.dtype.is_time:
            rule = _order_of_dates(smaller.name, larger.name, real)
        if rule is not None:
            yield rule
    if not first.dtype.is_time and (rule := bound_of_sum({first.name: -1, second.name: -1}, real)):
        yield rule
    if first.span and second.span and not first.dtype.is_time:
        # A multiple that is round one way is not the other way.
        yield from _bounds_in_proportion(first, second, real)
        yield from _bounds_in_proportion(second, first, real)


def _order_of_dates(earlier: Name, later: Name, real: Evidence) -> Within | None:
    """An order that no row breaks, however seldom chance would.

    If it is a coincidence, keeping it moves just those few rows. If it is none, each is impossible.
    """
    has_both = ~np.isnan(real.values[earlier] + real.values[later])
    if not real.are_many(has_both):
        return None
    first, second = (real.values[name][has_both] for name in (earlier, later))
    if (first > second).any() or not expected_reversals(first, second):
        return None
    return Within.ordering(earlier, later, low=0)


def _bounds_in_proportion(base: Column, amount: Column, real: Evidence) -> Iterator[Within]:
    """The amount is at least, or at most, a multiple of the base, but for its rounding."""
    rows = np.flatnonzero(~np.isnan(real.values[base.name] + real.values[amount.name]))
    if len(rows) <= 2 * most_slips(len(rows)):
        return
    bases = real.values[base.name][rows]
    amounts = real.values[amount.name][rows]
    if bases.min() <= 0 or amounts.min() < 0:
        return
    rounding = amount.step / 2
    for sign in (1, -1):
        edge = lower_edge((sign * amounts + rounding) / bases, rows, 0, real)
        if edge is None or sign * edge <= 0:
            continue
        rule = Within(columns=(base.name, amount.name), weights=(-edge, sign), low=-rounding)
        expected = expected_reversals(edge * bases - rounding, sign * amounts)
        if real.is_clear(count_true(rule.broken(real.values)), expected, is_abrupt=True):
            yield rule


def days_within_dates(real: Evidence) -> Iterator[Within]:
    """A count of days, such as a visit's, that is at most the time between two dates."""
    numbers = [column for column in real.columns.values() if column.span]
    dates = [column.name for column in numbers if column.dtype.is_time][:MAX_PAIRED_DATES]
    counts = [column.name for column in numbers if not column.dtype.is_time]
    for start, end in permutations(dates, 2):
        between = real.values[end] - real.values[start]
        if count_true(between < 0) > most_slips(real.rows):
            continue
        for name in counts:
            if count_true(real.values[name] > between + 1) > most_slips(real.rows):
                continue
            rule = bound_of_sum({start: -1, end: 1, name: -1}, real, needs_edge=True)
            if rule is not None and rule.low in (0, -1):  # The first day is day 0, or day 1.
                yield rule


def parts_within(whole: Name, parts: Sequence[Name], real: Evidence) -> Iterator[Within]:
    """Of numbers that are each at most the whole, sets whose sum is too."""
    amounts = [name for name in parts if not (real.values[name] < 0).any()]
    amounts.sort(key=lambda name: -np.nanmean(real.values[name]))
    del amounts[MAX_PARTS:]
    while len(amounts) > 1:
        weights = {amounts.pop(0): -1, whole: 1}
        found = None
        for name in amounts:
            rule = bound_of_sum({name: -1} | weights, real, needs_edge=True)
            if rule is not None and rule.low >= 0:
                weights = {name: -1} | weights
                found = rule
        if found is not None:
            yield found
            amounts = [name for name in amounts if name not in weights]


def bound_of_sum(
    weights: Mapping[Name, float], real: Evidence, needs_edge: bool = False
) -> Within | None:
    """The least value of a sum of columns. Chance is what shuffling the last would give."""
    *others, last = (weight * real.values[name] for name, weight in weights.items())
    rest = np.sum(others, axis=0)
    rows = np.flatnonzero(~np.isnan(rest + last))
    rest = rest[rows]
    last = last[rows]
    total = rest + last
    slips = most_slips(len(rows))
    if len(rows) <= 2 * slips:
        return None
    inner = np.partition(total, slips)[slips]
    if not real.is_clear(0, expected_reversals(inner - rest, last)):
        return None

    step = min(abs(weight) * real.columns[name].step for name, weight in weights.items())
    edge = lower_edge(total, rows, step, real)
    lows = [] if edge is None else [edge]
    if _are_slips(total) and (lows or not needs_edge):
        is_zero = edge is not None and _is_zero_but_for_luck(edge, total, real)
        lows = [0.0] if is_zero else [*lows, 0.0]
    if lows[:1] == [0] and len(weights) == 2 and _begins_a_step_later(total, step, real):
        lows.insert(0, step)
    for low in lows:
        rule = Within(columns=tuple(weights), weights=tuple(weights.values()), low=low)
        exceptions = count_true(rule.broken(real.values))
        expected = expected_reversals(low - rest, last)
        if real.is_clear(exceptions, expected, is_abrupt=edge is not None):
            return rule
    return None


def _begins_a_step_later(margins: Array, step: float, real: Evidence) -> bool:
    """Whether two numbers are never equal, as an entry into a study and its exit, slips aside.

    If that is luck, keeping it moves a few rows by one step. If it is not, each is impossible.
    """
    steps = (margins / (step or np.inf)).round()
    equal = count_true(steps == 0)
    return not equal or bool(real.is_clear(equal, expected=count_true(steps == 1)))


def _is_zero_but_for_luck(edge: float, margins: Array, real: Evidence) -> bool:
    """Whether it lies next to 0, and the stretch between them may be empty by chance."""
    if abs(edge) >= NEGLIGIBLE_SPREADS * margins.std():
        return False
    before_edge = count_true((margins >= 0) & (margins < edge))
    after_edge = count_true((margins >= edge) & (margins < 2 * edge))
    return not real.is_clear(before_edge, expected=after_edge)


def _are_slips(margins: Array) -> bool:
    """Whether those under 0 are few, and are not just the end of the others' tail."""
    exceptions = margins[margins < 0]
    if not len(exceptions):
        return True
    if len(exceptions) > most_slips(len(margins)):
        return False
    just_inside = count_true((margins >= 0) & (margins <= -np.median(exceptions)))
    return just_inside >= MIN_ROWS_PER_NEAR_SLIP * len(exceptions)
