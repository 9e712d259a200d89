"""The forms of numbers and dates, and how smoothly a sequence of numbers runs."""

import numpy as np
import pandas as pd

from causynth.profiling.forms import MIN_FORM_SHARE, Form, inspected
from causynth.records import Array

MAX_ROUND_DIGITS = 5
"""Two people hardly share more significant digits than this by chance."""
LEAST_LONG_NUMBER = 1_000_000
"""Where digits are held as a number, six of them are too often a price or an income."""
LARGEST_AMOUNT = 1e8
"""Longer numbers of one length are codes, whose prefixes can give them any shape."""
MAX_QUARTILE_RANGE_OF_AMOUNTS = 0.36
"""As a share of the whole range. It is about 0.27 for normal numbers, and 0.5 for uniform ones."""
MIN_LEVELS_FOR_SHAPE = 30
"""The quartiles of fewer numbers vary too much to tell those two apart."""

MIN_BIRTH_DATES = 13
"""A shorter list of old dates is as likely to be of launches or elections."""
MIN_BIRTH_SPAN_DAYS = 3_650
"""Births are spread over decades, and most visits and orders over fewer years."""
BIRTH_SPAN_QUANTILES = (0.05, 0.95)
"""The span is taken between these, so that a mistyped year does not widen it."""

MAX_RATIO_OF_LIKE_GAPS = 1.3
MIN_LIKE_GAPS_ON_SCALE = 0.4
"""The share of neighbouring gaps that are alike is near 1 on a scale, and 0.13 at random."""
MAX_SMOOTH_ROUGHNESS = 0.5
"""Halfway between a perfectly smooth sequence, at 0, and a shuffled one, at 1."""


def number_form(levels: Array) -> Form | None:
    """`levels` are sorted."""
    numbers = inspected(pd.Series(levels)).to_numpy()
    if is_precise(numbers).mean() < MIN_FORM_SHARE:
        return None
    if are_whole(levels) and levels[0] >= LEAST_LONG_NUMBER and not _are_amounts(levels):
        return "long number"
    return "precise" if _are_scattered(levels) else None


def time_form(days: Array) -> Form | None:
    """`days` are sorted."""
    if not _are_scattered(days):
        return None
    early, late = np.quantile(days, BIRTH_SPAN_QUANTILES)
    spans_decades = late - early > MIN_BIRTH_SPAN_DAYS
    if spans_decades and len(days) >= MIN_BIRTH_DATES and are_whole(days):
        return "birth date"
    return "date"


def are_whole(numbers: Array | pd.Series) -> bool:
    return not (numbers % 1).any()


def is_precise(values: Array) -> Array:
    """Whether each number has many significant digits, beyond the error of a 32-bit float."""
    size = np.where(values == 0, 1.0, np.abs(values))
    leading_power = np.floor(np.log10(size))
    last_round_digit = 10 ** (leading_power - MAX_ROUND_DIGITS + 1)
    rounded = np.round(size / last_round_digit) * last_round_digit
    lost_by_rounding = np.abs(size - rounded)
    float_error = size * np.finfo(np.float32).eps
    return lost_by_rounding > float_error


def roughness(values: Array) -> float:
    """How far each number is from the one before, where chance gives 1.

    It is half von Neumann's ratio, on the ranks r: mean((rᵢ₊₁ − rᵢ)²) / (2 var r).
    """
    ranks = pd.Series(values).rank().to_numpy()
    if len(set(ranks)) <= 1:
        return 0.0
    mean_square_step = np.square(np.diff(ranks)).mean()
    return float(mean_square_step / (2 * ranks.var()))


def is_smooth(values: Array) -> bool:
    return roughness(values) <= MAX_SMOOTH_ROUGHNESS


def _are_scattered(levels: Array) -> bool:
    """Whether sorted values lie at random, and not on a scale such as log 1, log 2, log 3."""
    gaps = np.diff(levels)
    before, after = gaps[:-1], gaps[1:]
    if not len(before):
        return False
    ratios = np.maximum(before, after) / np.minimum(before, after)
    share_alike = np.mean(ratios < MAX_RATIO_OF_LIKE_GAPS)
    return bool(share_alike < MIN_LIKE_GAPS_ON_SCALE)


def _are_amounts(levels: Array) -> bool:
    """Amounts differ in their number of digits, or thin out at their ends. Codes do neither."""
    lengths = pd.Series(np.floor(np.log10(levels)))
    share_of_usual_length = lengths.value_counts(normalize=True).max()
    if share_of_usual_length < MIN_FORM_SHARE:
        return True
    least, lower, upper, greatest = np.quantile(levels, [0, 0.25, 0.75, 1])
    if len(levels) < MIN_LEVELS_FOR_SHAPE or greatest >= LARGEST_AMOUNT:
        return False
    return bool(upper - lower < MAX_QUARTILE_RANGE_OF_AMOUNTS * (greatest - least))
