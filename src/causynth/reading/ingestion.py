"""Reading a user's table from a file, a folder or a database, in bounded memory."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from os import fspath
from typing import Any

import pandas as pd

from causynth.data.settings import TableSettings
from causynth.errors import settings_errors
from causynth.reading.batches import LINE
from causynth.reading.codebook import Codebook
from causynth.reading.compounds import (
    completed,
    put_together,
    taken_apart,
    whole_if_possible,
    with_possible_parts,
)
from causynth.reading.frames import to_frame
from causynth.reading.sampling import read_sample
from causynth.reading.settings import ReadSettings
from causynth.reading.sources import find_source
from causynth.storage import Url, reading


@dataclass(frozen=True)
class Ingested:
    frame: pd.DataFrame
    total_rows: int
    """The rows of the input; more than the frame's if it was sampled."""
    codebook: Codebook


def read_table(url: Url, **settings: Any) -> pd.DataFrame:
    """Read a table as a run does. The keywords are those of the job file's `read` section."""
    with settings_errors("read_table"):
        read = ReadSettings(**settings)
    table = ingest(fspath(url), read, TableSettings())
    return put_together(table.frame, table.codebook)


def ingest(
    url: str,
    read: ReadSettings,
    table: TableSettings,
    password: str | None = None,
    like: Codebook | None = None,
) -> Ingested:
    """The whole input or, if it is too long, a sample of its people.

    `like` is the codebook of another table, whose columns this one must come out with.
    """
    with reading(url):
        source = find_source(url, read, password)
        parse = partial(to_frame, url=url, read=read, table=table, separator=source.separator)
        frame, total_rows = read_sample(source, parse, read.max_rows, table)
    if source.is_unordered:
        # The same table must give the same result, in whatever order its files were read.
        frame = frame.sort_values(list(frame.columns), ignore_index=True)
    if source.codebook.package:
        frame = frame.apply(_as_in_a_package)
    codebook = like or completed(source.codebook, frame, table)
    return Ingested(taken_apart(frame, codebook, table), total_rows, codebook)


def _as_in_a_package(cells: pd.Series) -> pd.Series:
    """Stata, SPSS and SAS hold whole numbers as floats, and times of day as durations."""
    if pd.api.types.is_float_dtype(cells):
        return whole_if_possible(cells)
    if pd.api.types.is_timedelta64_dtype(cells) and (cells.dropna().dt.days == 0).all():
        return (pd.Timestamp(0) + cells).dt.time.where(cells.notna(), None)
    return cells


def digest_of(frame: pd.DataFrame, linked: Mapping[str, pd.DataFrame] | None = None) -> str:
    """The SHA-256 of the frame's columns and cells, and of its linked tables'."""
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    row_hashes = pd.util.hash_pandas_object(frame, index=False)
    digest.update(row_hashes.to_numpy().tobytes())
    for name, table in sorted((linked or {}).items()):
        digest.update(f"{name} {digest_of(table)}".encode())
    return digest.hexdigest()


def column_names(url: str, read: ReadSettings) -> list[str]:
    """Every name that a file's columns may have, from its header alone."""
    with reading(url):
        first_batch = next(find_source(url, read).batches())
    return with_possible_parts([name for name in first_batch.column_names if name != LINE])
