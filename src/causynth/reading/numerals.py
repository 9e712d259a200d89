"""Reading numbers as people spell them: with either decimal mark, thousands marks and units."""

import re

import pandas as pd

QUICK_LOOK_CELLS = 50
"""A pattern is tried on so many cells first, to rule columns out early. No result rests on it."""
CELLS_SCREENED_BEFORE_PARSING = 1_000
"""A slow step is skipped if so many cells show no need of it. More miss less, but take longer."""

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
    if text.empty or not text.head(QUICK_LOOK_CELLS).str.fullmatch(pattern).all():
        return False
    return bool(text.str.fullmatch(pattern).all())


def bare_numerals(text: pd.Series) -> pd.Series:
    """The text without a currency or per cent sign, and with a plain minus in front."""
    if not text.head(CELLS_SCREENED_BEFORE_PARSING).str.isascii().all():
        text = text.str.normalize("NFKC")  # Full-width digits become plain ones.
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)  # 3.5-
    text = text.str.replace("−", "-")  # The typographic minus.
    text = text.str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)  # (3.5)
    text = text.str.replace(r"^-([$€£¥])", r"\1-", regex=True)  # -$3.5
    return text.str.replace(_UNIT, "", regex=True)


def decimal_marks(numerals: pd.Series) -> set[str]:
    """The marks under which all the cells are numbers: neither for words, and both for 1.234."""
    return {mark for mark, pattern in NUMBER.items() if all_match(numerals, pattern)}


def are_codes(text: pd.Series) -> bool:
    """Leading zeros, or more digits than an integer holds, mark postcodes and the like."""
    return bool(text.str.fullmatch(_PADDED_OR_LONG_DIGITS).any())


def parse_numbers(numerals: pd.Series, decimal_mark: str) -> pd.Series:
    """Integers if all are whole and fit, and otherwise floats."""
    thousands_mark = re.escape(_THOUSANDS_MARK[decimal_mark])
    plain = numerals.str.replace(rf"[{thousands_mark}{_SPACES}]|^\+", "", regex=True)
    plain = plain.str.replace(decimal_mark, ".")
    if all_match(plain, _INT64):
        return plain.astype("int64[pyarrow]").astype("Int64")
    return plain.astype("float64[pyarrow]").astype("float64")
