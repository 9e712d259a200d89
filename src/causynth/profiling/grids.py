"""The grid on which a column's numbers lie, and their decimal places."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd

from causynth.data.dtypes import DAY_MS, Dtype
from causynth.profiling.keys import MAX_SCALE_LEVELS
from causynth.records import Array

MAX_DECIMALS = 8
"""Numbers with more are taken to be unrounded."""
MIN_USUAL_SHARE = 0.95
MAX_USUAL_DECIMALS = 3
"""So many people's values set the decimals of draws, though a few others have more."""
MAX_EXACT_INTEGER = 2**53
"""Every larger float is whole, so its decimal places cannot be told."""
DOUBLE_ERROR = 2 * float(np.finfo(np.float64).eps)
SINGLE_ERROR = 2 * float(np.finfo(np.float32).eps)
"""One error from storing a decimal as a float, and one from multiplying it by a power of ten."""
MAX_STEPS_IN_SINGLE_PRECISION = 500_000
"""From 0. Further out, that error is so large a part of a step that any number would fit."""
MIN_ROUNDINGS_IN_A_STEP = 3
"""Each level then fits a grid by chance at most one time in three, and they are many."""
MAX_DENOMINATOR = 100
"""It covers means of a questionnaire's items, months in years, and minutes in hours."""


def grid_of(levels: Array, dtype: Dtype) -> tuple[float, int | None, float]:
    """The step between possible values (0 if there is none), their decimal places, and their error.

    The step is the greatest common divisor of the gaps. A few levels may have a large one by
    chance, so theirs is at most a day, or one in the last decimal place.
    """
    are_few = len(levels) <= MAX_SCALE_LEVELS
    if dtype.is_time or dtype.family in ("duration", "time"):
        step_ms = _common_step(levels * DAY_MS)
        if are_few:
            step_ms = math.gcd(step_ms, DAY_MS)
        return step_ms / DAY_MS, None, 0.0
    decimals, error = _decimal_places(levels, is_single="32" in dtype.name)
    step = 0.0
    if decimals is not None:
        scale = 10**decimals
        step = (1 if are_few else _common_step(levels * scale)) / scale
    if not are_few and (wider := _step_before_rounding(levels, step)):
        return wider, decimals, 0.0
    return step, decimals, error


def usual_decimals(people: pd.Series, decimals: int | None) -> int | None:
    levels = people.index.to_numpy(dtype=float)
    for fewer in range(MAX_USUAL_DECIMALS + 1 if decimals is None else decimals):
        is_written = np.isclose(levels, levels.round(fewer), rtol=DOUBLE_ERROR, atol=0)
        if people[is_written].sum() >= MIN_USUAL_SHARE * people.sum():
            return fewer
    return None


def _step_before_rounding(levels: Array, rounding: float) -> float | None:
    """Of a wider grid that has no short decimals: thirds of a point, or whole pounds in kilos."""
    errors = rounding / 2 + SINGLE_ERROR * np.abs(levels)
    gaps = np.diff(levels)
    if gaps.min() < MIN_ROUNDINGS_IN_A_STEP * 2 * errors.max():
        return None
    single_gaps = gaps[np.round(gaps / gaps.min()) == 1]
    counts = np.append(0, np.round(gaps / single_gaps.mean()).cumsum())
    counts += np.round(levels[0] * counts[-1] / np.ptp(levels))
    is_zero = counts == 0
    ends = (levels[~is_zero] + [[-1], [1]] * errors[~is_zero]) / counts[~is_zero]
    least, greatest = ends.min(axis=0).max(), ends.max(axis=0).min()
    if least > greatest or levels[is_zero].any():
        return None
    step = float(least + greatest) / 2
    fraction = float(Fraction(step).limit_denominator(MAX_DENOMINATOR))
    return fraction if least <= fraction <= greatest else step


def _common_step(whole_numbers: Array) -> int:
    gaps = np.diff(np.round(whole_numbers).astype(np.int64))
    return int(np.gcd.reduce(gaps))


def _decimal_places(levels: Array, is_single: bool) -> tuple[int | None, float]:
    """The fewest that write every level, if any do, and the error of single precision, if that
    has to be allowed for. Statistics packages often store numbers so."""
    for decimals in range(MAX_DECIMALS + 1):
        scaled = levels * 10**decimals
        largest = np.abs(scaled).max()
        if largest > MAX_EXACT_INTEGER:
            break
        if np.allclose(scaled, np.round(scaled), rtol=DOUBLE_ERROR, atol=0):
            return decimals, 0.0
        may_be_single = is_single or largest <= MAX_STEPS_IN_SINGLE_PRECISION
        if may_be_single and np.allclose(scaled, np.round(scaled), rtol=SINGLE_ERROR, atol=0):
            return decimals, SINGLE_ERROR if largest <= MAX_STEPS_IN_SINGLE_PRECISION else 0.0
    return None, 0.0
