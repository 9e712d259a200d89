"""Finding columns that are the square, the root or the logarithm of another, as analysts add them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Values
from causynth.logic.sums import verified_sum
from causynth.records import Array, Name

SCREENED_ROWS = 500
MIN_VALUES = 12
ALIKE = 0.999
SHIFTS = (0, 1, 0.5, 0.1, 0.01, 0.001)
"""What is commonly added to a column so that its zeros have a logarithm."""


def find_transforms(
    columns: Sequence[Column],
    numbers: Values,
    slack: Mapping[Name, float],
    rank: Mapping[Name, int],
) -> list[Arithmetic]:
    """A studied column (of negative `rank`) is never derived, nor one that is declared to precede its source."""
    steps = {c.name: c.span.step for c in columns if c.span and c.dtype.family == "number"}
    names = [name for name in steps if _is_varied(numbers[name])]
    if len(names) < 2:
        return []
    every = -(-len(numbers[names[0]]) // SCREENED_ROWS)
    few = {name: numbers[name][::every] for name in names}
    directions, found = (
        np.array([_direction(values) for values in few.values()]),
        dict[Name, Arithmetic](),
    )
    # A root of a square is exact too. With the coarser column as the source, no rounding comes between them.
    for source in sorted(names, key=lambda name: -steps[name] / np.nanstd(numbers[name])):
        for candidate in _candidates(source) if source not in found else ():
            for j in np.flatnonzero(
                np.abs(directions @ _direction(candidate.compute(few))) > ALIKE
            ):
                name, place = names[j], rank.get(names[j], 0)
                is_taken = name in (source, *found, *(each.sources[0] for each in found.values()))
                if is_taken or place < 0 or 0 < place < rank.get(source, 0):
                    continue
                if relation := _verified(name, candidate, numbers, slack[name]):
                    found[name] = relation
    return list(found.values())


def _candidates(source: Name) -> Iterator[Arithmetic]:
    for power in (2, 0.5, 3):
        yield Arithmetic(column=source, sources=[source], form="product", weights=[power])
    for shift in SHIFTS:
        for base in (np.e, 10, 2):
            yield Arithmetic(
                column=source, sources=[source], form="log", weights=[shift], times=1 / np.log(base)
            )


def _verified(
    name: Name, candidate: Arithmetic, numbers: Values, slack: float
) -> Arithmetic | None:
    """The candidate, scaled and shifted, if it then gives every cell and the source itself does not."""
    source, target = candidate.column, numbers[name]
    room = {
        name: slack + 1e-6 * np.nanmax(np.abs(target))
    }  # Statistics packages compute in single precision.
    computed = candidate.compute(numbers)
    if (np.isnan(computed) != np.isnan(numbers[source])).any() or verified_sum(
        name, [source], numbers, room
    ):
        return None
    if not (line := verified_sum(name, [source], {name: target, source: computed}, room)):
        return None
    times = float(candidate.times * line.weights[0])
    return candidate.model_copy(
        update={"column": name, "times": times, "plus": line.plus, "total": line.total}
    )


def _is_varied(values: Array) -> bool:
    return len(np.unique(values[~np.isnan(values)])) >= MIN_VALUES


def _direction(values: Array) -> Array:
    """Centred and of unit length, with 0 for a gap."""
    present = ~np.isnan(values)
    centred = np.where(present, values - values[present].sum() / max(present.sum(), 1), 0)
    centred /= np.abs(centred).max() or 1  # The square of a cube could overflow.
    return centred / (np.linalg.norm(centred) or 1)
