"""Finding categories that are cut from two numbers together, as a weight class is."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from causynth.arrays import codes_of, count_true
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic, Bands, Operation, Values
from causynth.logic.edges import cuts_between
from causynth.logic.recodings import MIN_BANDED_ROWS, SCREENED_ROWS
from causynth.records import Array, Name

FORMS: list[tuple[Operation, tuple[int, int]]] = [
    ("sum", (1, 1)),
    ("sum", (1, -1)),
    ("product", (1, 1)),
    ("product", (1, -1)),
    ("product", (1, -2)),
    ("product", (-2, 1)),
]
MAX_BANDS = 12
MIN_EXPLAINED_SHARE = 0.2
"""Of the ranks of the one number that goes most with the category."""
MAX_TRIED_NUMBERS = 10
"""The next ones are each tried with it. More would slow a wide table."""
MAX_MISPLACED_SHARE = 0.02
"""The numbers may have been rounded after the cut was made."""
MIN_MISPLACED_ALONE = 20
MIN_GAIN = 10
"""Each number alone must misplace so many rows, and so many times as many as both do."""


def find_paired_bands(
    columns: Sequence[Column], values: Values, taken: Collection[Name]
) -> list[Bands]:
    """`taken` columns are derived already."""
    free = [column for column in columns if column.name not in taken and column.varies]
    numbers = [column.name for column in free if column.span and not column.dtype.is_time]
    categories = [each.name for each in free if each.span is None and each.n_states <= MAX_BANDS]
    if len(numbers) < 2 or not categories:
        return []
    stride = max(len(values[numbers[0]]) // SCREENED_ROWS, 1)
    screened = {name: values[name][::stride] for name in (*numbers, *categories)}
    ranks = pd.DataFrame(dict(enumerate(screened[name] for name in numbers))).rank()

    found = []
    for name in categories:
        by_level = ranks.groupby(codes_of(screened[name]))
        explained = by_level.transform("mean").var() / ranks.var()
        if not explained.max() >= MIN_EXPLAINED_SHARE:
            continue
        first, *others = (numbers[j] for j in explained.nlargest(MAX_TRIED_NUMBERS).index)
        for index in _indices(name, first, others):
            if _bands_of(index, screened) and (bands := _bands_of(index, values)):
                found.append(bands)
                break
    return found


def _indices(category: Name, first: Name, others: list[Name]) -> Iterator[Arithmetic]:
    for second in others:
        for form, weights in FORMS:
            yield Arithmetic(column=category, sources=[first, second], form=form, weights=weights)


def _bands_of(index: Arithmetic, values: Values) -> Bands | None:
    number = index.compute(values)
    cells = values[index.column]
    is_complete = ~np.isnan(number + cells)
    if count_true(is_complete) < MIN_BANDED_ROWS:
        return None
    levels = cells[is_complete]
    results, cuts, misplaced = _cut(number[is_complete], levels)
    if misplaced > MAX_MISPLACED_SHARE * len(levels):
        return None
    alone = min(_cut(values[source][is_complete], levels)[2] for source in index.sources)
    if alone < max(MIN_MISPLACED_ALONE, MIN_GAIN * misplaced):
        return None
    return Bands(
        column=index.column,
        sources=index.sources,
        index=index,
        cuts=cuts,
        results=np.append(results, np.nan),
        total=np.array_equal(np.isnan(number), np.isnan(cells)),
    )


def _cut(number: Array, levels: Array) -> tuple[Array, Array, int]:
    """The levels in the number's order, cuts that give each its share, and the rows misplaced."""
    order = np.argsort(number)
    ranked = number[order]
    codes = codes_of(levels[order])
    sizes = np.bincount(codes)
    rising = np.argsort(np.bincount(codes, np.arange(len(codes))) / sizes)
    starts = np.cumsum(sizes[rising])[:-1]
    cuts = cuts_between(ranked[starts - 1], ranked[starts])
    misplaced = count_true(rising[np.searchsorted(cuts, ranked)] != codes)
    return pd.unique(levels[order])[rising], cuts, misplaced
