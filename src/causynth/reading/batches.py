"""Every input is streamed as Arrow tables. Those made of text cells also give each row's line."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causynth.data.limits import check_columns

BATCH_ROWS = 50_000
"""Read at a time. Larger batches take more memory, and smaller ones more calls."""
LINE = "\0line"
"""The extra column of line numbers, for messages. The NUL keeps it apart from users' names."""
UNNAMED = "Unnamed: "
"""How the name of a column without a header begins, as in pandas."""
GAP_CODES = "\0gaps of "
"""How the name of an extra column begins that has the codes of another's missing cells."""


def is_text(cells: pa.Table) -> bool:
    """Whether the cells are from a CSV file or a workbook, and so have yet to be parsed."""
    return LINE in cells.column_names


def batch_of_objects(columns: Mapping[str, Sequence[object]]) -> pa.Table:
    """A column of several types, or of one that Arrow lacks such as an IP address, is text."""
    arrays = {}
    for name, cells in columns.items():
        try:
            arrays[name] = pa.array(cells, from_pandas=True)  # So a NaN is a gap.
        except (pa.ArrowException, OverflowError, TypeError):
            are_numbers = all(isinstance(cell, Decimal | float | None) for cell in cells)
            plain = float if are_numbers else str
            cells = [None if cell is None else plain(cell) for cell in cells]  # type: ignore[arg-type]
            arrays[name] = pa.array(cells, from_pandas=True)
    return pa.table(arrays)


def checked_names(header: list[str]) -> list[str]:
    """The header, with a name for each column that lacks one."""
    names = [name or f"{UNNAMED}{position}" for position, name in enumerate(header)]
    check_columns(names)
    return names


def text_batch(cells: pa.Table, lines_before: int) -> pa.Table:
    """Trim the cells, number the rows, and drop the empty ones."""
    trimmed = {name: pc.utf8_trim_whitespace(cells[name]) for name in cells.column_names}
    is_filled = [pc.not_equal(column, "").to_numpy() for column in trimmed.values()]
    has_a_value = np.any(is_filled, axis=0)

    first_line = lines_before + 1
    lines = pa.array(first_line + np.arange(len(cells)))
    numbered = pa.table(trimmed).append_column(LINE, lines)
    return numbered.filter(has_a_value)
