"""Finding columns that are a power, a logarithm, a product or a distance of others.

Each such term is screened against every column on some rows. The best are verified on all rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, permutations, product
from typing import NamedTuple

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Operation, Relation, Values, operate
from causynth.data.span import COMPUTING_ERROR
from causynth.logic.formulas import closes_circle, may_be_computed
from causynth.logic.lines import MIN_SCREENED_LIKENESS, likeness, screened_rows, verified_sum
from causynth.records import Array, Name

OF_ONE = [(2,), (1 / 2,), (3,), (1 / 3,), (-1,)]
"""Each has its inverse, since either column may be one that cannot be computed."""
POWERS = [*OF_ONE, (1, 1), (1, -1), (1, -2), (1, 1, 1), (1, 1, -1), (1, -1, -1)]
LOG_BASES = (np.e, 10, 2)
LOG_SHIFTS = (0, 1, 0.5, 0.1, 0.01, 0.001)
"""What is commonly added to a column so that its zeros have a logarithm."""
MAX_TERMS = 100_000
"""Of so many factors. Pairs are tried among 200 numbers, and triples among 44."""
TERMS_AT_ONCE = 5_000
VERIFIED_TERMS = 8
"""For each column. The shifts of a logarithm all look alike in the screen."""
MIN_DISTINCT_VALUES = 12
"""Through a handful of rounded values, several curves pass equally well."""
NEGLIGIBLE_COARSENESS = 1e-3
"""A column's step, in standard deviations. Nobody would notice a formula that is off by less."""
MAX_INHERITED_SLACK = 0.2
"""Of the column's spread, on average. With coarser factors, a merely close fit would pass."""
SPARE_SLACK = 1.2
"""A curve is steeper on one side of a rounded number, and its scale is only estimated."""


class Term(NamedTuple):
    """An `Arithmetic` that has no column yet, and is quicker to make."""

    form: Operation
    sources: tuple[Name, ...]
    weights: tuple[float, ...]
    times: float = 1.0

    def values(self, numbers: Values) -> Array:
        return operate(self.form, [numbers[name] for name in self.sources], self.weights)


@dataclass(frozen=True)
class _Match:
    relation: Arithmetic
    coarseness: float
    preference: tuple[float, ...]
    """The least comes first."""

    def could_replace(self, other: "_Match") -> bool:
        """Whether it computes another column of the same formula, and no more roughly."""
        is_as_fine = self.coarseness <= max(other.coarseness, NEGLIGIBLE_COARSENESS)
        members = [{each.column, *each.sources} for each in (self.relation, other.relation)]
        return is_as_fine and members[0] == members[1]


def find_transforms(
    columns: Sequence[Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, int],
    known: Sequence[Relation],
) -> list[Arithmetic]:
    """Beside the `known` relations. `slack` is how far each column's cells may be rounded.

    `rank` is a column's declared place in the causal order, from 1, or negative if it is studied.
    """
    plain = [each for each in columns if each.is_numeric and each.dtype.family == "number"]
    distinct = {each.name: distinct_values(numbers[each.name]) for each in plain}
    steps = {each.name: each.span.step if each.span else 0.0 for each in plain}
    factors = [each.name for each in plain if distinct[each.name] > 2]
    flags = [each.name for each in plain if distinct[each.name] == 2]
    fine = [each.name for each in plain if each.span and distinct[each.name] >= MIN_DISTINCT_VALUES]
    derived = {relation.column for relation in known}
    targets = [name for name in fine if name not in derived]
    if not targets or len(factors) < 2:
        return []

    spiked = {each.name for each in plain if len(each.points)}
    matches = []
    for name, terms in _likeliest_terms(_terms(factors, flags, fine), targets, numbers).items():
        for term in chain.from_iterable(map(_in_each_base, terms)):
            relation = Arithmetic.model_validate({"column": name, **term._asdict()})
            if match := _verified(relation, numbers, slack[name], steps, rank):
                matches.append(match)
    found: list[Arithmetic] = []
    # Among equals, the later column is the computed one.
    matches.reverse()
    spikeless = [match for match in matches if match.relation.column not in spiked]

    def loses_spikes_needlessly(match: _Match) -> bool:
        return match.relation.column in spiked and any(m.could_replace(match) for m in spikeless)

    matches.sort(key=lambda match: (loses_spikes_needlessly(match), match.preference))
    for match in matches:
        relation = match.relation
        is_circular = closes_circle(relation, [*known, *found])
        if not (is_circular or relation.column in derived):
            found.append(relation)
            derived.add(relation.column)
    return found


