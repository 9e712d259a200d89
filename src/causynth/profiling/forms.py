"""The forms of value that are detailed enough to point at somebody, in any language.

A form belongs to a column's distinct values. It says nothing of whom they describe: a hospital has a
name and a telephone number too.
"""

import re
import unicodedata
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causynth.records import Array

Form: TypeAlias = Literal[
    "e-mail", "name", "prose", "long number", "code", "serial", "birth date", "date", "precise"
]

WEIGHTS: dict[Form | None, int] = {
    "e-mail": 3,
    "birth date": 2,
    "name": 1,
    "prose": 1,
    "long number": 1,
    "code": 1,
}
"""How strongly a form suggests a person. Groups often have one or two of the light ones."""
CONCLUSIVE = 3
"""Columns that move together and weigh this much are a person's."""
MEASURED: tuple[Form, ...] = ("birth date", "date", "precise")
"""These forms are quantities, which can be drawn afresh. The others can only be replaced."""

EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"

INSPECTED_VALUES = 1_000
MOST = 0.8
"""The share of values that must have a form, which leaves room for slips and placeholders."""
PROSE_WORDS = 7
"""More words than a name has. People do not write the same note by chance."""
MIN_BIRTH_DATES = 13
"""A shorter list of old dates is as likely to be of launches or elections."""
CODE_DIGITS = 6
"""Shorter whole numbers are as likely to be amounts, years or areas' codes."""
LEAST_LONG_NUMBER = 1_000_000
"""Where digits are held as a number, six of them are too often a price or an income."""
LARGEST_AMOUNT = 1e8
"""Longer numbers of one length are codes, whose prefixes can give them any shape."""
HUMPED = 0.36
"""The share of their range that the middle half of amounts takes: about 0.27 if normal, and 0.5 if uniform."""
MIN_SHAPED = 30
"""Fewer numbers show no shape."""
CODE_CHARACTERS = 6
"""The shortest postcodes that single out a street have this many letters and digits."""
OWN_DIGITS = 0.3
"""Distinct numbers for each label, among up to 100. Addresses have many, and "Grade 2 nausea" has few."""
PRECISE_DIGITS = 6
"""Two people hardly share this many significant digits by chance."""
BIRTH_SPAN_DAYS = 3_650
"""Births are spread over decades, and most visits and orders over fewer years."""
LIKE_GAPS = 1.3
REGULAR = 0.4
"""The share of neighbouring gaps within `LIKE_GAPS` times each other: near 1 on a scale, and 0.13 at random."""
SMOOTH = 0.5
"""The share of chance variation that is left between neighbours in a smooth series."""
SPARSE = 10
"""Possible spellings for each label in use. A calendar or a factorial design has one or two."""


def text_form(levels: pd.Series) -> Form | None:
    shown = _inspected(levels)
    # A column of contacts may mix e-mail addresses with telephone numbers.
    if shown.str.contains(EMAIL).mean() > 1 - MOST:
        return "e-mail"
    if shown.map(is_name).mean() >= MOST:
        return "name"
    if shown.str.count(r"\s+").median() >= PROSE_WORDS:
        return "prose"
    if shown.str.contains(r"\d").mean() < MOST:
        return None
    if _is_numbered(shown):
        return "serial"
    digits = shown.str.replace(r"\D", "", regex=True)
    if digits.str[-1].isin(["0", "9"]).mean() >= MOST:
        return None  # The ends of bands, such as 17500-19999.
    if digits.str.len().median() >= CODE_DIGITS and shown.str.count(r"\d+").median() == 1:
        return "long number"
    is_long = shown.map(lambda text: sum(map(str.isalnum, text))).median() >= CODE_CHARACTERS
    has_own_digits = digits.nunique() >= OWN_DIGITS * min(len(shown), 100)
    if not (is_long and has_own_digits and _is_sparse(shown)):
        return None
    return "long number" if digits.str.len().median() > CODE_DIGITS else "code"


def number_form(levels: Array) -> Form | None:
    """`levels` are sorted."""
    is_detailed = is_precise(_inspected(pd.Series(levels)).to_numpy()).mean() >= MOST
    if not is_detailed:
        return None
    if not (levels % 1).any() and levels[0] >= LEAST_LONG_NUMBER and not _are_amounts(levels):
        return "long number"
    return "precise" if is_scattered(levels) else None


