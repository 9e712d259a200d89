"""Finding formulas that hold in many rows, but not in all.

A total may be corrected by hand now and then, and a fee may be one of several rates. Such a
column is not computed. Whether a row keeps the formula is drawn, as a state of the column.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Literal, Self

import networkx as nx
import numpy as np

from causynth.arrays import count_true, frequent_levels
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.evidence import Evidence
from causynth.logic.formulas import feeding
from causynth.logic.sums import rounding_slack
from causynth.records import Array, Name

MIN_SHARE = 0.1
MIN_PEOPLE = 10
"""Of the rows that could show a formula. Its state needs rows to be learned from."""
MIN_PEAK = 3
"""No other error is a third as common as none. A close fit or heaped numbers have no such peak."""
MIN_DISTINCT_RESULTS = 5
"""Two heaps, or one group's own numbers, also meet a formula again and again."""
SCREENED_ROWS = 300
CHECKED_ROWS = 5_000
"""The first show any formula of that share, and the second settle it."""
MAX_NUMBERS = {2: 40, 3: 16}
"""For so many sources, the first so many. The candidates grow with that power of them."""
RATE_DIGITS = (2, 4)
RATES_PER_PAIR = 4
"""The commonest ratios of two columns are tried, to so many significant digits."""
PERCENT = 100


def find_usual_formulas(
    real: Evidence, names: Collection[Name], may_give: Callable[[Arithmetic], bool]
) -> list[Arithmetic]:
    """The simplest first. No row's cell is given by two of them, and none follows from another."""
    columns = [column for column in real.columns.values() if column.name in names]
    columns = [column for column in columns if column.is_quantity and not column.dtype.is_time]
    if sum(column.span is not None for column in columns) < 2:
        return []
    real = real.take(slice(CHECKED_ROWS))
    screened = filter(may_give, _screened(columns, real.take(slice(SCREENED_ROWS))))
    candidates = [_Candidate.of(formula, real) for formula in screened]
    candidates = [each for each in candidates if each.is_clear(each.is_telling, real)]
    place = {column.name: place for place, column in enumerate(columns)}

    def preference(candidate: _Candidate) -> tuple[int, ...]:
        """A result that often equals another column is better left free to do that."""
        formula = candidate.formula
        ties = _count_of_ties(formula.column, columns, real.values)
        is_total = bool((formula.weights > 0).all())
        held = count_true(candidate.holds)
        return -len(formula.sources), held, -ties, is_total, place[formula.column]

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
    return _are_telling(results, sources)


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
        _, alike = np.unique((errors / step).round(), return_counts=True)
        is_peak = held >= MIN_PEAK * alike.max(initial=0)
        return is_varied and is_peak and held >= MIN_SHARE * count_true(self.is_telling)


def _are_telling(results: Array, sources: Array) -> Array:
    """`sources` has one more axis, which comes first."""
    is_plain = (np.abs(sources) > 0) & (sources != results)
    return is_plain.all(axis=0) & (np.abs(results) > 0)


def _count_of_ties(name: Name, columns: Sequence[Column], values: Values) -> int:
    others = [values[column.name] for column in columns if column.name != name]
    is_tied = (np.array(others) == values[name]).any(axis=0)
    return count_true(is_tied & (values[name] != 0))


def _screened(columns: Sequence[Column], real: Evidence) -> Iterator[Arithmetic]:
    """The formulas that some of these rows keep."""
    columns = columns[: max(MAX_NUMBERS.values())]
    slacks = {
        column.name: rounding_slack(column, real.values[column.name])
        for column in columns
        if column.span and not np.isnan(real.values[column.name]).all()
    }
    for result, source in product(slacks, (column.name for column in columns)):
        for rate in _rates(real.values[result], real.values[source]):
            yield Arithmetic(form="sum", column=result, sources=[source], weights=[rate])
    for form, weights, times in _shapes():
        names = [column.name for column in columns[: MAX_NUMBERS[len(weights)]]]
        shape = Arithmetic(form=form, column="", sources=range(len(weights)), weights=weights)
        yield from _of_shape(shape.model_copy(update={"times": times}), names, slacks, real.values)


def _rates(results: Array, sources: Array) -> set[float]:
    """Round ones, so that none is a single row's own ratio."""
    is_telling = _are_telling(results, sources[None])
    ratios = results[is_telling] / sources[is_telling]
    magnitudes = 10 ** np.ceil(np.log10(np.abs(ratios)))
    rates = set()
    for digits in RATE_DIGITS:
        rounded = (ratios / magnitudes).round(digits) * magnitudes
        for rate in frequent_levels(rounded, RATES_PER_PAIR):
            if count_true(rounded == rate) >= _fewest_in_a_screen(len(ratios)):
                rates.add(float(f"{rate:.{digits}g}"))
    return rates - {1.0}


def _shapes() -> Iterator[tuple[Literal["sum", "product"], tuple[int, ...], float]]:
    """Each form, with its weights or powers and its factor."""
    for signs in ((1, 1), (1, -1), (1, 1, 1), (1, 1, -1), (1, -1, -1)):
        yield "sum", signs, 1
    yield "product", (1, 1), 1
    yield "product", (1, -1), 1
    yield "product", (1, -1), PERCENT


def _of_shape(
    shape: Arithmetic, names: list[Name], slacks: dict[Name, float], values: Values
) -> Iterator[Arithmetic]:
    """The shape's sources are numbered from 0. All choices of columns are computed at once."""
    size = len(shape.sources)
    is_alike = np.diff(shape.weights) == 0
    choices = np.array(list(permutations(range(len(names)), size))).reshape(-1, size)
    # Sources of one weight may be in any order, so just one is tried.
    choices = choices[(np.diff(choices, axis=1)[:, is_alike] > 0).all(axis=1)].astype(int)
    sources = np.array([values[name] for name in names])[choices.T]
    computed = shape.compute(dict(enumerate(sources)))
    for result in (name for name in names if name in slacks):
        is_near = np.abs(computed - values[result]) <= slacks[result] / 2
        for choice in np.flatnonzero(is_near.sum(axis=1) >= _fewest_in_a_screen(0)):
            is_telling = _are_telling(values[result], sources[:, choice])
            held = count_true(is_telling & is_near[choice])
            if held >= _fewest_in_a_screen(count_true(is_telling)):
                chosen = [names[place] for place in choices[choice]]
                yield shape.model_copy(update={"column": result, "sources": chosen})


def _fewest_in_a_screen(telling: int) -> float:
    """Half of what all rows must show, since these are a sample."""
    return max(MIN_SHARE * telling, MIN_PEOPLE) / 2