def _terms(factors: list[Name], flags: list[Name], fine: list[Name]) -> Iterator[Term]:
    interactions = islice(product(flags, factors), MAX_TERMS)
    yield from (Term("product", names, (1, 1)) for names in interactions)
    for name, shift in product(fine, LOG_SHIFTS):
        yield Term("log", (name,), (shift,))
    for name, base in product(fine, LOG_BASES):
        yield Term("exp", (name,), (np.log(base),))
    for size in (1, 2, 3):
        orders = {
            order for powers in POWERS for order in permutations(powers) if len(order) == size
        }
        if math.comb(len(factors), size) * len(orders) > MAX_TERMS:
            continue
        for names in combinations(fine if size == 1 else factors, size):
            yield from (Term("product", names, powers) for powers in sorted(orders, reverse=True))
            if size == 2:
                yield Term("distance", names, (1, -1))


def _in_each_base(term: Term) -> list[Term]:
    if term.form != "log":
        return [term]
    return [term._replace(times=1 / np.log(base)) for base in LOG_BASES]


def _likeliest_terms(
    terms: Iterator[Term], targets: list[Name], numbers: Values
) -> dict[Name, list[Term]]:
    rows = screened_rows(len(numbers[targets[0]]))
    screened = {name: values[rows] for name, values in numbers.items()}
    target_values = np.array([screened[name] for name in targets])
    best: dict[Name, list[tuple[float, Term]]] = {name: [] for name in targets}
    while batch := list(islice(terms, TERMS_AT_ONCE)):
        with np.errstate(all="ignore"):
            scores = likeness(np.array([term.values(screened) for term in batch]), target_values)
        for name, of_target in zip(targets, scores.T, strict=True):
            close = np.flatnonzero(of_target > MIN_SCREENED_LIKENESS)
            ranked = close[np.argsort(-of_target[close], kind="stable")]
            others = (place for place in ranked if name not in batch[place].sources)
            best[name] += [(-of_target[i], batch[i]) for i in islice(others, VERIFIED_TERMS)]
    return {
        name: [term for _, term in sorted(scored, key=lambda pair: pair[0])[:VERIFIED_TERMS]]
        for name, scored in best.items()
    }


def _verified(
    term: Arithmetic,
    numbers: Values,
    slack: float,
    steps: Mapping[Name, float],
    rank: Mapping[Name, int],
) -> _Match | None:
    """The term, scaled and shifted, if it gives every cell and a weighted sum does not."""
    name = term.column
    if not may_be_computed(name, term.sources, rank):
        return None
    target = numbers[name]
    computed = term.compute(numbers)
    has_sources = ~np.isnan([numbers[source] for source in term.sources]).any(axis=0)
    if (np.isnan(computed) & has_sources & ~np.isnan(target)).any():
        return None

    own = slack + COMPUTING_ERROR * np.nanmax(np.abs(target))
    pair = {name: target, term.sources[0]: computed}
    line = verified_sum(name, term.sources[:1], pair, own)
    is_inexact = line is None
    # Of just two columns, the rounded one is better computed from the other, if it may be.
    is_only_way = len(term.sources) > 1 or not may_be_computed(term.sources[0], [name], rank)
    if (
        is_inexact
        and is_only_way
        and (inherited := _inherited_slack(term, numbers, steps)) is not None
    ):
        line = verified_sum(name, term.sources[:1], pair, own + inherited)
    if line is None or verified_sum(name, term.sources, numbers, own):
        return None
    if term.form == "distance" and (line.plus or line.weights[0] != 1):
        return None

    times = float(term.times * line.weights[0])
    relation = term.model_copy(update={"times": times, "plus": line.plus, "total": line.total})
    # Any member of a product follows from the rest. Computing the finest keeps it exact all ways.
    coarseness = steps[name] / np.nanstd(target)
    is_studied = rank.get(name, 0) < 0
    is_unscaled = np.isclose(line.weights[0], 1)
    divisors = np.count_nonzero(term.weights < 0)
    is_inverse = term.form == "exp"  # People take the logarithm of what they measured.
    preference = (
        is_inexact,
        is_studied,
        len(term.sources),
        is_inverse,
        coarseness,
        divisors,
        not is_unscaled,
    )
    return _Match(relation, coarseness, tuple(map(float, preference)))


def _inherited_slack(
    term: Arithmetic, numbers: Values, steps: Mapping[Name, float]
) -> Array | None:
    """For each row, how far it may be off if it was computed before its factors were rounded."""
    target = numbers[term.column]
    pairs = list(zip(term.sources, term.weights, strict=True))
    with np.errstate(all="ignore"):
        if len(pairs) == 1:
            source = term.sources[0]
            half_step = steps[source] / 2
            below, above = (
                term.compute({source: numbers[source] + shift}) for shift in (-half_step, half_step)
            )
            scale = np.nanstd(target) / np.nanstd(term.compute(numbers))
            widths = SPARE_SLACK * scale * np.abs(above - below)
        elif term.form == "product":
            relative = sum(np.abs(power * steps[name] / numbers[name]) for name, power in pairs)
            widths = relative * np.abs(target)
        else:
            return None
    widths = np.nan_to_num(widths, posinf=0)
    return widths if 0 < widths.mean() <= MAX_INHERITED_SLACK * np.nanstd(target) else None


def distinct_values(values: Array) -> int:
    return len(np.unique(values[~np.isnan(values)]))
