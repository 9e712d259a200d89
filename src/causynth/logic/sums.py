"""Finding columns that are copies, rescalings or sums of others."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic
from causynth.records import Array, Name

SEARCHED_ROWS = 2_000
SPARE_ROWS = 6
"""A relation counts only if this many rows beyond its number of terms bear it out."""
MAX_ROUNDING = 0.02
"""A relation may hold only up to a column's rounding, if that is under this share of its spread."""


def find_sums(
    numbers: Mapping[Name, Array],
    slack: Mapping[Name, float],
    rank: Mapping[Name, float],
    taken: Collection[Name],
) -> list[Arithmetic]:
    """Exact linear relations, in the order in which to compute them.

    Of the columns in a relation, the one with the highest `rank` is the derived one; among equals,
    the one that is the total of the others. `slack` is how far each column's cells may be rounded.
    """
    free = [name for name in numbers if name not in taken]
    found: list[Arithmetic] = []
    for rows in _row_sets(numbers, free):
        names = [name for name in free if not np.isnan(numbers[name][rows]).any()]
        while weights := _dependency({name: numbers[name][rows] for name in names}, slack):
            signs = np.sign(list(weights.values()))
            alone = {
                name: np.count_nonzero(signs == np.sign(weights[name])) == 1 for name in weights
            }
            choices = sorted(
                weights, key=lambda name: (rank.get(name, 0), alone[name], names.index(name))
            )[::-1]
            relations = (verified_sum(name, list(weights), numbers, slack) for name in choices)
            if relation := next(filter(None, relations), None):
                found.insert(0, relation)
                free.remove(relation.column)
            names.remove(relation.column if relation else list(weights)[-1])
    return found


def rounding_slack(column: Column, numbers: Array) -> float:
    present = numbers[~np.isnan(numbers)]
    step = (
        column.span.step if column.span and column.span.step < MAX_ROUNDING * present.std() else 0.0
    )
    precision = 4e-7 if column.dtype.name.lower() == "float32" else 1e-11
    return step + precision * np.abs(present).max(initial=0)


def _row_sets(numbers: Mapping[Name, Array], names: list[Name]) -> Iterator[Array]:
    """Rows on which to look: all, those where each column with gaps is present, and the complete ones."""
    if len(names) < 2:
        return
    present = np.array([~np.isnan(numbers[name]) for name in names])
    patterns = [np.ones(present.shape[1], dtype=bool), *present, present.all(axis=0)]
    for pattern in {pattern.tobytes(): pattern for pattern in patterns}.values():
        rows = np.flatnonzero(pattern)
        if len(rows) > SPARE_ROWS + 2:
            yield rows[:: -(-len(rows) // SEARCHED_ROWS)]


def _dependency(numbers: Mapping[Name, Array], slack: Mapping[Name, float]) -> dict[Name, float]:
    """Weights under which some of the columns add up to about a constant, if there are any."""
    names = [name for name, values in numbers.items() if np.ptp(values) > 0]
    if len(names) < 2:
        return {}
    data = np.column_stack([numbers[name] for name in names])
    spread, rows = data.std(axis=0), len(data)
    tolerance = np.array([slack[name] for name in names]) / spread
    upper = np.asarray(np.linalg.qr((data - data.mean(axis=0)) / spread / np.sqrt(rows), mode="r"))
    for j in range(1, min(len(names), rows - SPARE_ROWS)):
        if (left := abs(upper[j, j])) <= min(tolerance[: j + 1].max(), MAX_ROUNDING):
            inverse = np.linalg.inv(upper[:j, :j])
            weights = np.append(inverse @ upper[:j, j], -1.0)
            errors = np.append(np.linalg.norm(inverse, axis=1), 0) * left / np.sqrt(rows - j)
            terms = np.flatnonzero(np.abs(weights) > 6 * errors + 1e-7)
            if len(terms) > 1 and left <= (np.abs(weights) * tolerance[: j + 1])[terms].max():
                return {names[i]: weights[i] for i in terms}
    return {}


def verified_sum(
    column: Name, members: list[Name], numbers: Mapping[Name, Array], slack: Mapping[Name, float]
) -> Arithmetic | None:
    """The column as a sum of the other members, if that gives every one of its cells."""
    sources = [name for name in members if name != column]
    terms, target = np.column_stack([numbers[name] for name in sources]), numbers[column]
    computable = ~np.isnan(terms).any(axis=1)
    total = bool((computable == ~np.isnan(target)).all())
    terms, target = terms[computable & ~np.isnan(target)], target[computable & ~np.isnan(target)]
    if np.count_nonzero(target != np.median(target)) < len(sources) + SPARE_ROWS:
        return None
    solved = np.linalg.lstsq(terms - terms.mean(axis=0), target - target.mean())[0]
    for weights in (solved.round(0), solved.round(2), solved.round(5), solved):
        rest = target - terms @ weights
        if np.ptp(rest) <= slack[column] + 1e-11 * np.abs(terms).max(axis=0) @ np.abs(weights):
            plus = 0.0 if np.abs(rest).max() <= slack[column] / 2 else (rest.min() + rest.max()) / 2
            return Arithmetic(
                form="sum", column=column, sources=sources, weights=weights, plus=plus, total=total
            )
    return None
