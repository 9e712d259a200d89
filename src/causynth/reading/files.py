"""The Parquet and CSV files that causynth writes itself."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from causynth.storage import read_bytes, write_bytes
from causynth.text import spreadsheet_text


def write_frame(url: str, frame: pd.DataFrame) -> None:
    """CSV if the name says so, and otherwise Parquet."""
    write_bytes(url, (csv_bytes if url.lower().endswith(".csv") else _parquet_bytes)(frame))


def read_frame(url: str) -> pd.DataFrame:
    """A Parquet file of `write_frame`, with its exact types. Users' files go through `reading`."""
    return pd.read_parquet(io.BytesIO(read_bytes(url)))


def _parquet_bytes(frame: pd.DataFrame) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    # Arrow sizes decimals to their values, and the parts of one table must share a schema.
    fields = [
        f.with_type(pa.decimal128(38, f.type.scale)) if pa.types.is_decimal(f.type) else f
        for f in table.schema
    ]
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table.cast(pa.schema(fields, table.schema.metadata)), buffer)
    return buffer.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    safe = frame.copy()
    for name in frame.select_dtypes(["object", "str", "category"]):
        safe[name] = frame[name].map(spreadsheet_text, na_action="ignore")
    return safe.rename(columns=spreadsheet_text).to_csv(index=False).encode()
