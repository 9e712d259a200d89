"""Finding columns that are a power or the logarithm of another, as analysts add them.

Each transform of each column is correlated with every column on some rows. A near-perfect match is
then verified on all rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.sums import verified_sum
from causynth.records import Array, Name

POWERS = (2, 0.5, 3)
LOG_BASES = (np.e, 10, 2)
LOG_SHIFTS = (0, 1, 0.5, 0.1, 0.01, 0.001)
"""What is commonly added to a column so that its zeros have a logarithm."""
MAX_SCREENED_ROWS = 500
MIN_SCREENED_CORRELATION = 0.999
"""The screen only saves time. It is short of 1 because a transformed column is often rounded."""
MIN_DISTINCT_VALUES = 12
"""Of either column. Through a handful of rounded values, several curves pass equally well."""
MAX_RELATIVE_ERROR = 1e-6
"""Beyond a column's rounding. Statistics packages compute in single precision."""


def find_transforms(
    columns: Sequence[Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, int],
) -> list[Arithmetic]:
    """`slack` is how far each column's cells may be rounded.

    `rank` is a column's declared place in the causal order, from 1, or negative if it is studied.
    """
    steps = {
        column.name: column.span.step
        for column in columns
        if column.span
        and column.dtype.family == "number"
        and _has_many_values(numbers[column.name])
    }
    names = list(steps)
    if len(names) < 2:
        return []
    stride = math.ceil(len(numbers[names[0]]) / MAX_SCREENED_ROWS)
    screened = {name: numbers[name][::stride] for name in names}
    directions = np.array([_direction(screened[name]) for name in names])

    # A root of a square is exact too. With the coarser as the source, no rounding comes between.
    coarseness = {name: steps[name] / np.nanstd(numbers[name]) for name in names}
    found: dict[Name, Arithmetic] = {}
    for source in sorted(names, key=lambda name: -coarseness[name]):
        if source in found:
            continue
        for transform in _transforms_of(source):
            correlations = directions @ _direction(transform.compute(screened))
            matches = np.flatnonzero(np.abs(correlations) > MIN_SCREENED_CORRELATION)
            for name in [names[j] for j in matches]:
                if not _may_derive(name, source, found, rank):
                    continue
                if relation := _verified(name, transform, numbers, slack[name]):
                    found[name] = relation
    return list(found.values())


def _transforms_of(source: Name) -> Iterator[Arithmetic]:
    """Until one is matched, its `column` is the source itself."""
    for power in POWERS:
        yield Arithmetic(column=source, sources=[source], form="product", weights=[power])
    for shift in LOG_SHIFTS:
        for base in LOG_BASES:
            yield Arithmetic(
                column=source, sources=[source], form="log", weights=[shift], times=1 / np.log(base)
            )


def _may_derive(
    name: Name, source: Name, found: Mapping[Name, Arithmetic], rank: Mapping[Name, int]
) -> bool:
    """Not a column that is in a transform already, is studied, or precedes the source."""
    sources = {relation.sources[0] for relation in found.values()}
    if name == source or name in found or name in sources:
        return False
    place = rank.get(name, 0)
    is_studied = place < 0
    precedes_source = 0 < place < rank.get(source, 0)
    return not (is_studied or precedes_source)


def _verified(
    name: Name, transform: Arithmetic, numbers: Values, slack: float
) -> Arithmetic | None:
    """The transform, scaled and shifted, if it gives every cell and a straight line does not."""
    (source,) = transform.sources
    target = numbers[name]
    tolerance = slack + MAX_RELATIVE_ERROR * np.nanmax(np.abs(target))
    transformed = transform.compute(numbers)
    is_always_defined = np.array_equal(np.isnan(transformed), np.isnan(numbers[source]))
    if not is_always_defined or verified_sum(name, [source], numbers, tolerance):
        return None
    line = verified_sum(name, [source], {name: target, source: transformed}, tolerance)
    if line is None:
        return None
    times = float(transform.times * line.weights[0])
    return transform.model_copy(
        update={"column": name, "times": times, "plus": line.plus, "total": line.total}
    )


def _has_many_values(values: Array) -> bool:
    present = values[~np.isnan(values)]
    return len(np.unique(present)) >= MIN_DISTINCT_VALUES


def _direction(values: Array) -> Array:
    """Centred and of unit length, with 0 for a gap. The product of two is their correlation."""
    is_present = ~np.isnan(values)
    if not is_present.any():
        return np.zeros(len(values))
    centred = np.where(is_present, values - values[is_present].mean(), 0)
    largest = np.abs(centred).max()
    if largest == 0:
        return centred
    scaled = centred / largest  # The square of a cube could overflow.
    return scaled / np.linalg.norm(scaled)
