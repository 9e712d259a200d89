"""Whether a column is a weighted sum of some terms, but for rounding and a few typing errors."""

import math

import numpy as np

from causynth.data.relations import Arithmetic, Values
from causynth.logic.evidence import MAX_SLIPS_PER_EXPECTED, most_slips
from causynth.records import Array, Name

MIN_SPARE_ROWS = 6
"""A relation counts only if this many rows beyond its number of terms bear it out. Any k columns
fit k rows exactly."""
FLOAT64_ERROR = 1e-11
"""Allowed for arithmetic, relative to the largest value. It covers a file of only 12 digits."""
TIDY_DECIMALS = (0, 2, 5)
"""Weights are rounded to the fewest of these places that fit, as people's formulas have few."""
MAX_ERROR_OF_A_MEAN = 0.01
"""Of each weight, relative. Under a wide slack, any weights at all might fit."""
TRIMMING_ROUNDS = 3
"""A gross error bends the first fit, and so may hide a smaller one."""
GROUP_ROWS = 3
"""The fewest that can fail to lie on a line."""
SCREENED_ROWS = 300
MIN_SCREENED_LIKENESS = 0.9
"""The screen only saves time. Rounding and typing errors keep a true relation short of 1."""


def verified_sum(
    column: Name, sources: list[Name], numbers: Values, slack: float | Array
) -> Arithmetic | None:
    """The column as a weighted sum of the sources, if the errors range over at most `slack`.

    That is one width, or one for each row.
    """
    terms = np.column_stack([numbers[name] for name in sources])
    has_terms = ~np.isnan(terms).any(axis=1)
    has_target = ~np.isnan(numbers[column])
    is_total = np.array_equal(has_terms, has_target)
    is_complete = has_terms & has_target
    terms = terms[is_complete]
    target = numbers[column][is_complete]
    widths = np.broadcast_to(slack, len(is_complete))[is_complete]

    # Rows at one common value, such as 0, bear nothing out.
    telling_rows = np.count_nonzero(target != np.median(target)) if len(target) else 0
    if telling_rows < len(sources) + MIN_SPARE_ROWS:
        return None
    slips = min(most_slips(len(target)), int(MAX_SLIPS_PER_EXPECTED * telling_rows))

    fitted = _trimmed_fit(terms, target, slips)
    tidy = [fitted.round(decimals) for decimals in TIDY_DECIMALS]
    of_mean = np.full(len(sources), 1 / len(sources))
    if np.allclose(fitted, of_mean, rtol=MAX_ERROR_OF_A_MEAN):  # Ninths have no last decimal.
        tidy.insert(0, of_mean)
    term_errors = FLOAT64_ERROR * np.abs(terms).max(axis=0)
    for weights in [*tidy, fitted]:
        reaches = (widths + term_errors @ np.abs(weights)) / 2
        plus = _intercept(target - terms @ weights, reaches, slips)
        if plus is not None and weights.all():
            return Arithmetic(
                form="sum",
                column=column,
                sources=sources,
                weights=weights,
                plus=plus,
                total=is_total,
            )
    return None


def _trimmed_fit(terms: Array, target: Array, slips: int) -> Array:
    """The slopes of least squares, without the rows that fit worst."""
    design = np.column_stack([terms - terms.mean(axis=0), np.ones(len(target))])
    weights = np.linalg.lstsq(design, target)[0]
    for _ in range(TRIMMING_ROUNDS if slips else 0):
        misses = np.abs(target - design @ weights)
        kept = np.argpartition(misses, -slips)[:-slips]
        weights = np.linalg.lstsq(design[kept], target[kept])[0]
    return weights[:-1]


def _intercept(residuals: Array, reaches: Array, slips: int) -> float | None:
    """A constant within reach of all residuals but the slips: a whole one if that will do."""
    inner = np.sort(residuals)[[slips, -1 - slips]]
    for plus in (0.0, np.round(inner.mean()), inner.mean()):
        misses = np.abs(residuals - plus)
        # An error that is only just too large is no slip. It shows that the fit is merely close.
        is_slip = misses > 2 * reaches
        if np.count_nonzero(is_slip) <= slips and (is_slip | (misses <= reaches)).all():
            return float(plus)
        near = residuals[~is_slip]
        if plus and len(near) >= len(residuals) - slips:
            midrange = (near.min() + near.max()) / 2
            if (np.abs(near - midrange) <= reaches[~is_slip]).all():
                return float(midrange)
    return None


def screened_rows(rows: int) -> Array:
    """Groups × rows. A group's rows lie far apart, since neighbours may be alike."""
    spread = np.arange(rows)[:: math.ceil(rows / SCREENED_ROWS)]
    groups = len(spread) // GROUP_ROWS
    return spread[: groups * GROUP_ROWS].reshape(GROUP_ROWS, groups).T


def likeness(terms: Array, targets: Array) -> Array:
    """Terms × targets: the size of their mean correlation within groups of screened rows.

    Each is given as groups × rows. A gap or a typing error spoils only its own group.
    """
    (first, in_first), (second, in_second) = _directions(terms), _directions(targets)
    return np.abs(first @ second.T) / (in_first @ in_second.T).clip(MIN_SPARE_ROWS)


def _directions(values: Array) -> tuple[Array, Array]:
    """Each group centred and of unit length, and whether it varies and has no gap."""
    with np.errstate(all="ignore"):
        centred = values - values.mean(axis=2, keepdims=True)
        lengths = np.linalg.norm(centred, axis=2)
        counts = lengths > FLOAT64_ERROR * np.abs(values[:, :, 0])
        counts &= np.isfinite(lengths)
        directions = np.where(counts[:, :, None], centred / lengths[:, :, None], 0)
    return directions.reshape(len(values), -1).astype(np.float32), counts.astype(np.float32)
