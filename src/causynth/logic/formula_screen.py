"""A quick screen of many formulas on a few rows, for those that some of the rows keep."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Literal

import numpy as np

from causynth.arrays import count_true, frequent_levels
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic
from causynth.logic.evidence import Evidence
from causynth.logic.sums import rounding_slack
from causynth.records import Array, Name

MIN_SHARE = 0.03
MIN_PEOPLE = 10
"""Of the rows that could show a formula. Its state needs rows to be learned from."""
MAX_NUMBERS = {2: 40, 3: 16}
"""For so many sources, the first so many. The candidates grow with that power of them."""
RATE_DIGITS = (2, 4)
RATES_PER_PAIR = 6
"""The commonest ratios of two columns are tried, to so many significant digits."""
PERCENT = 100


def are_telling(results: Array, sources: Array) -> Array:
    """`sources` has one more axis, which comes first."""
    is_plain = (np.abs(sources) > 0) & (sources != results)
    return is_plain.all(axis=0) & (np.abs(results) > 0)


def screened_formulas(columns: Sequence[Column], real: Evidence) -> Iterator[Arithmetic]:
    """The formulas that some of these rows keep."""
    columns = columns[: max(MAX_NUMBERS.values())]
    slacks = {
        column.name: rounding_slack(column, real.values[column.name])
        for column in columns
        if column.span and not np.isnan(real.values[column.name]).all()
    }
    for result, source in product(slacks, (column.name for column in columns)):
        bases = real.values[source]
        rates = np.array(sorted(_rates(real.values[result], bases)))
        computed = np.outer(rates, bases)
        sources = np.broadcast_to(bases, (1, *computed.shape))
        for rate in rates[_promising(computed, sources, result, slacks[result], real)]:
            yield Arithmetic(form="sum", column=result, sources=[source], weights=[rate])
    for form, weights, times in _shapes():
        names = [column.name for column in columns[: MAX_NUMBERS[len(weights)]]]
        shape = Arithmetic(form=form, column="", sources=range(len(weights)), weights=weights)
        yield from _of_shape(shape.model_copy(update={"times": times}), names, slacks, real)


def _rates(results: Array, sources: Array) -> set[float]:
    """Round ones, so that none is a single row's own ratio."""
    is_telling = are_telling(results, sources[None])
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
    shape: Arithmetic, names: list[Name], slacks: dict[Name, float], real: Evidence
) -> Iterator[Arithmetic]:
    """The shape's sources are numbered from 0. All choices of columns are computed at once."""
    values = real.values
    size = len(shape.sources)
    is_alike = np.diff(shape.weights) == 0
    choices = np.array(list(permutations(range(len(names)), size))).reshape(-1, size)
    # Sources of one weight may be in any order, so just one is tried.
    choices = choices[(np.diff(choices, axis=1)[:, is_alike] > 0).all(axis=1)].astype(int)
    sources = np.array([values[name] for name in names])[choices.T]
    computed = shape.compute(dict(enumerate(sources)))
    for result in (name for name in names if name in slacks):
        for choice in choices[_promising(computed, sources, result, slacks[result], real)]:
            chosen = [names[place] for place in choice]
            yield shape.model_copy(update={"column": result, "sources": chosen})


def _promising(
    computed: Array, sources: Array, result: Name, slack: float, real: Evidence
) -> Array:
    """The places of those formulas, one to a line, that are met more often than nearly met."""
    errors = np.abs(computed - real.values[result])
    is_met = errors <= slack / 2
    likely = np.flatnonzero(is_met.sum(axis=1) >= _fewest_in_a_screen(0))
    is_telling = are_telling(real.values[result], sources[:, likely])
    is_within_a_step = errors[likely] < 1.5 * real.columns[result].step
    met = (is_telling & is_met[likely]).sum(axis=1)
    nearly_met = (is_telling & is_within_a_step & ~is_met[likely]).sum(axis=1)
    return likely[met - nearly_met >= _fewest_in_a_screen(is_telling.sum(axis=1))]


def _fewest_in_a_screen(telling: Array | int) -> Array:
    """Half of what all rows must show, since these are a sample."""
    return np.maximum(MIN_SHARE * telling, MIN_PEOPLE) / 2
