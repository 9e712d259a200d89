"""Tables as Parquet and CSV bytes."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from causynth.text import spreadsheet_text


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    # Arrow sizes decimals to their values, and the parts of one table must share a schema.
    fields = [f.with_type(pa.decimal128(38, f.type.scale)) if pa.types.is_decimal(f.type) else f for f in table.schema]
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table.cast(pa.schema(fields, table.schema.metadata)), buffer)
    return buffer.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    safe = frame.copy()
    for name in frame.select_dtypes(["object", "str", "category"]):
        safe[name] = frame[name].map(spreadsheet_text, na_action="ignore")
    return safe.rename(columns=spreadsheet_text).to_csv(index=False).encode()
