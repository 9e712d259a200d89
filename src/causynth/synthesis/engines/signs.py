"""What a column's values show before any fit. `choice.py` acts on these signs."""

import numpy as np

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role

MIN_ROWS_OF_A_PERSON = 1.5
"""On average. Fewer repeats add little false evidence."""
MAX_CHANGING_SHARE = 0.1
"""The share of people in whom a trait may vary. It allows for slips, and for namesakes."""
MIN_ROWS_OF_A_VALUE = 1.5
"""On average. Any column is a function of a parent whose values never repeat."""

MIN_SKEWNESS = 0.6
"""Below it, the logarithm is nearly linear over most rows, and not worth a second fit."""
MIN_ROWS_FOR_SKEWNESS = 40
"""The skewness of n normal rows has a standard error near √(6/n), so fewer often look skewed."""
MIN_RELATIVE_SPREAD = 1e-9
"""A number that varies by less than this share of its mean varies only by rounding."""
MAX_COUNT_MEAN = 1_000
"""Larger whole numbers are as good as continuous, and a count's quantiles are slow."""

MAX_TAIL_OF_AN_END = 0.3
"""From the 1st to the 10th percentile, in interquartile ranges. A normal has 0.77, and a uniform
0.18."""
MIN_ROWS_FOR_ENDS = 100
"""With fewer, a normal's tail is often as short by chance."""

MIN_RATIO_OF_MAGNITUDES = 100
SMALL_SHARE = 0.1
"""A number spans magnitudes if its largest tenth are that many times the size of its smallest."""
SOFTNESS_OF_POSITIVES = 0.01
"""Of the least value. The soft logarithm is then the logarithm, to five digits."""

MAX_HEAPS = 64
"""With no more values than the trees have bins, each frequent value can be a bin of its own."""
MIN_HEAPED_SHARE = 0.9
"""Of rows on shared values. It allows a rating scale a few rare answers."""


def is_trait(request: FitRequest) -> bool:
    """Whether people have several rows, and nearly all have the same value in each of them."""
    owners = request.people[request.rows]
    n_people = len(np.unique(owners))
    if n_people <= 1 or n_people > len(owners) / MIN_ROWS_OF_A_PERSON:
        return False
    by_person = np.argsort(owners, kind="stable")
    owners = owners[by_person]
    is_same_person = np.diff(owners) == 0
    is_new_value = np.diff(request.y[by_person]) != 0
    changing_people = np.unique(owners[1:][is_same_person & is_new_value])
    return len(changing_people) <= MAX_CHANGING_SHARE * n_people


def arm_parent(request: FitRequest) -> int | None:
    """The place of the parent that is the treatment, if that has levels."""
    for j, parent in enumerate(request.parents):
        if parent.role == Role.TREATMENT and parent.levels:
            return j
    return None


def determining_parent(request: FitRequest) -> int | None:
    """The place of a number among the parents, each of whose values gives the column one value.

    A year gives a price index one, and a county's area its population. Of several such parents,
    this is the one with the most values.
    """
    y = request.y
    most_values = len(y) / MIN_ROWS_OF_A_VALUE
    if len(np.unique(y)) > most_values:
        return None
    n_values = {}
    for j, parent in enumerate(request.parents):
        if parent.levels:
            continue
        values = parent.values[request.rows]
        count = len(np.unique(values))
        if 2 < count <= most_values and is_function_of(y, values):
            n_values[j] = count
    return max(n_values, key=lambda j: n_values[j], default=None)


def is_function_of(y: Array, x: Array) -> bool:
    """Whether rows that are equal in `x` are equal in `y`."""
    _, first_rows, value_of_row = np.unique(x, return_index=True, return_inverse=True)
    return np.array_equal(y[first_rows][value_of_row], y)


def ends_abruptly(y: Array) -> bool:
    """As a date of entry does, an age within limits, or a score with a ceiling."""
    if len(y) < MIN_ROWS_FOR_ENDS:
        return False
    percentiles = np.percentile(y, [1, 10, 25, 75, 90, 99])
    lower_tail, middle, upper_tail = np.diff(percentiles)[::2]
    return bool(min(lower_tail, upper_tail) < MAX_TAIL_OF_AN_END * middle)


def is_skewed_amount(y: Array) -> bool:
    """Whether the number is never negative and has a long upper tail, as costs and counts have."""
    if len(y) < MIN_ROWS_FOR_SKEWNESS or y.min() < 0:
        return False
    if y.std() <= MIN_RELATIVE_SPREAD * y.mean():
        return False
    scores = (y - y.mean()) / y.std()
    return bool(np.square(scores) @ scores / len(y) > MIN_SKEWNESS)


def looks_like_count(y: Array) -> bool:
    """Whether the numbers are small and whole, and begin 0, 1 or 1, 2.

    They begin at 1 if the zeros are a spike, which is modelled apart.
    """
    least = y.min()
    begins_as_count = least in (0, 1) and least + 1 in y
    is_whole = np.all(y % 1 == 0)
    return bool(begins_as_count and is_whole and y.mean() <= MAX_COUNT_MEAN)


def is_heaped(y: Array, shared: Array) -> bool:
    """Whether nearly all rows lie on a few shared values, as on a rating scale."""
    if len(np.unique(y)) > MAX_HEAPS:
        return False
    return bool(np.isin(y, shared).mean() > MIN_HEAPED_SHARE)


def spans_magnitudes(y: Array) -> bool:
    """Whether a number's sizes differ so much that only its order of magnitude can be modelled."""
    sizes = np.abs(y[y != 0])
    if len(sizes) < MIN_ROWS_FOR_SKEWNESS:
        return False
    small, large = np.quantile(sizes, [SMALL_SHARE, 1 - SMALL_SHARE])
    return bool(large > MIN_RATIO_OF_MAGNITUDES * small)


def softness_of(y: Array) -> float:
    """The size below which asinh(y / size), a logarithm that allows 0 and less, is straight."""
    if y.min() > 0:
        return float(SOFTNESS_OF_POSITIVES * y.min())
    return float(np.quantile(np.abs(y[y != 0]), SMALL_SHARE))
