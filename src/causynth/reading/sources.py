"""Streaming each kind of input as Arrow tables. Files of text cells also give each row's line."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.dataset
import python_calamine
from fsspec.utils import infer_compression

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.grid import HEAD_ROWS, find_header
from causynth.storage import locate, read_bytes
from causynth.text import quoted

BATCH_ROWS = 50_000
SNIFFED_CHARACTERS = 20_000
LINE = "\0line"

_MARKUP = r'\s*(?:[\[\s]*\{\s*"[^"]*"\s*:|[\[\s]+"|<[?!])'
"""How JSON and XML begin. Read as CSV, their first record would become the column names."""


def parquet_batches(url: str) -> Iterator[pa.Table]:
    filesystem, path = locate(url)
    try:
        dataset = pyarrow.dataset.dataset(
            path, filesystem=filesystem, format="parquet", partitioning="hive"
        )
        names = [name for name in dataset.schema.names if not name.startswith("__index_level_")]
        check_columns(names)
        yield dataset.schema.empty_table().select(names)
        for batch in dataset.to_batches(
            names, batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1
        ):
            yield pa.Table.from_batches([batch])
    except pa.ArrowException:
        raise InputError(
            f"{url} is not a Parquet file, or a folder of them with the same columns."
        ) from None


def sniff_separator(url: str) -> str:
    with _opened(url, "rt", encoding="utf-8-sig") as file:
        lines = file.readlines(SNIFFED_CHARACTERS)
        sample = "".join(line for line in lines if line.strip() and not line.startswith("sep="))
        if re.match(_MARKUP, sample):
            raise InputError(f"{url} holds JSON or XML, not CSV. Save the table as CSV or Parquet.")
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t|")) if sample else None
    return (dialect and dialect.delimiter) or ","


def csv_batches(url: str, separator: str, has_header: bool) -> Iterator[pa.Table]:
    with _opened(url, "rt", encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator)
        head = [(row, reader.line_num) for _, row in zip(range(HEAD_ROWS), reader, strict=False)]
    index, header = find_header([row for row, _ in head], url, has_header)
    body = [row for row, _ in head[index + 1 :] if "".join(row).strip()]
    if body and all(len(row) == len(header) + 1 and not row[-1].strip() for row in body):
        header.append("")
    names, line = _names(header), head[index][1]
    yield _with_lines(pa.table(dict.fromkeys(names, pa.array([], pa.string()))), line)
    if not body:
        return
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
        return "error" if ragged else "skip"

    try:
        with _opened(url, "rb") as file:
            for batch in pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    column_names=names, skip_rows=line, use_threads=False, block_size=1 << 22
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                yield _with_lines(pa.Table.from_batches([batch]), line)
                line += len(batch)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from None
        if not ragged:
            raise InputError(
                f"{url} cannot be read as CSV after line {line}. Look for an unclosed quote."
            ) from None
        raise InputError(
            f"{url} line {ragged[0].number} has {ragged[0].actual_columns} cell(s), but the header has "
            f"{len(names)}. Mend or remove that line."
        ) from None


def workbook_batches(url: str, sheet: str | None, has_header: bool) -> Iterator[pa.Table]:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(url)))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except python_calamine.CalamineError:
        raise InputError(
            f"{url} is not a workbook, or is damaged or protected by a password."
        ) from None
    used = [name for name, cells in sheets.items() if cells.height > 1] or list(sheets)[:1]
    if sheet not in sheets and (sheet is not None or len(used) > 1):
        raise InputError(f'{url} has the sheets {quoted(used)}. Name one as "sheet" under "read".')
    rows = [
        list(map(_cell_text, row))
        for row in sheets[sheet or used[0]].to_python(skip_empty_area=False)
    ]
    index, header = find_header(rows[:HEAD_ROWS], url, has_header)
    cells = {
        name: pa.array([row[i] for row in rows[index + 1 :]], pa.string())
        for i, name in enumerate(_names(header))
    }
    yield _with_lines(pa.table(cells), index + 1)


def _cell_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _names(header: list[str]) -> list[str]:
    names = [name or f"Unnamed: {i}" for i, name in enumerate(header)]
    check_columns(names)
    return names


def _with_lines(cells: pa.Table, lines_before: int) -> pa.Table:
    """Trim the cells, number the rows, and drop the empty ones."""
    trimmed = pa.table({name: pc.utf8_trim_whitespace(cells[name]) for name in cells.column_names})
    used = np.any([pc.not_equal(column, "").to_numpy() for column in trimmed.columns], axis=0)
    return trimmed.append_column(LINE, pa.array(np.arange(len(cells)) + lines_before + 1)).filter(
        used
    )


@contextmanager
def _opened(url: str, mode: str, **text: str) -> Iterator[IO[Any]]:
    filesystem, path = locate(url)
    compression = infer_compression(path.lower())
    filesystem.info(path)
    try:
        with filesystem.open(path, mode, compression=compression, **text) as file:
            yield file
    except (csv.Error, clevercsv.Error):
        raise InputError(
            f"{url} cannot be read as CSV. Look for an unclosed quote, or a NUL character."
        ) from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if compression is None or getattr(error, "errno", None):
            raise
        raise InputError(f"{url} is not a whole {compression} file.") from None
