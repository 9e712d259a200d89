"""Finding columns that are a power, a logarithm, a product, a maximum or a distance of others.

Each such term is screened against every column on some rows. The best are verified on all rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, permutations, product
from typing import Literal, NamedTuple

import networkx as nx
import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Relation, Values
from causynth.logic.formulas import feeding
from causynth.logic.lines import MIN_SCREENED_LIKENESS, likeness, screened_rows, verified_sum
from causynth.records import Array, Name

POWERS = [(2,), (0.5,), (3,), (1, 1), (1, -1), (1, -2), (1, 1, 1), (1, 1, -1), (1, -1, -1)]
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
MAX_RELATIVE_ERROR = 1e-6
"""Beyond a column's rounding. Statistics packages compute in single precision."""
MAX_INHERITED_SLACK = 0.2
"""Of the column's spread, on average. With coarser factors, a merely close fit would pass."""


class Term(NamedTuple):
    """An `Arithmetic` that has no column yet, and is quicker to make."""

    form: Literal["product", "log", "max", "distance"]
    sources: tuple[Name, ...]
    weights: tuple[float, ...]
    times: float = 1.0

    def values(self, numbers: Values) -> Array:
        pairs = [
            (numbers[name], weight) for name, weight in zip(self.sources, self.weights, strict=True)
        ]
        if self.form == "log":
            return np.log(pairs[0][0] + pairs[0][1])
        if self.form == "distance":
            return np.abs(np.sum([values * weight for values, weight in pairs], axis=0))
        if self.form == "max":
            return np.max([values * weight for values, weight in pairs], axis=0)
        return np.asarray(math.prod(values**power for values, power in pairs))


@dataclass(frozen=True)
class _Match:
    relation: Arithmetic
    preference: tuple[float, ...]
    """The least comes first."""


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
    distinct = {each.name: _distinct_values(numbers[each.name]) for each in plain}
    steps = {each.name: each.span.step if each.span else 0.0 for each in plain}
    factors = [each.name for each in plain if distinct[each.name] > 2]
    flags = [each.name for each in plain if distinct[each.name] == 2]
    fine = [each.name for each in plain if each.span and distinct[each.name] >= MIN_DISTINCT_VALUES]
    derived = {relation.column for relation in known}
    targets = [name for name in fine if name not in derived]
    if not targets or len(factors) < 2:
        return []

    matches = []
    for name, terms in _likeliest_terms(_terms(factors, flags, fine), targets, numbers).items():
        for term in chain.from_iterable(map(_in_each_base, terms)):
            relation = Arithmetic.model_validate({"column": name, **term._asdict()})
            if match := _verified(relation, numbers, slack[name], steps, rank):
                matches.append(match)
    found: list[Arithmetic] = []
    # Among equals, the later column is the computed one.
    matches.reverse()
    # A column's spikes would be lost if it were computed from drawn factors.
    spiked = {each.name for each in plain if len(each.points)}
    matches.sort(key=lambda match: (match.relation.column in spiked, match.preference))
    for match in matches:
        relation = match.relation
        is_circular = not nx.is_directed_acyclic_graph(feeding([*known, *found, relation]))
        if not (is_circular or relation.column in derived):
            found.append(relation)
            derived.add(relation.column)
    return found


def _terms(factors: list[Name], flags: list[Name], fine: list[Name]) -> Iterator[Term]:
    interactions = islice(product(flags, factors), MAX_TERMS)
    yield from (Term("product", names, (1, 1)) for names in interactions)
    for name, shift in product(fine, LOG_SHIFTS):
        yield Term("log", (name,), (shift,))
    for size in (1, 2, 3):
        orders = {
            order for powers in POWERS for order in permutations(powers) if len(order) == size
        }
        if math.comb(len(factors), size) * len(orders) > MAX_TERMS:
            continue
        for names in combinations(fine if size == 1 else factors, size):
            yield from (Term("product", names, powers) for powers in sorted(orders, reverse=True))
            if size > 1:  # The greatest, and the least.
                yield from (Term("max", names, (sign,) * size, sign) for sign in (1, -1))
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
    place = rank.get(name, 0)
    precedes_a_source = any(0 < place < rank.get(source, 0) for source in term.sources)
    is_studied = place < 0
    if precedes_a_source or (is_studied and len(term.sources) == 1):
        return None
    target = numbers[name]
    computed = term.compute(numbers)
    has_sources = ~np.isnan([numbers[source] for source in term.sources]).any(axis=0)
    if (np.isnan(computed) & has_sources & ~np.isnan(target)).any():
        return None

    own = slack + MAX_RELATIVE_ERROR * np.nanmax(np.abs(target))
    pair = {name: target, term.sources[0]: computed}
    line = verified_sum(name, term.sources[:1], pair, own)
    is_inexact = line is None
    if is_inexact and (inherited := _inherited_slack(term, numbers, steps)) is not None:
        line = verified_sum(name, term.sources[:1], pair, own + inherited)
    if line is None or verified_sum(name, term.sources, numbers, own):
        return None
    if term.form in ("max", "distance") and (line.plus or line.weights[0] != 1):
        return None

    times = float(term.times * line.weights[0])
    relation = term.model_copy(update={"times": times, "plus": line.plus, "total": line.total})
    # Any member of a product follows from the rest. Computing the finest keeps it exact all ways.
    coarseness = steps[name] / np.nanstd(target)
    is_unscaled = np.isclose(line.weights[0], 1)
    divisors = np.count_nonzero(term.weights < 0)
    preference = (is_inexact, is_studied, len(term.sources), coarseness, divisors, not is_unscaled)
    return _Match(relation, tuple(map(float, preference)))


def _inherited_slack(
    term: Arithmetic, numbers: Values, steps: Mapping[Name, float]
) -> Array | None:
    """For each row, how far it may be off if it was computed before its factors were rounded."""
    if len(term.sources) == 1 or term.form != "product":
        return None
    target = numbers[term.column]
    with np.errstate(all="ignore"):
        relative = sum(
            np.abs(power * steps[source] / numbers[source])
            for source, power in zip(term.sources, term.weights, strict=True)
        )
        widths = np.nan_to_num(relative * np.abs(target), posinf=0)
    return widths if 0 < widths.mean() <= MAX_INHERITED_SLACK * np.nanstd(target) else None


def _distinct_values(values: Array) -> int:
    return len(np.unique(values[~np.isnan(values)]))
