"""Telling what kind of input a URL names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

import pyarrow as pa

from causynth.errors import InputError
from causynth.reading import statistical
from causynth.reading.codebook import Codebook
from causynth.reading.database import query_batches
from causynth.reading.delimited import csv_batches, sniff_separator
from causynth.reading.json_lines import json_batches
from causynth.reading.lakes import delta_batches, is_delta_table
from causynth.reading.parquet import feather_batches, parquet_batches
from causynth.reading.settings import ReadSettings
from causynth.reading.text_files import TextFile
from causynth.reading.workbooks import workbook_batches
from causynth.storage import locate

_DATABASE_URL = r"(sqlite|postgres|mysql|mariadb|mssql|oracle|duckdb)[\w+]*://"
_PARQUET_SUFFIXES = ("parquet", "pq")
_FEATHER_SUFFIXES = ("feather", "arrow")
_WORKBOOK_SUFFIXES = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}


@dataclass(frozen=True)
class Source:
    batches: Callable[[], Iterator[pa.Table]]
    """Each call reads the input from its start. There is always a batch, if only an empty one."""
    separator: str | None = None
    """Of a CSV file."""
    is_unordered: bool = False
    """Whether the rows come in no set order, as a Delta Lake table's do."""
    codebook: Codebook = field(default_factory=Codebook)


def find_source(url: str, read: ReadSettings, password: str | None = None) -> Source:
    """A file whose name gives no other format is taken for CSV."""
    if read.query:
        return Source(partial(query_batches, url, read.query, password))
    if re.match(_DATABASE_URL, url):
        raise InputError('A database needs a "query" under "read".')

    filesystem, path = locate(url)
    suffix = path.lower().rpartition(".")[2]
    if suffix in _PARQUET_SUFFIXES or filesystem.isdir(path):
        if is_delta_table(url):
            return Source(partial(delta_batches, url), is_unordered=True)
        return Source(partial(parquet_batches, url))
    if suffix in _FEATHER_SUFFIXES:
        return Source(partial(feather_batches, url))
    if suffix in _WORKBOOK_SUFFIXES:
        return Source(partial(workbook_batches, url, read.sheet, read.header))
    if suffix in statistical.FORMATS:
        file = statistical.StatisticalFile(url, suffix, read.encoding)
        return Source(file.batches, codebook=file.codebook)

    text = TextFile(url, read.encoding)
    if _JSON_SUFFIXES.intersection(PurePosixPath(path.lower()).suffixes[-2:]):
        return Source(partial(json_batches, text))
    separator = sniff_separator(text)
    return Source(partial(csv_batches, text, separator, read.header), separator)
