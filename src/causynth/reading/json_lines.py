"""Streaming a file that has one JSON object on each line."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import BATCH_ROWS, batch_of_objects
from causynth.reading.text_files import TextFile


def json_batches(file: TextFile) -> Iterator[pa.Table]:
    """A key that a line lacks is an empty cell."""
    names: dict[str, None] = {}
    with file.opened("rt") as lines:
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        records = (_record(line, f"{file.url} line {number}") for number, line in filled)
        while batch := list(islice(records, BATCH_ROWS)):
            names |= dict.fromkeys(name for record in batch for name in record)
            check_columns(list(names))
            yield batch_of_objects({name: [each.get(name) for each in batch] for name in names})
    if not names:
        raise InputError(f"{file.url} is empty.")


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise InputError(f'{where} is not a JSON object. Each line must hold one row: {{"a": 1}}.')
    return record
