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


def read_table(url: Url, **settings: Any) -> pd.DataFrame:
    """Read a table as a run does. The keywords are those of the job file's `read` section."""
    with settings_errors("read_table"):
        read = ReadSettings(**settings)
    return ingest(fspath(url), read, TableSettings()).frame


def ingest(
    url: str, read: ReadSettings, table: TableSettings, password: str | None = None
) -> Ingested:
    """The whole input or, if it is too long, a sample of its people."""
    with reading(url):
        source = find_source(url, read, password)
        parse = partial(to_frame, url=url, read=read, table=table, separator=source.separator)
        frame, total_rows = read_sample(source, parse, read.max_rows, table)
    if source.is_unordered:
        # The same table must give the same result, in whatever order its files were read.
        frame = frame.sort_values(list(frame.columns), ignore_index=True)
    return Ingested(frame, total_rows)


def digest_of(frame: pd.DataFrame, linked: Mapping[str, pd.DataFrame] | None = None) -> str:
    """The SHA-256 of the frame's columns and cells, and of its linked tables'."""
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    row_hashes = pd.util.hash_pandas_object(frame, index=False)
    digest.update(row_hashes.to_numpy().tobytes())
    for name, table in sorted((linked or {}).items()):
        digest.update(f"{name} {digest_of(table)}".encode())
    return digest.hexdigest()


def column_names(url: str, read: ReadSettings) -> list[str]:
    """The header of a file, without reading the rest."""
    with reading(url):
        first_batch = next(find_source(url, read).batches())
    return [name for name in first_batch.column_names if name != LINE]
