"""Fitting a number that is drawn afresh: its spikes, and the range and grid of the rest.

Throughout, `people` has the number of people who hold each distinct value, in the values' order.
"""

import math

import numpy as np
import pandas as pd

from causynth.data.calendar import MonthGrid
from causynth.data.columns import Column
from causynth.data.dtypes import DAY_MS, Dtype
from causynth.data.span import Span
from causynth.logic.holes import follows_the_week, holes_between_humps
from causynth.profiling.forms import Form
from causynth.profiling.grids import DOUBLE_ERROR, grid_of, usual_decimals
from causynth.profiling.quantities import is_precise
from causynth.records import Array

MIN_SPIKE_SHARE = 0.1
"""Of the rows. A spike is modelled as a state of its own, which needs rows to be learned from."""
MIN_SPIKE_PEOPLE = 5
"""However low `min_people` is. In a small table, fewer would make that share by chance."""
MIN_SPIKE_HEIGHT = 3
SPIKE_NEIGHBOURS = 2
"""A spike has over three times the rows of the two values on each side, unlike a mere mode."""
MIN_PEOPLE_WITH_NONE = 200
"""Whether someone has any visits often has other causes than how many. So if this many have none,
which is enough to learn those from, 0 is a state too, however it compares with 1."""
MIN_SHARING_PEOPLE = 2
"""However low `min_people` is, one person's own number is not drawn as it is."""

MAX_TAIL_SHARE = 0.25
"""Of the people, at each end. In a small table, the fences then start from the quartiles."""
TUKEY_FENCE = 3.0
TUKEY_FENCE_PEOPLE = 20
MIN_FENCE = 0.5
"""How far a fence is from the inner range, in widths of that range. It is Tukey's outer fence up to
20 people. With more, the inner range takes in more of the tails, so the fence draws nearer."""

MARGIN_TIMES_PEOPLE = 6
MAX_MARGIN = 0.3
"""Draws may pass an end of the real range by 6 / n of its width, and at most 0.3, so that the end
does not show one person's value. The more people, the nearer their range is to the population's."""
LARGEST_PERCENTAGE = 100.0
"""Numbers from 0 to 100 may be percentages or scores, so the margin does not take them past it."""
FLOOR_DIVISOR = 100
"""Positive numbers on no grid stay above their least over this, and so have a logarithm."""


def find_spikes(values: Array, people: pd.Series, min_people: int) -> Array:
    """Values that hold a large share of the rows, and far more than the values beside them."""
    present = values[~np.isnan(values)]
    levels, rows = np.unique(present, return_counts=True)
    is_large = rows >= MIN_SPIKE_SHARE * rows.sum()
    needed_people = max(min_people, MIN_SPIKE_PEOPLE)
    has_enough_people = people.to_numpy() >= needed_people
    candidates = np.flatnonzero(is_large & has_enough_people).tolist()
    spikes = [i for i in candidates if rows[i] > MIN_SPIKE_HEIGHT * _most_beside(rows, i)]
    starts_at_zero = 0 in candidates and levels[0] == 0
    if starts_at_zero and people.iloc[0] >= MIN_PEOPLE_WITH_NONE:
        spikes = sorted({0, *spikes})
    return levels[spikes]


