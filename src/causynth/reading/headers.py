"""Telling a row of column names from a row of data."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from causynth.profiling.forms import EMAIL, is_name
from causynth.profiling.hints import hint_of
from causynth.reading.missing import is_missing

FAR_OUT_RANGES = 2
"""A number so many ranges from the middle of the column below it is hardly one of its values."""
MIN_TELLING_SERIES = 3
"""Any two numbers are evenly spaced, and two columns are often alike, so two show no pattern."""

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*"
_NUMBER_CELL = r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?"
_TYPES = {"date": _DATE, "number": _NUMBER_CELL, "e-mail": EMAIL}
_CODE_LIKE_CELL = r"^\d|\d.*\d.*\d"
"""A digit first, or three anywhere, as in an address or a postcode."""


class _Column(NamedTuple):
    """A cell of the first row, and the filled cells below it."""

    top: str
    below: list[str]


def is_value(cell: str) -> bool:
    """Whether the cell is a number or a date."""
    return _type_of(cell) in ("date", "number")


def is_data_row(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is like those below it.

    The columns' types vote. Only where they tie do the spellings of words decide.
    """
    if any(re.search(EMAIL, cell) for cell in first):
        return True
    columns = _filled_columns(first, body)
    under_numbers = [column for column in columns if _type_of(column.top) == "number"]
    if _is_series(under_numbers):
        columns = [column for column in columns if _type_of(column.top) != "number"]
    votes = sum(map(_type_vote, columns))
    if votes != 0:
        return votes > 0
    return any(map(_is_spelled_alike, columns))


def _filled_columns(first: Sequence[str], body: Sequence[Sequence[str]]) -> list[_Column]:
    columns = []
    for top, cells in zip(first, zip_longest(*body, fillvalue=""), strict=False):
        below = [cell for cell in cells if not is_missing(cell)]
        if below and not is_missing(top):
            columns.append(_Column(top, below))
    return columns


def _type_of(cell: str) -> str | None:
    """None for words."""
    for name, pattern in _TYPES.items():
        if re.fullmatch(pattern, cell):
            return name
    return None


def _type_vote(column: _Column) -> int:
    """1 for data: the top cell has a type found below. -1 for a name: it stands over another."""
    top_type = _type_of(column.top)
    types_below = [_type_of(cell) for cell in column.below]
    if top_type and top_type in types_below:
        return 1
    is_typed = _mostly([found is not None for found in types_below])
    if is_typed and column.top not in column.below:
        return -1
    return 0


def _is_spelled_alike(column: _Column) -> bool:
    """Whether the top cell recurs below, or is a code among codes, or a name among names."""
    if column.top in column.below:
        return True
    if hint_of(column.top):  # A known header, such as "Patient Name".
        return False
    for has_form in (_is_code, _is_proper_name):
        if has_form(column.top) and _mostly([has_form(cell) for cell in column.below]):
            return True
    return False


def _is_code(cell: str) -> bool:
    return re.search(_CODE_LIKE_CELL, cell) is not None


def _is_proper_name(cell: str) -> bool:
    return is_name(cell) and cell.istitle()


def _is_series(columns: Sequence[_Column]) -> bool:
    """Whether rising whole numbers on top are column names, as 0, 1, 2, years or doses are."""
    if len(columns) < 2 or not all(column.top.isdecimal() for column in columns):
        return False
    tops = np.array([float(column.top) for column in columns])
    steps = np.diff(tops)
    if (steps <= 0).any():
        return False

    ranges = [_range_of(column.below) for column in columns]
    lows, highs = zip(*ranges, strict=True)
    if len(tops) >= MIN_TELLING_SERIES:
        is_evenly_spaced = (steps == steps[0]).all()
        # A real row's numbers rise because their columns do. A series is over columns that overlap.
        columns_overlap = max(lows) < min(highs)
        if is_evenly_spaced or columns_overlap:
            return True
    elif steps[0] == 1:
        return True
    return _mostly(list(map(_is_far_out, tops, lows, highs)))


def _range_of(cells: list[str]) -> tuple[float, float]:
    """The least and the greatest of the cells that are numbers."""
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce")
    low, high = numbers.quantile([0, 1]).to_numpy()
    return low, high


def _is_far_out(number: float, low: float, high: float) -> bool:
    middle = (low + high) / 2
    whole_numbers_spanned = high - low + 1
    return abs(number - middle) > FAR_OUT_RANGES * whole_numbers_spanned


def _mostly(flags: Sequence[bool]) -> bool:
    return bool(np.count_nonzero(flags) > len(flags) / 2)
