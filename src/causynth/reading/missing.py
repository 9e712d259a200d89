"""The ways in which text files spell a missing value."""

import pandas as pd

from causynth.data.numerals import all_match

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat")
"""In lower case. These are missing in any column."""
_EXCEL_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!")
NONE = "none"
MISSING_AMONG_NUMBERS = ("?", ".", "-", "--", "–", "—", "na", NONE, "missing", *_EXCEL_ERRORS)
"""Among words these are labels. So is "None" among a few grades, even if they are numbers."""
MIN_CODES_BESIDE_NA = 3
"""Among so many two-letter codes, NA is Namibia or North America. Beside only two, such as OK and
NO, it is more likely a gap."""


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or would be among numbers."""
    lowered = cell.lower()
    return lowered in MISSING or lowered in MISSING_AMONG_NUMBERS


def with_gaps(cells: pd.Series) -> pd.Series:
    """The column, with the spellings of `MISSING` made missing."""
    is_gap = cells.str.lower().isin(MISSING) & (cells != "Na")  # That is sodium, or a name.
    others = cells[~is_gap].dropna()
    if all_match(others, "[A-Z]{2}") and others.nunique() >= MIN_CODES_BESIDE_NA:
        is_gap &= cells != "NA"
    return cells.mask(is_gap)
