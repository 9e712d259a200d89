"""Finding the table in a grid of text cells, as a CSV file or a worksheet holds it."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from causynth.errors import InputError
from causynth.table.forms import EMAIL

HEAD_ROWS = 200
YEARS = range(1800, 2101)

_VALUE = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*")


def find_header(rows: Sequence[Sequence[str]], where: str) -> tuple[int, list[str]]:
    """The index of the header among the first rows, below any title, and its cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{where} is empty.")
    # The upper quartile is the table's width, whatever a title or one overlong line holds.
    counts = sorted(count for count in filled if count)
    width = counts[len(counts) * 3 // 4]
    candidates = [i for i, count in enumerate(filled) if count > width / 2 or _is_indexed(rows[i], width)]
    index = candidates[0]
    for below in candidates[1:3]:
        if filled[index] < filled[below] and not _values(rows[below]) and any(map(_values, rows[below + 1 :])):
            index = below
    header = [cell.strip() for cell in rows[index]]
    body = [[cell.strip() for cell in row] for row in rows[index + 1 :]]
    if _is_data(header, [row for row in body if row != header]):
        # Column names are printed and released, so a real row must not become them.
        raise InputError(f"{where} line {index + 1} holds values where column names belong. Add a header row.")
    return index, header


def _is_data(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is like those below it in more columns than it stands out in."""
    columns = [[cell for cell in column if cell] for column in zip_longest(*body, fillvalue="")]
    is_series = _is_series(_values(first))
    votes = [
        _likeness(cell, column)
        for cell, column in zip(first, columns, strict=False)
        if cell and column and not (is_series and _VALUE.fullmatch(cell))
    ]
    return sum(votes) > 0 or (sum(votes) == 0 and any(re.search(EMAIL, cell) for cell in first))


def _likeness(cell: str, column: Sequence[str]) -> int:
    """1 if the cell could well be one of the column's, -1 if it could not, and 0 if nothing shows."""
    shapes = [_shape(each) for each in column]
    has_shape = sum(map(bool, shapes)) > len(shapes) / 2
    if cell in column or (_shape(cell) and _shape(cell) in shapes):
        return 1
    if has_shape and not _shape(cell):
        return -1
    # Names and addresses share words with each other, and seldom with their header.
    words = {word for each in column for word in each.split()}
    return int(len(cell.split()) > 1 and all(word in words for word in cell.split()))


def _shape(cell: str) -> str:
    """What is left of a cell without its own letters and digits. Plain words have no shape."""
    if _VALUE.fullmatch(cell):
        return "number"
    if re.search(EMAIL, cell):
        return "e-mail"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell)) if len(re.findall(r"\d", cell)) > 2 else ""


def _is_series(values: Sequence[str]) -> bool:
    """Whether numbers are column names, as 0, 1, 2 or years are."""
    if len(values) < 2 or not all(value.isdecimal() for value in values):
        return False
    numbers = [int(value) for value in values]
    steps = np.diff(np.array(numbers, dtype=float))
    is_even = len(set(steps)) == 1 and (len(steps) > 1 or steps[0] == 1)
    return bool((steps > 0).all() and (is_even or all(number in YEARS for number in numbers)))


def _values(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if _VALUE.fullmatch(cell.strip())]


def _is_indexed(row: Sequence[str], width: int) -> bool:
    """Whether this is the header of one named column beside unnamed row numbers."""
    return len(row) == width == 2 and not row[0].strip() and bool(row[1].strip())
