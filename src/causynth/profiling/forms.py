"""The forms of value that are detailed enough to point at somebody, in any language.

A form belongs to a column's distinct values. It says nothing of whom they describe: a hospital has
a name and a telephone number too. The forms of text are found here, and those of numbers and dates
in `quantities`.
"""

import re
import unicodedata
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

Form: TypeAlias = Literal[
    "e-mail", "name", "prose", "long number", "code", "serial", "birth date", "date", "precise"
]

FORM_WEIGHTS: dict[Form | None, int] = {
    "e-mail": 3,
    "birth date": 2,
    "name": 1,
    "prose": 1,
    "long number": 1,
    "code": 1,
}
"""How strongly a form suggests a person. Groups often have one or two of the light ones."""
CONCLUSIVE_WEIGHT = 3
"""Columns that move together and weigh this much are a person's."""
MEASURED_FORMS: tuple[Form, ...] = ("birth date", "date", "precise")
"""These forms are quantities, which can be drawn afresh. The others can only be replaced."""

EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"

INSPECTED_LEVELS = 1_000
"""About this many levels are read to tell a form. More would cost time, and add little."""
MIN_FORM_SHARE = 0.8
"""The share of levels that must have a form, which leaves room for slips and placeholders."""
MIN_EMAIL_SHARE = 0.2
"""Lower than for other forms, as a column of contacts may mix addresses with telephone numbers."""
MIN_SURNAME_SHARE = 0.5
"""A bare majority is enough, as such spelling never decides without other signs."""

MAX_NAME_WORDS = 7
MIN_PROSE_WORDS = MAX_NAME_WORDS + 1
"""Text that is too long for a name is a note, and people do not write the same one by chance."""
MAX_LOWER_CASE_NAME_WORDS = 4
"""Without capitals, only its shortness tells a name from a phrase."""
EAST_ASIAN_NAME_LENGTHS = range(2, 6)
"""Chinese and Korean names have no spaces, and only their length tells them from sentences."""
MAX_ABBREVIATION_LENGTH = 3
"""Such short words in ASCII, as "NY" or "GBR", are seldom names."""

MIN_CODE_DIGITS = 6
"""Shorter whole numbers are as likely to be amounts, years or areas' codes."""
MIN_CODE_CHARACTERS = 6
"""The shortest postcodes that single out a street have this many letters and digits."""
MIN_NUMBERS_PER_LABEL = 0.3
"""Distinct numbers for each label. Addresses have many, and "Grade 2 nausea" has few."""
MAX_COUNTED_LABELS = 100
"""Further labels ask for no more distinct numbers, as house numbers soon begin to repeat."""
MIN_SPELLINGS_PER_LABEL = 10
"""Possible spellings for each label in use. A calendar or a factorial design has one or two."""
MAX_COUNTED_POSITIONS = 12
"""The characters at each end of a label from which spellings are counted. Each costs a pass."""


def text_form(levels: pd.Series) -> Form | None:
    labels = inspected(levels)
    if labels.str.contains(EMAIL).mean() >= MIN_EMAIL_SHARE:
        return "e-mail"
    if labels.map(is_name).mean() >= MIN_FORM_SHARE:
        return "name"
    words = labels.str.count(r"\s+") + 1
    if words.median() >= MIN_PROSE_WORDS:
        return "prose"
    if labels.str.contains(r"\d").mean() >= MIN_FORM_SHARE:
        return _form_with_digits(labels)
    return None


def is_name(text: str) -> bool:
    """A few words, the first and last in one case; or a few characters of Chinese or Korean."""
    words = [word for word in re.split(r"[\s_,.]+", text) if word]
    if not words or not all(map(_may_be_in_name, text)):
        return False
    if len(words) == 1:
        is_east_asian = unicodedata.east_asian_width(text[0]) == "W"
        return is_east_asian and len(text) in EAST_ASIAN_NAME_LENGTHS
    first, last = words[0], words[-1]
    if first[0].isupper():
        return last[0].isupper() and len(words) <= MAX_NAME_WORDS
    return not last[0].isupper() and len(words) <= MAX_LOWER_CASE_NAME_WORDS


def may_be_surnames(levels: pd.Series) -> bool:
    """Whether labels of no form are at least spelled as surnames, nicknames or user names are."""
    labels = inspected(levels)
    text = labels.str
    is_one_word = ~text.contains(r"\s")
    is_title = text.istitle() & ~text.contains(r"\d")
    starts_with_letter = text[0].str.isalpha()
    may_be_surname = (is_one_word | is_title) & starts_with_letter & ~are_abbreviations(labels)
    return bool(may_be_surname.mean() > MIN_SURNAME_SHARE)


def are_abbreviations(labels: pd.Series) -> pd.Series:
    return (labels.str.len() <= MAX_ABBREVIATION_LENGTH) & labels.str.isascii()


def inspected(levels: pd.Series) -> pd.Series:
    """Levels at even steps through all of them."""
    step = max(len(levels) // INSPECTED_LEVELS, 1)
    return levels.iloc[::step]


def _may_be_in_name(character: str) -> bool:
    is_letter_or_accent = unicodedata.category(character)[0] in "LM"
    return is_letter_or_accent or character in " _,.-'’\u3000"


def _form_with_digits(labels: pd.Series) -> Form | None:
    if _are_serial(labels):
        return "serial"
    digits = labels.str.replace(r"\D", "", regex=True)
    ends_as_band = digits.str[-1].isin(["0", "9"])  # Such as 17500-19999.
    if ends_as_band.mean() >= MIN_FORM_SHARE:
        return None
    usual_digits = digits.str.len().median()
    if usual_digits >= MIN_CODE_DIGITS and labels.str.count(r"\d+").median() == 1:
        return "long number"
    if not _are_codes(labels, digits):
        return None
    return "long number" if usual_digits > MIN_CODE_DIGITS else "code"


def _are_serial(labels: pd.Series) -> bool:
    """Whether the labels are one word and a short number, as in P001, P002."""
    short_number = f"[0-9]{{1,{MIN_CODE_DIGITS - 1}}}"
    prefixes = labels.str.extract(rf"^(\D*){short_number}$")[0]
    with_commonest_prefix = prefixes.value_counts().max()
    return bool(with_commonest_prefix >= MIN_FORM_SHARE * len(labels))


def _are_codes(labels: pd.Series, digits: pd.Series) -> bool:
    """Whether the labels are long, have numbers of their own, and are a few of all possible."""
    if labels.map(_letters_and_digits).median() < MIN_CODE_CHARACTERS:
        return False
    counted_labels = min(len(labels), MAX_COUNTED_LABELS)
    if digits.nunique() < MIN_NUMBERS_PER_LABEL * counted_labels:
        return False
    return _possible_spellings(labels) > MIN_SPELLINGS_PER_LABEL * len(labels)


def _letters_and_digits(text: str) -> int:
    return sum(character.isalnum() for character in text)


def _possible_spellings(labels: pd.Series) -> float:
    """How many labels the characters at each position could spell. "1998 Q1" allows few."""
    positions = range(min(labels.str.len().max(), MAX_COUNTED_POSITIONS))
    from_start = [labels.str[position].nunique(dropna=False) for position in positions]
    from_end = [labels.str[-1 - position].nunique(dropna=False) for position in positions]
    return float(min(np.prod(from_start, dtype=float), np.prod(from_end, dtype=float)))
