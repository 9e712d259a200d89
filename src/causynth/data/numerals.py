"""Reading numbers as people spell them: with either decimal mark, thousands marks and units."""

import re

import pandas as pd

QUICK_LOOK_CELLS = 50
"""A pattern is tried on so many cells first, to rule columns out early. No result rests on it."""
CELLS_SCREENED_BEFORE_PARSING = 1_000
"""A slow step is skipped if so many cells show no need of it. More miss less, but take longer."""

MAX_LISTED_VALUES = 12
"""So few distinct values may well be labels, such as 1, 2, 3 and "4 or more"."""
MIN_ROWS_OF_A_CODE = 5
MAX_DENSITY_OF_CODES = 0.1
"""Codes recur, and leave most of the numbers between them unused. Measurements do not do both."""

_SPACES = " '\u00a0\u202f’"
"""These set thousands apart under either decimal mark."""
_THOUSANDS_MARK = {".": ",", ",": "."}
_UNIT = r"^[$€£¥]\s?|\s?[$€£¥%]$"
_INT64 = r"-?\d{1,18}"
_PADDED_OR_LONG_DIGITS = r"0\d+|\d{19,}"


def _number_pattern(decimal_mark: str) -> str:
    in_thousands = rf"[1-9]\d{{0,2}}(?:[{_THOUSANDS_MARK[decimal_mark]}{_SPACES}]\d{{3}})+"
    from_whole_part = rf"(?:\d+|{in_thousands})(?:[{decimal_mark}]\d*)?"
    from_mark = rf"[{decimal_mark}]\d+"
    exponent = r"(?:[eE][-+]?\d+)?"
    return rf"[-+]?(?:{from_whole_part}|{from_mark}){exponent}|[-+]?(?i:inf|infinity)"


NUMBER = {mark: _number_pattern(mark) for mark in (".", ",")}
"""The pattern of a number, under each decimal mark."""


def all_match(text: pd.Series, pattern: str) -> bool:
    """Whether there are cells, and all of them match."""
    # Python remembers a compiled pattern. Arrow takes a millisecond to compile it every time.
    first_cells = text.head(QUICK_LOOK_CELLS).astype(object)
    if text.empty or not first_cells.str.fullmatch(pattern, na=False).all():
        return False
    return bool(text.str.fullmatch(pattern).all())


def bare_numerals(text: pd.Series, are_grades: bool = False) -> pd.Series:
    """The text without a currency or per cent sign, and with a plain minus in front.

    An accountant's 2- or (2) is negative, but not a grade that is spelled so.
    """
    if not text.head(CELLS_SCREENED_BEFORE_PARSING).str.isascii().all():
        text = text.str.normalize("NFKC")  # Full-width digits become plain ones.
    text = text.str.replace("−", "-")  # The typographic minus.
    if not are_grades:
        text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)  # 3.5-
        text = text.str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)  # (3.5)
    text = text.str.replace(r"^-([$€£¥])", r"\1-", regex=True)  # -$3.5
    return text.str.replace(_UNIT, "", regex=True)


def decimal_marks(numerals: pd.Series) -> set[str]:
    """The marks under which all the cells are numbers: neither for words, and both for 1.234."""
    return {mark for mark, pattern in NUMBER.items() if all_match(numerals, pattern)}


def are_codes(text: pd.Series) -> bool:
    """Whether numbers would lose what the cells say, as of 02139, 038.9, or 250.0 beside 250.00."""
    values = text.drop_duplicates()
    if values.str.fullmatch(_PADDED_OR_LONG_DIGITS).any():
        return True
    decimals = values[values.str.fullmatch(r"\d+\.\d+")]
    places = decimals.str.len() - decimals.str.find(".") - 1
    if places.nunique() < 2:
        return False
    if decimals.str.match(r"0\d").any():
        return True
    numbers = decimals.astype(float)
    if numbers.is_unique or len(text) < MIN_ROWS_OF_A_CODE * len(values):
        return False
    between = (numbers.max() - numbers.min()) * 10 ** (places.max() - 1)
    return bool(len(values) < MAX_DENSITY_OF_CODES * between)


def parse_numbers(numerals: pd.Series, decimal_mark: str) -> pd.Series:
    """Integers if all are whole and fit, and otherwise floats."""
    thousands_mark = re.escape(_THOUSANDS_MARK[decimal_mark])
    plain = numerals.str.replace(rf"[{thousands_mark}{_SPACES}]|^\+", "", regex=True)
    plain = plain.str.replace(decimal_mark, ".")
    if all_match(plain, _INT64):
        return plain.astype("int64[pyarrow]").astype("Int64")
    return plain.astype("float64[pyarrow]").astype("float64")
