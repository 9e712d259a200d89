"""Finding formulas that mix sums and products, such as `price × quantity + fee` or `a / (a + b)`.

Multiplied out, each says that a few products of columns add up to a constant. Forward selection
looks for such products in blocks of rows. The equation is then solved for each of its columns, and
verified on all rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Fraction, Polynomial, Relation, Values
from causynth.data.span import COMPUTING_ERROR
from causynth.logic.formulas import closes_circle, may_be_computed
from causynth.logic.lines import FLOAT64_ERROR, verified_sum
from causynth.logic.sums import MAX_ROUNDING_SHARE
from causynth.logic.transforms import MIN_DISTINCT_VALUES, distinct_values
from causynth.records import Array, Name

MAX_PRODUCTS = 900
"""Pairs are tried among 40 numbers, and triples among 16."""
BLOCKS = 3
BLOCK_ROWS = range(40, 121)
"""Short, so that one of them is free of typing errors. In fewer rows, some products fit by luck."""
MAX_TRIED_TERMS = 8
MAX_TERMS = 4
"""Selection takes some wrong products on its way, and drops them once it has the right ones."""
MAX_GROWTH_OF_A_NEEDLESS_TERM = 2
"""Of the squared error, without it. A true term explains far more than the rounding does."""
WEIGHT_DIGITS = 2
"""Of a divisor's weights, relative to its first. People's formulas have few."""

Product = tuple[Name, ...]
"""The columns that are multiplied. None gives 1."""
Equation = dict[Product, float]
"""Weights under which the products add up to about 0."""


def find_fractions(
    columns: Sequence[Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, int],
    known: Sequence[Relation],
) -> list[Fraction]:
    """Beside the `known` relations. The arguments are those of `find_transforms`."""
    computed = {relation.column for relation in known if relation.total}
    distinct = {
        each.name: distinct_values(numbers[each.name])
        for each in columns
        if each.is_numeric and each.dtype.family == "number" and each.name not in computed
    }
    names, rows = _complete_part([name for name in distinct if distinct[name] > 1], numbers)
    flags = {name for name in names if distinct[name] == 2}
    steps = {each.name: each.span.step for each in columns if each.span}
    derived = {relation.column for relation in known}
    open_names = [
        name
        for name in names
        if name in steps and distinct[name] >= MIN_DISTINCT_VALUES and name not in derived
    ]
    # Computing the finest column keeps the formula exact all ways.
    open_names.sort(key=lambda name: (rank[name] < 0, steps[name] / np.nanstd(numbers[name])))

    found: list[Fraction] = []
    for equation in _equations(_products(names, flags), numbers, rows) if open_names else ():
        members = {name for product in equation for name in product}
        if any(fraction.column in members for fraction in found):
            continue
        for name in filter(members.__contains__, open_names):
            fraction = _solved_for(name, equation, numbers, slack[name])
            if fraction is None or not may_be_computed(name, fraction.sources, rank):
                continue
            if not closes_circle(fraction, [*known, *found]):
                found.append(fraction)
                break
    return found


def _complete_part(names: list[Name], numbers: Values) -> tuple[list[Name], Array]:
    """The columns with the fewest gaps, and the rows in which they have none.

    A flag that says who was asked does not vary there. Any column would be its product with that.
    """
    kept: list[Name] = []
    is_complete = np.ones(len(numbers[names[0]]) if names else 0, dtype=bool)
    for name in sorted(names, key=lambda name: np.isnan(numbers[name]).sum()):
        with_this = is_complete & np.isfinite(numbers[name])
        if np.count_nonzero(with_this) >= BLOCK_ROWS.start:
            kept.append(name)
            is_complete = with_this
    varying = [name for name in kept if np.ptp(numbers[name][is_complete]) > 0]
    return varying, np.flatnonzero(is_complete)


def _products(names: list[Name], flags: set[Name]) -> list[Product]:
    if len(names) < 2 or math.comb(len(names) + 2, 2) > MAX_PRODUCTS:
        return []
    pairs = combinations_with_replacement(names, 2)
    products: list[Product] = [(name,) for name in names]
    products += [
        (first, second) for first, second in pairs if first != second or first not in flags
    ]
    if len(products) + math.comb(len(names), 3) <= MAX_PRODUCTS:
        products += combinations(names, 3)
    return products


def _values(product: Product, numbers: Values, rows: Array | slice = slice(None)) -> Array:
    ones = np.ones(len(next(iter(numbers.values()))[rows]))
    return math.prod((numbers[name][rows] for name in product), start=ones)


def _equations(products: list[Product], numbers: Values, rows: Array) -> list[Equation]:
    """Those with a true product in them, the shortest first."""
    if not products:
        return []
    n_blocks = int(np.clip(len(rows) // BLOCK_ROWS.start, 1, BLOCKS))
    spread = rows[:: math.ceil(len(rows) / (n_blocks * BLOCK_ROWS[-1]))]
    equations: dict[frozenset[Product], Equation] = {}
    for block in range(n_blocks):
        of_block = spread[block::n_blocks]
        cells = np.column_stack([_values(product, numbers, of_block) for product in products])
        for equation in _equations_in(products, cells):
            if any(len(product) > 1 for product in equation):
                equations.setdefault(frozenset(equation), equation)
    return sorted(equations.values(), key=lambda equation: sum(map(len, equation)))


def _equations_in(products: list[Product], cells: Array) -> Iterator[Equation]:
    """For each single column, one that gives it by a few other products, if there is one."""
    centred = cells - cells.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > FLOAT64_ERROR * np.abs(cells).max(axis=0)
    units = centred * np.divide(1, lengths, out=np.zeros_like(lengths), where=varies)
    for place in np.flatnonzero(varies & [len(product) == 1 for product in products]).tolist():
        chosen = _needed(units, place, _forward_selection(units, place))
        if not 0 < len(chosen) <= MAX_TERMS:
            continue
        slopes = np.linalg.lstsq(units[:, chosen], units[:, place])[0]
        weights = slopes * lengths[place] / lengths[chosen]
        constant = np.mean(cells[:, place] - cells[:, chosen] @ weights)
        terms = dict(zip((products[each] for each in chosen), weights, strict=True))
        yield {products[place]: -1.0, **terms, (): constant}


def _forward_selection(units: Array, target: int) -> list[int]:
    """Places of columns that leave only rounding of the target, or none. All have length 1."""
    left = units.copy()
    chosen: list[int] = []
    for _ in range(MAX_TRIED_TERMS):
        sizes = np.einsum("ij,ij->j", left, left)
        gains = np.square(left[:, target] @ left) / sizes.clip(FLOAT64_ERROR)
        gains[target] = 0
        best = int(gains.argmax())
        if min(sizes[best], sizes[target]) <= FLOAT64_ERROR:
            break
        left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
        chosen.append(best)
    return chosen if np.linalg.norm(left[:, target]) < MAX_ROUNDING_SHARE else []


def _needed(units: Array, target: int, chosen: list[int]) -> list[int]:
    """Backward elimination."""

    def error(places: list[int]) -> float:
        slopes = np.linalg.lstsq(units[:, places], units[:, target])[0]
        return np.square(units[:, target] - units[:, places] @ slopes).sum() + FLOAT64_ERROR

    while len(chosen) > 1:
        fewer = min(map(list, combinations(chosen, len(chosen) - 1)), key=error)
        if error(fewer) > MAX_GROWTH_OF_A_NEEDLESS_TERM * error(chosen):
            break
        chosen = fewer
    return chosen


def _solved_for(name: Name, equation: Equation, numbers: Values, slack: float) -> Fraction | None:
    """name × B + A = 0 gives name = −A / B, if that is right in every row."""
    if any(product.count(name) > 1 for product in equation):
        return None
    sources = list(dict.fromkeys(each for term in equation for each in term if each != name))
    below = {
        tuple(each for each in product if each != name): weight
        for product, weight in equation.items()
        if name in product
    }
    first_weight = next(iter(below.values()))
    ratios = [float(f"{weight / first_weight:.{WEIGHT_DIGITS}g}") for weight in below.values()]
    divisor = _polynomial(list(below), np.array(ratios), sources)
    divisors = divisor.compute(np.column_stack([numbers[source] for source in sources]))
    target = numbers[name]
    if (divisors[~np.isnan(target)] == 0).any():
        return None

    slack += COMPUTING_ERROR * np.nanmax(np.abs(target))
    above = [product for product in equation if product and name not in product]
    # The constant is tried last, since nearly every formula is without one.
    for products in (above, [*above, ()]) if any(below) else (above,):
        with np.errstate(all="ignore"):
            terms = [_values(product, numbers) / divisors for product in products]
        cells: dict[Name, Array] = dict(enumerate(terms, start=1))
        cells = {key: np.where(np.isfinite(term), term, np.nan) for key, term in cells.items()}
        if terms and (line := verified_sum(0, list(cells), cells | {0: target}, slack)):
            return Fraction(
                column=name,
                sources=sources,
                total=line.total,
                dividend=_polynomial(products, line.weights, sources),
                divisor=divisor,
                plus=line.plus,
            )
    return None


def _polynomial(products: list[Product], weights: Array, sources: list[Name]) -> Polynomial:
    powers = [[product.count(source) for source in sources] for product in products]
    return Polynomial(powers=np.array(powers), weights=weights)
