"""The Parquet and CSV files that causynth writes itself."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from causynth.storage import read_bytes, write_bytes
from causynth.text import spreadsheet_text

DECIMAL_DIGITS = 38
"""The most that a 128-bit decimal holds."""


def write_frame(url: str, frame: pd.DataFrame) -> None:
    """CSV if the name says so, and otherwise Parquet."""
    is_csv = url.lower().endswith(".csv")
    write_bytes(url, csv_bytes(frame) if is_csv else parquet_bytes(frame))


def read_frame(url: str) -> pd.DataFrame:
    """A Parquet file of `write_frame`, with its exact types. Users' files go through `ingest`."""
    return pd.read_parquet(io.BytesIO(read_bytes(url)))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """CSV in which a spreadsheet takes no cell or column name for a formula."""
    safe = frame.copy()
    for name in frame.select_dtypes(["object", "str", "category"]):
        safe[name] = frame[name].map(spreadsheet_text, na_action="ignore")
    safe = safe.rename(columns=spreadsheet_text)
    return safe.to_csv(index=False).encode()


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(arrow_table(frame), buffer)
    return buffer.getvalue()


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [_with_widest_decimals(field) for field in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))


def _with_widest_decimals(field: pa.Field) -> pa.Field:
    """Arrow sizes decimals to their values, and the parts of one table must share a schema."""
    if not pa.types.is_decimal(field.type):
        return field
    return field.with_type(pa.decimal128(DECIMAL_DIGITS, field.type.scale))
