"""Finding the table in a grid of text cells, as a CSV file or a worksheet holds it."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from causynth.errors import InputError
from causynth.profiling.forms import EMAIL, is_name
from causynth.profiling.hints import hint_of
from causynth.reading.parsing import is_missing

HEAD_ROWS = 200

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*"
_VALUE = rf"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?|{_DATE}"


def find_header(
    rows: Sequence[Sequence[str]], where: str, has_header: bool
) -> tuple[int, list[str]]:
    """The index of the header among the first rows, below any title, and its cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{where} is empty.")
    # The upper quartile is the table's width, whatever a title or one overlong line holds.
    counts = sorted(count for count in filled if count)
    width = counts[len(counts) * 3 // 4]
    candidates = [
        i for i, count in enumerate(filled) if count > width / 2 or _is_indexed(rows[i], width)
    ]
    index = candidates[0]
    for below in candidates[1:3]:
        if (
            filled[index] < filled[below]
            and not _values(rows[below])
            and any(map(_values, rows[below + 1 :]))
        ):
            index = below
    header = [cell.strip() for cell in rows[index]]
    body = [[cell.strip() for cell in row] for row in rows[index + 1 :]]
    if not has_header and _is_data(header, [row for row in body if row != header]):
        # Column names are printed and released, so a real row must not become them.
        raise InputError(
            f"{where} line {index + 1} holds values where column names belong. Add a header row, "
            'or if these are the names, set "header" under "read" to true.'
        )
    return index, header


def _is_data(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is like those below it. Types decide, and only where they are silent do spellings."""
    columns = [
        [cell for cell in column if not is_missing(cell)]
        for column in zip_longest(*body, fillvalue="")
    ]
    pairs = [
        (cell, column)
        for cell, column in zip(first, columns, strict=False)
        if not is_missing(cell) and column
    ]
    if _is_series([(cell, column) for cell, column in pairs if _type(cell) == "number"]):
        pairs = [(cell, column) for cell, column in pairs if _type(cell) != "number"]
    if any(re.search(EMAIL, cell) for cell in first):
        return True
    votes = sum(_type_vote(cell, column) for cell, column in pairs)
    if votes:
        return votes > 0
    return any(_is_spelled_like(cell, column) for cell, column in pairs)


def _type_vote(cell: str, column: Sequence[str]) -> int:
    """1 if the cell has the type of the column's cells, -1 if they have one and it has not, and else 0."""
    types = [_type(each) for each in column]
    if _type(cell) and _type(cell) in types:
        return 1
    return -1 if sum(map(bool, types)) > len(types) / 2 and cell not in column else 0


def _type(cell: str) -> str:
    """Empty for words."""
    patterns = {"date": _DATE, "number": _VALUE, "e-mail": EMAIL}
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, cell)), "")


def _is_spelled_like(cell: str, column: Sequence[str]) -> bool:
    if cell in column:
        return True
    if hint_of(cell):
        return False
    tests = (
        lambda text: bool(re.search(r"^\d|\d.*\d.*\d", text)),
        lambda text: is_name(text) and text.istitle(),
    )
    return any(test(cell) and sum(map(test, column)) > len(column) / 2 for test in tests)


def _is_series(numbers: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether rising whole numbers are column names, as 0, 1, 2, years or doses are. Each comes with its column."""
    if len(numbers) < 2 or not all(cell.isdecimal() for cell, _ in numbers):
        return False
    heads = np.array([float(cell) for cell, _ in numbers])
    steps = np.diff(heads)
    if (steps <= 0).any():
        return False
    is_even = len(set(steps)) == 1 and (len(steps) > 1 or steps[0] == 1)
    # In a real row, numbers rise because their columns do. A series stands over columns that are alike.
    ranges = [
        pd.to_numeric(pd.Series(column), errors="coerce").quantile([0, 1]).to_numpy()
        for _, column in numbers
    ]
    far_out = [
        abs(head - (low + high) / 2) > 2 * (high - low + 1)
        for head, (low, high) in zip(heads, ranges, strict=True)
    ]
    are_alike = len(heads) > 2 and max(low for low, _ in ranges) < min(high for _, high in ranges)
    return bool(is_even or are_alike or np.mean(far_out) > 0.5)


def _values(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if re.fullmatch(_VALUE, cell.strip())]


def _is_indexed(row: Sequence[str], width: int) -> bool:
    """Whether this is the header of one named column beside unnamed row numbers."""
    return len(row) == width == 2 and not row[0].strip() and bool(row[1].strip())
