"""Finding the table in a grid of text cells, as a CSV file or a worksheet holds it."""

import re
from collections.abc import Sequence

from causynth.errors import InputError

HEAD_ROWS = 200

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
    values = _values(header)
    numbered = all(value.isdigit() for value in values) and len(set(values)) == len(values) > 1
    numbered = numbered and [int(value) for value in values] == sorted(map(int, values))
    below_values = max((len(_values(row)) for row in rows[index + 1 :]), default=0)
    if values and len(values) > below_values / 2 and not numbered:
        raise InputError(f"{where} line {index + 1} holds values where column names belong. Add a header row.")
    return index, header


def _values(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if _VALUE.fullmatch(cell.strip())]


def _is_indexed(row: Sequence[str], width: int) -> bool:
    """Whether this is the header of one named column beside unnamed row numbers."""
    return len(row) == width == 2 and not row[0].strip() and bool(row[1].strip())
