"""Turning the cells that were read into a DataFrame with the right types."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causynth.data.settings import TableSettings
from causynth.errors import InputError, find_column
from causynth.reading.batches import LINE, UNNAMED, is_text
from causynth.reading.parsing import parse_text
from causynth.reading.settings import ReadSettings

_TOTAL = r"(?i)(grand )?totals?:?|sum"


def to_frame(
    cells: pa.Table, url: str, read: ReadSettings, table: TableSettings, separator: str | None
) -> pd.DataFrame:
    """Text is parsed. The cells of Parquet files and databases keep their own types."""
    if not is_text(cells):
        return _typed_frame(cells)
    text = _without_blank_columns(cells).to_pandas().set_index(LINE)
    _refuse_repeated_header(text, url)
    _refuse_totals(text, url)
    kinds = {find_column(name, text, "kinds"): kind for name, kind in table.kinds.items()}
    marks = {find_column(name, text, "missing"): values for name, values in table.missing.items()}
    return parse_text(text, kinds, marks, url, read, separator)


def _typed_frame(cells: pa.Table) -> pd.DataFrame:
    """Integers and booleans with gaps stay integers and booleans."""
    for field in cells.schema:
        if pa.types.is_nested(field.type):
            raise InputError(
                f'Column "{field.name}" holds lists or records. Flatten it or leave it out.'
            )
    frame = cells.replace_schema_metadata().to_pandas()
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        numpy_lacks_gaps = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        if numpy_lacks_gaps and column.null_count:
            frame[name] = pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes()
    return frame


def _without_blank_columns(cells: pa.Table) -> pa.Table:
    """Drop the columns that have neither a name nor a value."""
    unnamed = [name for name in cells.column_names if name.startswith(UNNAMED)]
    blank = [name for name in unnamed if not _has_a_value(cells[name])]
    return cells.drop_columns(blank)


def _has_a_value(column: pa.ChunkedArray) -> bool:
    is_filled = pc.not_equal(column, "")
    return bool(pc.any(is_filled).as_py())


def _refuse_repeated_header(text: pd.DataFrame, url: str) -> None:
    named = [name for name in text if not name.startswith(UNNAMED)]
    is_header = np.all([text[name] == name for name in named], axis=0)
    if np.any(is_header):
        line = text.index[is_header][0]
        raise InputError(f"{url} line {line} repeats the header. Remove that line.")


def _refuse_totals(text: pd.DataFrame, url: str) -> None:
    """A "Total" in the last row only. One that recurs is a label like any other."""
    first_column = text.iloc[:, :1].stack()
    is_total = first_column.str.fullmatch(_TOTAL)
    if is_total.sum() == 1 and is_total.iloc[-1]:
        raise InputError(f"{url} line {text.index[-1]} is a row of totals. Remove that line.")