def fit_span(
    blank: Column,
    values: Array,
    spikes: Array,
    people: pd.Series,
    form: Form | None,
    min_people: int,
) -> Column:
    """`values` are all the column's numbers, and `people` counts those that are not `spikes`."""
    dtype = blank.dtype
    levels = people.index.to_numpy(dtype=float)
    shared = _shared_values(people, form, dtype, min_people)
    step, decimals, error = grid_of(levels, dtype)
    least, greatest = _ordinary_range(levels, people.to_numpy(), min_people)

    floor, ceiling = _natural_limits(least, greatest, dtype)
    if floor == 0 and levels[0] > 0:  # A column without zeros gets none.
        floor = min(levels[0], step or levels[0] / FLOOR_DIVISOR)

    margin_share = min(MARGIN_TIMES_PEOPLE / people.sum(), MAX_MARGIN)
    margin = 0.0 if dtype.is_time else margin_share * (greatest - least)
    low = least if least in shared else least - margin
    high = greatest if greatest in shared else greatest + margin
    if least >= 0 and greatest <= LARGEST_PERCENTAGE:
        high = min(high, LARGEST_PERCENTAGE)

    middle = float(levels[len(levels) // 2]) if step else 0.0
    if step and decimals and not np.isclose(step, round(step, decimals), rtol=DOUBLE_ERROR, atol=0):
        middle = step * round(middle / step)
    span = Span(
        low=max(low, floor),
        high=min(high, ceiling),
        floor=floor,
        ceiling=ceiling,
        least=least,
        greatest=greatest,
        centre=float(np.nanmedian(values)),
        step=step,
        origin=round(middle, decimals) if error else middle,
        decimals=decimals,
        usual_decimals=usual_decimals(people, decimals) if dtype.family == "number" else None,
        months=MonthGrid.of(levels) if dtype.is_time else None,
        shared=shared,
        error=error,
    )
    is_extreme = (levels < least) | (levels > greatest)
    return blank.model_copy(
        update={
            "points": spikes,
            "span": span,
            "extremes": int(people[is_extreme].sum()),
            "dtype": dtype.model_copy(update={"categories": None}),
        }
    )


def with_holes(column: Column, values: Array, people: Array) -> Column:
    """`people` has each row's person. The nights between working days part no humps."""
    span = column.span
    assert span is not None
    in_span = column.in_span(column.states(values)) & ~np.isnan(values)
    numbers = values[in_span].clip(span.least, span.greatest)
    if follows_the_week(column, numbers, people[in_span]):
        return column
    holes = holes_between_humps(numbers, people[in_span])
    return column.model_copy(update={"span": span.model_copy(update={"holes": holes})})


def _most_beside(rows: Array, i: int) -> int:
    """The rows of the largest level near level `i`."""
    below = rows[:i][-SPIKE_NEIGHBOURS:]
    above = rows[i + 1 :][:SPIKE_NEIGHBOURS]
    return max([*below, *above], default=1)


def _shared_values(people: pd.Series, form: Form | None, dtype: Dtype, min_people: int) -> Array:
    """The numbers that may be drawn as they are.

    Rows do not share a detailed value by chance. It is one record's, however many rows it is on.
    """
    levels = people.index.to_numpy(dtype=float)
    is_common = people.to_numpy() >= max(min_people, MIN_SHARING_PEOPLE)
    if form is None:
        return levels[is_common]
    if dtype.is_time:
        return np.empty(0)
    return levels[is_common & ~is_precise(levels)]


def _ordinary_range(levels: Array, people: Array, min_people: int) -> tuple[float, float]:
    """The range without lone extremes: values past a fence beyond the few outermost people."""
    total = people.sum()
    tail = min(min_people, math.ceil(MAX_TAIL_SHARE * total))
    ranks = [tail, total - tail + 1]
    people_up_to_level = np.cumsum(people)
    inner_low, inner_high = levels[np.searchsorted(people_up_to_level, ranks)]

    fence = TUKEY_FENCE * TUKEY_FENCE_PEOPLE / max(total, TUKEY_FENCE_PEOPLE)
    reach = max(fence, MIN_FENCE) * (inner_high - inner_low)
    low_fence = inner_low - reach
    high_fence = inner_high + reach
    ordinary = levels[(levels >= low_fence) & (levels <= high_fence)]
    return float(ordinary[0]), float(ordinary[-1])


def _natural_limits(least: float, greatest: float, dtype: Dtype) -> tuple[float, float]:
    """A number keeps its sign, a share stays within 1, and any within its type and limits."""
    floor, ceiling = dtype.limits()
    if dtype.is_time or least < 0 < greatest:
        return floor, ceiling
    if dtype.family == "time":
        return 0.0, 1 - 1 / DAY_MS  # The last millisecond of the day.
    if least < 0:
        return floor, min(ceiling, 0.0)
    return max(floor, 0.0), min(ceiling, 1.0) if greatest <= 1 else ceiling
