"""Reading a user's table from a file, a folder or a database, in bounded memory."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import fspath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causynth.data.settings import TableSettings
from causynth.errors import InputError, find_column, settings_errors
from causynth.reading.database import query_batches
from causynth.reading.lakes import delta_batches, is_delta_table
from causynth.reading.parsing import Parser
from causynth.reading.settings import ReadSettings
from causynth.reading.sources import (
    LINE,
    csv_batches,
    parquet_batches,
    sniff_separator,
    workbook_batches,
)
from causynth.storage import Url, locate, reading

MAX_KEPT_CELLS = 30_000_000


@dataclass(frozen=True)
class Ingested:
    frame: pd.DataFrame
    total_rows: int
    """The rows of the input; more than the frame's if it was sampled."""


def read_table(url: Url, **settings: Any) -> pd.DataFrame:
    """Read a table as a run does. The keywords are those of the job file's `read` section."""
    with settings_errors("read_table"):
        read = ReadSettings(**settings)
    return ingest(fspath(url), read, TableSettings()).frame


def ingest(
    url: str, read: ReadSettings, table: TableSettings, password: str | None = None
) -> Ingested:
    with reading(url):
        batches, separator = _open(url, read, password)
        cells, total_rows = _sample(batches, read.max_rows)
    if LINE in cells.column_names:
        text = _text_frame(cells, url)
        kinds = {find_column(name, text, "kinds"): kind for name, kind in table.kinds.items()}
        marks = {
            find_column(name, text, "missing"): values for name, values in table.missing.items()
        }
        frame = Parser(url, read, separator).parse(text, kinds, marks)
    else:
        frame = typed_frame(cells)
    if not read.query and is_delta_table(url):
        # The same table must give the same result, in whatever order its files were read.
        frame = frame.sort_values(list(frame.columns), ignore_index=True)
    return Ingested(frame, total_rows)


def digest_of(frame: pd.DataFrame) -> str:
    """The SHA-256 of the frame's columns and cells."""
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    digest.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def column_names(url: str, read: ReadSettings) -> list[str]:
    """The header of a file, without reading the rest."""
    with reading(url):
        return [name for name in next(_open(url, read, None)[0]).column_names if name != LINE]


def typed_frame(cells: pa.Table) -> pd.DataFrame:
    """Integers and booleans with gaps stay integers and booleans."""
    if nested := [field.name for field in cells.schema if pa.types.is_nested(field.type)]:
        raise InputError(
            f'Column "{nested[0]}" holds lists or records. Flatten it or leave it out.'
        )
    frame = cells.replace_schema_metadata().to_pandas()
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if column.null_count and (
            pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        ):
            frame[name] = pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes()
    return frame


def _open(
    url: str, read: ReadSettings, password: str | None
) -> tuple[Iterator[pa.Table], str | None]:
    if read.query:
        return query_batches(url, read.query, password), None
    if re.match(r"(sqlite|postgres|mysql|mariadb|mssql|oracle)[\w+]*://", url):
        raise InputError('A database needs a "query" under "read".')
    filesystem, path = locate(url)
    suffix = path.lower().rpartition(".")[2]
    if suffix in ("parquet", "pq") or filesystem.isdir(path):
        return (delta_batches(url) if is_delta_table(url) else parquet_batches(url)), None
    if suffix in ("xlsx", "xlsm", "xlsb", "xls", "ods"):
        return workbook_batches(url, read.sheet, read.header), None
    separator = sniff_separator(url)
    return csv_batches(url, separator, read.header), separator


def _sample(batches: Iterable[pa.Table], max_rows: int) -> tuple[pa.Table, int]:
    """A uniform sample in the input's order: the rows with the smallest random keys."""
    rng = np.random.default_rng(0)
    kept: list[pa.Table] = []
    keys, total, limit = np.empty(0), 0, max_rows
    for batch in batches:
        kept.append(batch)
        keys, total = np.append(keys, rng.random(len(batch))), total + len(batch)
        limit = min(max_rows, MAX_KEPT_CELLS // batch.num_columns)
        if len(keys) > 1.5 * limit:
            kept, keys = _smallest(kept, keys, limit)
    return _smallest(kept, keys, limit)[0][0], total


def _smallest(
    parts: list[pa.Table], keys: np.ndarray, limit: int
) -> tuple[list[pa.Table], np.ndarray]:
    table = pa.concat_tables(parts, promote_options="permissive")
    if len(keys) <= limit:
        return [table], keys
    keep = keys < np.partition(keys, limit)[limit]
    return [table.filter(keep)], keys[keep]


def _text_frame(cells: pa.Table, url: str) -> pd.DataFrame:
    unused = [
        name
        for name in cells.column_names
        if name.startswith("Unnamed: ") and not pc.any(pc.not_equal(cells[name], "")).as_py()
    ]
    text = cells.drop_columns(unused).to_pandas().set_index(LINE)
    repeated = np.all(
        [text[name] == name for name in text if not name.startswith("Unnamed: ")], axis=0
    )
    if np.any(repeated):
        raise InputError(
            f"{url} line {text.index[repeated][0]} repeats the header. Remove that line."
        )
    is_total = text.iloc[:, :1].stack().str.fullmatch(r"(?i)(grand )?totals?:?|sum")
    if is_total.sum() == 1 and is_total.iloc[-1]:
        raise InputError(f"{url} line {text.index[-1]} is a row of totals. Remove that line.")
    return text
