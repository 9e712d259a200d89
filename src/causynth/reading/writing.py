"""A table as a file for its users, in the format that the file's name gives."""

import datetime
import io
import json
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from os import fspath
from typing import Any, Literal, TypeAlias, get_args

import pandas as pd
import pyarrow.feather

from causynth.errors import InputError
from causynth.reading.codebook import Codebook
from causynth.reading.compounds import put_together
from causynth.reading.files import arrow_table, csv_bytes, parquet_bytes
from causynth.storage import Url, write_bytes

Format: TypeAlias = Literal["parquet", "csv", "feather", "jsonl", "xlsx", "dta", "sav", "xpt"]
SUFFIXES = tuple(f".{name}" for name in get_args(Format))
IN_PARTS = ("parquet", "csv")
"""A long table in one of these is a folder. The other formats' programs open one file."""
MAX_FILE_CELLS = 50_000_000
"""Of such a file, which is put together in memory."""
MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_INTEGER = 10**15
"""A spreadsheet keeps 15 digits, and no date before its first year."""
FIRST_SHEET_YEAR = 1900


def write_table(frame: pd.DataFrame, url: Url, codebook: Codebook | None = None) -> None:
    """Write the table in the format that the end of `url` names."""
    name = fspath(url)
    if not name.lower().endswith(SUFFIXES):
        raise InputError(f"{name}: the name must end in one of {', '.join(SUFFIXES)}.")
    format = name.lower().rpartition(".")[2]
    write_bytes(url, table_bytes(frame, format, codebook or Codebook()))


def table_bytes(frame: pd.DataFrame, format: str, codebook: Codebook) -> bytes:
    refuse_too_long(format, *frame.shape)
    if format in _WRITERS:
        return _WRITERS[format](put_together(frame, codebook))
    from causynth.reading.statistical_writing import statistical_bytes

    return statistical_bytes(frame.reset_index(drop=True), codebook, format)


def refuse_too_long(format: str, rows: int, columns: int) -> None:
    most_rows = MAX_FILE_CELLS // max(columns, 1)
    if format == "xlsx":
        most_rows = min(most_rows, MAX_SHEET_ROWS)
    if format not in IN_PARTS and rows > most_rows:
        raise InputError(
            f"A .{format} file of these columns holds {most_rows:,} rows, not {rows:,}. "
            'Ask for fewer "rows", or choose the "format" parquet.'
        )


def _portable_parquet(frame: pd.DataFrame) -> bytes:
    """Spark does not read nanoseconds, and no drawn time has any."""
    finest = [name for name in frame if str(frame[name].dtype).startswith("datetime64[ns")]
    coarser = frame.copy(deep=False)
    for name in finest:
        coarser[name] = frame[name].dt.as_unit("us")
    return parquet_bytes(coarser)


def _feather_bytes(frame: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    pyarrow.feather.write_feather(arrow_table(frame), buffer)
    return buffer.getvalue()


def _json_lines_bytes(frame: pd.DataFrame) -> bytes:
    def spelled(cell: Any) -> Any:
        if isinstance(cell, Decimal):
            return float(cell)
        return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)

    names = [str(name) for name in frame]
    records = (dict(zip(names, row, strict=True)) for row in _rows(frame))
    lines = [json.dumps(record, ensure_ascii=False, default=spelled) for record in records]
    return "".join(f"{line}\n" for line in lines).encode()


def _workbook_bytes(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    options = {"constant_memory": True, "remove_timezone": True}
    with xlsxwriter.Workbook(buffer, options) as book:
        sheet = book.add_worksheet()
        styles = [book.add_format({"num_format": _number_format(frame[name])}) for name in frame]
        for number, row in enumerate([[str(name) for name in frame], *_rows(frame)]):
            for place, cell in enumerate(row):
                if isinstance(cell, str | bytes) or _is_beyond_a_sheet(cell):
                    sheet.write_string(number, place, str(cell))  # So it is never a formula.
                elif cell is not None:
                    sheet.write(number, place, cell, styles[place])
    return buffer.getvalue()


def _number_format(cells: pd.Series) -> str:
    present = cells.dropna()
    example = present.iloc[0] if len(present) else None
    if isinstance(example, datetime.datetime) and any(cell.time() != _MIDNIGHT for cell in present):
        return "yyyy-mm-dd hh:mm:ss"
    formats = {
        datetime.date: "yyyy-mm-dd",
        datetime.time: "hh:mm:ss",
        datetime.timedelta: "[h]:mm:ss",
    }
    return next((text for kind, text in formats.items() if isinstance(example, kind)), "General")


def _is_beyond_a_sheet(cell: Any) -> bool:
    if isinstance(cell, datetime.date):
        return cell.year < FIRST_SHEET_YEAR
    if isinstance(cell, float):
        return math.isinf(cell)
    return isinstance(cell, int) and abs(cell) >= MAX_SHEET_INTEGER


def _rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Of plain Python values, with None for a gap."""
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


_MIDNIGHT = datetime.time()
_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "parquet": _portable_parquet,
    "csv": csv_bytes,
    "feather": _feather_bytes,
    "jsonl": _json_lines_bytes,
    "xlsx": _workbook_bytes,
}
