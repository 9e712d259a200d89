"""Finding the table in a grid of text cells, as a CSV file or a worksheet holds it."""

from collections.abc import Sequence

from causynth.errors import InputError
from causynth.reading.headers import is_data_row, is_value

HEADER_SEARCH_ROWS = 200
"""The header is sought among so many rows: room for a long title, and a body to compare it with."""
WIDTH_QUANTILE = 0.75
"""Of the rows' numbers of filled cells. The upper quartile is the table's width, whatever a title
or one overlong line holds."""
MAX_WIDE_TITLES = 2
"""Rows that may stand above the header although they are over half as wide as the table, as
headings of groups of columns are. Looking further down risks taking a real row for the header."""


def find_header(
    rows: Sequence[Sequence[str]], where: str, has_header: bool
) -> tuple[int, list[str]]:
    """The index of the header among the first rows, below any title, and its cells.

    Unless `has_header` vouches for it, a header that looks like the rows below it is refused.
    """
    trimmed = [[cell.strip() for cell in row] for row in rows]
    if not any(map(any, trimmed)):
        raise InputError(f"{where} is empty.")
    index = _header_index(trimmed)
    if not has_header and _is_data(trimmed, index) and _is_sparse_header(trimmed, index - 1):
        index -= 1
    header = trimmed[index]
    if not has_header and _is_data(trimmed, index):
        # Column names are printed and released, so a real row must not become them.
        raise InputError(
            f"{where} line {index + 1} holds values where column names belong. Add a header row, "
            'or if these are the names, set "header" under "read" to true.'
        )
    return index, header


def _is_data(rows: list[list[str]], index: int) -> bool:
    return is_data_row(rows[index], [row for row in rows[index + 1 :] if row != rows[index]])


def _is_sparse_header(rows: list[list[str]], index: int) -> bool:
    """Whether the row names only some of the columns. One cell alone is a title."""
    if index < 0 or len(rows[index]) != len(rows[index + 1]):
        return False
    return len(rows[index]) - rows[index].count("") > 1 and not _has_values(rows[index])


def _header_index(rows: Sequence[Sequence[str]]) -> int:
    """The first row over half as wide as the table, unless a fuller row of names follows it."""
    filled = [len(row) - row.count("") for row in rows]
    width = _table_width(filled)
    wide_rows = [
        index
        for index, row in enumerate(rows)
        if filled[index] > width / 2 or _heads_one_numbered_column(row, width)
    ]
    header = wide_rows[0]
    for below in wide_rows[1 : 1 + MAX_WIDE_TITLES]:
        is_fuller = filled[below] > filled[header]
        if is_fuller and _is_words_over_values(rows[below], rows[below + 1 :]):
            header = below
    return header


def _table_width(filled: Sequence[int]) -> int:
    counts = sorted(count for count in filled if count > 0)
    return counts[int(WIDTH_QUANTILE * len(counts))]


def _heads_one_numbered_column(row: Sequence[str], width: int) -> bool:
    """Whether this is the header of one named column beside unnamed row numbers."""
    if not len(row) == width == 2:
        return False
    over_numbers, name = row
    return over_numbers == "" and name != ""


def _is_words_over_values(row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    return not _has_values(row) and any(map(_has_values, rows_below))


def _has_values(row: Sequence[str]) -> bool:
    return any(map(is_value, row))
