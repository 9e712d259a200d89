"""Finding formulas that hold in many rows, but not in all.

A total may be corrected by hand now and then, and a fee may be one of several rates. Such a
column is not computed. Whether a row keeps the formula is drawn, as a state of the column.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np
from scipy.stats import poisson

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.evidence import Evidence
from causynth.logic.formula_screen import MIN_PEOPLE, MIN_SHARE, are_telling, screened_formulas
from causynth.logic.formulas import feeding
from causynth.logic.sums import rounding_slack
from causynth.records import Array, Name

MIN_PEAK = 3
"""No other error is a third as common as none. A close fit or heaped numbers have no such peak."""
NEIGHBOURS = 3
MAX_CHANCE = 1e-10
"""That no error is so common, given how common those of up to so many steps are. Among the 100,000
formulas that are tried, small whole numbers meet some by luck."""
MIN_DISTINCT_RESULTS = 5
"""Two heaps, or one group's own numbers, also meet a formula again and again."""
SCREENED_ROWS = 300
CHECKED_ROWS = 5_000
"""The first show any formula of that share, and the second settle it."""


def find_usual_formulas(
    real: Evidence, names: Collection[Name], may_give: Callable[[Arithmetic], bool]
) -> list[Arithmetic]:
    """The commonest first. No row's cell is given by two of them, and none follows from another."""
    columns = [column for column in real.columns.values() if column.name in names]
    columns = [column for column in columns if column.is_quantity and not column.dtype.is_time]
    if sum(column.span is not None for column in columns) < 2:
        return []
    real = real.take(slice(CHECKED_ROWS))
    screened = filter(may_give, screened_formulas(columns, real.take(slice(SCREENED_ROWS))))
    candidates = [_Candidate.of(formula, real) for formula in screened]
    candidates = [each for each in candidates if each.is_clear(each.is_telling, real)]
    place = {column.name: place for place, column in enumerate(columns)}

    def preference(candidate: _Candidate) -> tuple[int, ...]:
        """A result that often equals another column is better left free to do that."""
        formula = candidate.formula
        ties = _count_of_ties(formula.column, columns, real.values)
        is_total = bool((formula.weights > 0).all())
        held = count_true(candidate.holds)
        return held, -len(formula.sources), -ties, is_total, place[formula.column]

    found: list[_Candidate] = []
    for candidate in sorted(candidates, key=preference, reverse=True):
        is_open = candidate.is_telling.copy()
        for earlier in filter(candidate.overlaps, found):
            is_open &= ~earlier.holds
        feeds = feeding([each.formula for each in (*found, candidate)])
        if candidate.is_clear(is_open, real) and nx.is_directed_acyclic_graph(feeds):
            found.append(candidate)
    return [each.formula for each in found]


def telling_rows(formula: Arithmetic, values: Values) -> Array:
    """Those without a gap or a 0, and in which the result is not simply one of the sources."""
    results = values[formula.column]
    sources = np.array([values[name] for name in formula.sources])
    return are_telling(results, sources)


def rows_that_keep(formula: Arithmetic, values: Values, slack: float) -> Array:
    """`slack` is how widely the result's rounding errors range."""
    errors = values[formula.column] - formula.compute(values)
    return telling_rows(formula, values) & (np.abs(errors) <= slack / 2)


@dataclass(frozen=True)
class _Candidate:
    formula: Arithmetic
    is_telling: Array
    holds: Array
    slack: float

    @classmethod
    def of(cls, formula: Arithmetic, real: Evidence) -> Self:
        slack = rounding_slack(real.columns[formula.column], real.values[formula.column])
        holds = rows_that_keep(formula, real.values, slack)
        return cls(formula, telling_rows(formula, real.values), holds, slack)

    def overlaps(self, other: Self) -> bool:
        """Whether the other gives the same cell, or may be this one in other terms."""
        shared = set(self.formula.columns) & set(other.formula.columns)
        return self.formula.column == other.formula.column or len(shared) > 1

    def is_clear(self, is_open: Array, real: Evidence) -> bool:
        holds = self.holds & is_open
        held = count_true(holds)
        people = len(np.unique(real.people[holds]))
        if people < max(MIN_PEOPLE, real.min_people):
            return False
        results = real.values[self.formula.column]
        _, repeats = np.unique(results[holds], return_counts=True)
        is_varied = len(repeats) >= MIN_DISTINCT_RESULTS and repeats.max() < held / 2

        errors = (results - self.formula.compute(real.values))[is_open & ~holds]
        step = max(real.columns[self.formula.column].step, self.slack)
        is_common = held >= MIN_SHARE * count_true(self.is_telling)
        return is_varied and is_common and _is_a_peak(held, (errors / step).round())


def _is_a_peak(held: int, errors: Array) -> bool:
    """`errors` are those of the rows that miss the formula, in steps."""
    _, alike = np.unique(errors, return_counts=True)
    near_misses = count_true(np.abs(errors) <= NEIGHBOURS)
    by_chance = (near_misses + 1) / (2 * NEIGHBOURS)
    is_unlikely = poisson.sf(held - 1, by_chance) < MAX_CHANCE
    return bool(is_unlikely and held >= MIN_PEAK * alike.max(initial=0))


def _count_of_ties(name: Name, columns: Sequence[Column], values: Values) -> int:
    others = [values[column.name] for column in columns if column.name != name]
    is_tied = (np.array(others) == values[name]).any(axis=0)
    return count_true(is_tied & (values[name] != 0))
