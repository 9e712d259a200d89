"""Finding numbers that add up the points of labels, as a questionnaire's total does."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from causynth.arrays import count_true, indicators
from causynth.data.columns import Column
from causynth.data.relations import Score, Values
from causynth.logic.evidence import MIN_WITNESSES, most_slips
from causynth.records import Array, Name

MAX_STATES = 8
"""Of an item: seven answers and a gap."""
MAX_INDICATORS = 300
"""Of the first items. The search's time grows with their square."""
MIN_ROWS_PER_INDICATOR = 3
"""With fewer, a fit would be close by chance."""
MAX_FITTED_ROWS = 3_000
MIN_EXPLAINED_SHARE = 0.98
"""Of a number's variance. A few typing errors leave no more."""
POINTS_PER_UNIT = 2
"""Points are whole or halves. Finer ones would be a group's own figures."""


def find_scores(
    columns: Sequence[Column], encoded: Values, numbers: Values, taken: Collection[Name]
) -> Iterator[Score]:
    """`taken` columns are derived already, and so add nothing as items."""
    free = [column for column in columns if column.varies and column.name not in taken]
    items = [column for column in free if column.labels and column.n_states <= MAX_STATES]
    rows = len(encoded[free[0].name]) if free else 0
    most = min(MAX_INDICATORS, rows // MIN_ROWS_PER_INDICATOR)
    items = items[: count_true(np.cumsum([item.n_states - 1 for item in items]) <= most)]
    if len(items) < 2:
        return
    fitted = slice(None, None, max(rows // MAX_FITTED_ROWS, 1))
    blocks = [_indicators(item, encoded[item.name][fitted]) for item in items]
    design = np.hstack([np.ones((len(blocks[0]), 1)), *blocks])
    for column in free:
        if column.is_quantity and not column.dtype.is_time:
            weights = _weights(design, numbers[column.name][fitted])
            if weights is not None and (
                score := _as_score(column, items, weights, encoded, numbers)
            ):
                yield score


def _indicators(item: Column, cells: Array) -> Array:
    """Of each state but the first, which is worth nothing."""
    return indicators(item.states(cells), np.arange(1, item.n_states))


def _weights(design: Array, target: Array) -> Array | None:
    """By least squares, if the labels explain next to all of the number."""
    is_present = ~np.isnan(target)
    x, y = design[is_present], target[is_present]
    is_on_grid = not (y * POINTS_PER_UNIT % 1).any()
    if not is_on_grid or len(y) < MIN_ROWS_PER_INDICATOR * x.shape[1]:
        return None
    weights = np.linalg.lstsq(x.T @ x, x.T @ y)[0]
    if np.var(y - x @ weights) >= (1 - MIN_EXPLAINED_SHARE) * np.var(y):
        return None
    return np.round(weights * POINTS_PER_UNIT) / POINTS_PER_UNIT


def _as_score(
    column: Column, items: list[Column], weights: Array, encoded: Values, numbers: Values
) -> Score | None:
    """If those weights give every cell, and each rests on several rows."""
    real = numbers[column.name]
    ends = np.cumsum([1, *(item.n_states - 1 for item in items)])
    plus, *of_items = np.split(weights, ends[:-1])
    points = {}
    for item, own in zip(items, of_items, strict=True):
        if own.any():
            states = item.states(encoded[item.name][~np.isnan(real)])
            is_known = np.bincount(states, minlength=item.n_states) >= MIN_WITNESSES
            of_states = np.where(is_known, np.append(0, own), np.nan)
            points[item.name] = of_states if item.gaps else np.append(of_states, np.nan)
    if len(points) < 2:
        return None
    score = Score(
        column=column.name, sources=list(points), points=list(points.values()), plus=plus.item()
    )
    computed = score.compute(encoded)
    if count_true(np.abs(computed - real) > 0) > most_slips(len(real)):
        return None
    return score.model_copy(update={"total": np.array_equal(np.isnan(computed), np.isnan(real))})