def time_form(days: Array) -> Form | None:
    """`days` are sorted."""
    if not is_scattered(days):
        return None
    low, high = np.quantile(days, [0.05, 0.95])
    is_wide = high - low > BIRTH_SPAN_DAYS
    return (
        "birth date"
        if is_wide and len(days) >= MIN_BIRTH_DATES and not (days % 1).any()
        else "date"
    )


def may_be_surnames(levels: pd.Series) -> bool:
    """Whether labels of no form are at least spelled as surnames, nicknames or user names are."""
    shown = _inspected(levels)
    is_word = ~shown.str.contains(r"\s") | (shown.str.istitle() & ~shown.str.contains(r"\d"))
    is_word &= shown.str[0].str.isalpha()
    is_abbreviation = (shown.str.len() <= 3) & shown.str.isascii()
    return bool((is_word & ~is_abbreviation).mean() > 0.5)


def is_precise(values: Array) -> Array:
    """Whether each number has many significant digits, beyond the error of a 32-bit float."""
    size = np.where(values == 0, 1.0, np.abs(values))
    unit = 10 ** (np.floor(np.log10(size)) - PRECISE_DIGITS + 2)
    remainder = np.abs(size - np.round(size / unit) * unit)
    return remainder > size * np.finfo(np.float32).eps


def is_scattered(levels: Array) -> bool:
    """Whether sorted values lie at random, rather than on a scale such as the logarithms of 1, 2, 3."""
    gaps = np.diff(levels)
    if len(gaps) < 2:
        return False
    ratios = np.maximum(gaps[1:], gaps[:-1]) / np.minimum(gaps[1:], gaps[:-1])
    return bool(np.mean(ratios < LIKE_GAPS) < REGULAR)


def roughness(values: Array) -> float:
    """How far each number is from the one before, where chance gives 1: half von Neumann's ratio, on ranks."""
    ranks = pd.Series(values).rank().to_numpy()
    return (
        float(np.square(np.diff(ranks)).mean() / (2 * ranks.var())) if len(set(ranks)) > 1 else 0.0
    )


def is_smooth(values: Array) -> bool:
    return roughness(values) <= SMOOTH


def _inspected(levels: pd.Series) -> pd.Series:
    return levels.iloc[:: max(len(levels) // INSPECTED_VALUES, 1)]


def is_name(text: str) -> bool:
    """A few words, the first and last in the same case; or a few characters of Chinese or Korean."""
    is_spelled = all(
        unicodedata.category(each)[0] in "LM" or each in " _,.-'’\u3000" for each in text
    )
    words = [word for word in re.split(r"[\s_,.]+", text) if word]
    if not is_spelled or not words:
        return False
    if len(words) == 1:
        return 2 <= len(text) <= 5 and unicodedata.east_asian_width(text[0]) == "W"
    if words[0][0].isupper():
        return len(words) <= PROSE_WORDS and words[-1][0].isupper()
    return len(words) <= 4 and not words[-1][0].isupper()


def _are_amounts(levels: Array) -> bool:
    """Amounts differ in their number of digits, or thin out towards their ends. Codes do neither."""
    widths = pd.Series(np.floor(np.log10(levels)))
    if widths.value_counts(normalize=True).iloc[0] < MOST:
        return True
    low, lower, upper, high = np.quantile(levels, [0, 0.25, 0.75, 1])
    return bool(
        len(levels) >= MIN_SHAPED
        and high < LARGEST_AMOUNT
        and upper - lower < HUMPED * (high - low)
    )


def _is_numbered(levels: pd.Series) -> bool:
    """Whether the labels are one word and a short number, as in P001, P002."""
    parts = levels.str.extract(rf"^(\D*)[0-9]{{1,{CODE_DIGITS - 1}}}$")[0]
    return bool(parts.value_counts().max() >= MOST * len(levels))


def _is_sparse(levels: pd.Series) -> bool:
    """Whether the labels are a few of all that their characters could spell. "1998 Q1" and its like are most."""
    positions = range(min(levels.str.len().max(), 2 * CODE_CHARACTERS))
    from_start = [levels.str[position].nunique(dropna=False) for position in positions]
    from_end = [levels.str[-1 - position].nunique(dropna=False) for position in positions]
    spellings = min(np.prod(from_start, dtype=float), np.prod(from_end, dtype=float))
    return bool(spellings > SPARSE * len(levels))
