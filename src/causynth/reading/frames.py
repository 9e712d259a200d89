"""Turning the cells that were read into a DataFrame with the right types."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causynth.data.settings import TableSettings
from causynth.errors import InputError, by_column
from causynth.reading.batches import LINE, UNNAMED, is_text
from causynth.reading.footers import refuse_footer, refuse_repeated_header
from causynth.reading.parsing import parse_text
from causynth.reading.settings import ReadSettings


def to_frame(
    cells: pa.Table, url: str, read: ReadSettings, table: TableSettings, separator: str | None
) -> pd.DataFrame:
    """Text is parsed. The cells of Parquet files and databases keep their own types."""
    if not is_text(cells):
        return _typed_frame(cells)
    text = _without_blank_columns(cells).to_pandas().set_index(LINE).fillna("")
    refuse_repeated_header(text, url)
    refuse_footer(text, url)
    kinds = by_column(table.kinds, text)
    marks = by_column(table.missing, text)
    return parse_text(text, kinds, marks, url, read, separator)


def _typed_frame(cells: pa.Table) -> pd.DataFrame:
    """Integers and booleans with gaps stay integers and booleans."""
    for field in cells.schema:
        if pa.types.is_nested(field.type):
            raise InputError(
                f'Column "{field.name}" holds lists or records. Flatten it or leave it out.'
            )
    cells = pa.table(list(map(_without_extension, cells.columns)), cells.column_names)
    frame = cells.to_pandas()
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        numpy_lacks_gaps = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        if numpy_lacks_gaps and column.null_count:
            frame[name] = pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes()
    return frame


def _without_extension(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if column.type == pa.uuid():
        return pa.array([cell and str(cell) for cell in column.to_pylist()], pa.string())
    if isinstance(column.type, pa.BaseExtensionType):
        return column.cast(column.type.storage_type)
    return column


def _without_blank_columns(cells: pa.Table) -> pa.Table:
    """Drop the columns that have neither a name nor a value."""
    unnamed = [name for name in cells.column_names if name.startswith(UNNAMED)]
    blank = [name for name in unnamed if not _has_a_value(cells[name])]
    return cells.drop_columns(blank)


def _has_a_value(column: pa.ChunkedArray) -> bool:
    is_filled = pc.not_equal(column, "")
    return bool(pc.any(is_filled).as_py())
