"""Measurements that cannot be read as they are spelled. As text, they would be replaced."""

from dataclasses import dataclass

import pandas as pd

from causynth.data.dates import DATE, SAS_DATETIME, TIME_OF_DAY
from causynth.data.notation import DURATION, Readings, readings_of, units_of
from causynth.data.numerals import (
    CELLS_SCREENED_BEFORE_PARSING,
    MAX_LISTED_VALUES,
    NUMBER,
    all_match,
    are_codes,
)

MIN_MEASURED_SHARE = 0.8
"""If this share of a column's distinct values are measurements, the others are stray remarks."""
MAX_UNITS = 5
"""More endings are those of codes, such as 1234 AB."""
PAIR = (
    r"([1-9]\d{0,2}(?:\.\d+)?)( ?[/+] ?)((?:0|[1-9]\d{0,2})(?:\.\d+)?)( ?[A-Za-z]{1,4}(?: ?Hg)?)?"
)
"""Such as 120/80 mmHg, or 34+4 weeks and days."""

_NUMBERS = "numbers"
_DATES = "dates"
_PAIRS = "pairs"
_LETTERED_CODE = r"[A-Za-z]{1,2}\d[\d.]*"
_OR_REPLACE = 'If the column holds no measurements, give it the kind "category" or "text".'
_REMEDY = f'Correct it, as BLQ to <LOQ, or list it under "missing". {_OR_REPLACE}'
UNREAD_TIMES = (
    "holds dates or times in a spelling that cannot be learned. Write them as in "
    f"2024-03-25 14:30, and a duration as a number. {_OR_REPLACE}"
)


@dataclass(frozen=True)
class Misfit:
    row: int
    """The label of the first cell at fault."""
    message: str


def find_misfit(values: pd.Series) -> Misfit | None:
    """`values` are a column's distinct cells. None if they are labels, codes or free text."""
    if len(values) <= MAX_LISTED_VALUES:
        return None
    if _spellings(values.head(CELLS_SCREENED_BEFORE_PARSING)).notna().mean() < MIN_MEASURED_SHARE:
        return None
    spellings = _spellings(values)
    if spellings.count() <= MAX_LISTED_VALUES:
        return None
    usual = spellings.mode()[0]
    strays = values[spellings != usual]
    if usual == _NUMBERS:
        readings = readings_of(values[spellings == usual])
        units = units_of(readings)
        are_lettered = len(strays) and strays.str.fullmatch(_LETTERED_CODE).all()
        if are_lettered or are_codes(readings["numeral"]) or units.nunique() > MAX_UNITS:
            return None
        if units.nunique() > 1:
            return Misfit(
                units.index[units != units.mode()[0]][0],
                "the numbers have several units, or only some have a unit or a remark. Give all "
                f"the same. {_OR_REPLACE}",
            )
    if strays.empty:
        return None
    row = strays.index[0]
    if {usual, spellings[row]} == {_NUMBERS, _DATES}:
        return Misfit(
            row,
            "dates are mixed with numbers, which may be a spreadsheet's counts of days. "
            "Format the whole column as dates, and save it again.",
        )
    return Misfit(row, f"a cell is not spelled like the {usual} around it. {_REMEDY}")


def is_measurement(values: pd.Series) -> bool:
    """Whether distinct cells are measurements that are learned and written as text."""
    has_clock = all_match(values, f"{TIME_OF_DAY}|{DURATION}|{SAS_DATETIME}")
    return has_clock or are_pairs(values) or Readings.of(values) is not None


def are_times(values: pd.Series) -> bool:
    """Whether distinct cells are dates or times, and too many for a list of labels."""
    pattern = f"{TIME_OF_DAY}|{DURATION}|{DATE}|{SAS_DATETIME}"
    return len(values) > MAX_LISTED_VALUES and all_match(values, pattern)


def are_pairs(values: pd.Series) -> bool:
    """Whether distinct cells each hold two readings, and are too many for a list of labels."""
    return len(values) > MAX_LISTED_VALUES and all_match(values, PAIR)


def _spellings(values: pd.Series) -> pd.Series:
    """What each cell is, or a gap if it is no measurement."""
    spellings = pd.Series(None, values.index, dtype=object)
    spellings[readings_of(values).index] = _NUMBERS
    patterns = [
        (_NUMBERS, NUMBER["."]),
        (_NUMBERS, NUMBER[","]),
        (_PAIRS, PAIR),
        ("times", f"{TIME_OF_DAY}|{DURATION}"),
        (_DATES, f"{DATE}|{SAS_DATETIME}"),
    ]
    for spelling, pattern in patterns:
        spellings[values.str.fullmatch(pattern)] = spelling
    return spellings
