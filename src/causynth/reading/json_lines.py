"""Streaming a file that has one JSON object on each line."""

import json
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import BATCH_ROWS, text_batch
from causynth.reading.text_files import TextFile


def json_batches(file: TextFile) -> Iterator[pa.Table]:
    """As text cells, which are then read as a CSV file's. A key that a line lacks is empty."""
    names: dict[str, None] = {}
    with file.opened("rt") as text:
        lines = enumerate(text, start=1)
        while batch := list(islice(lines, BATCH_ROWS)):
            records = [_cells(line, f"{file.url} line {number}") for number, line in batch]
            names |= dict.fromkeys(name for record in records for name in record)
            if names:
                check_columns(list(names))
                cells = {name: [record.get(name, "") for record in records] for name in names}
                yield text_batch(pa.table(cells), lines_before=batch[0][0] - 1)
    if not names:
        raise InputError(f"{file.url} is empty.")


def _cells(line: str, where: str) -> dict[str, str]:
    try:
        record = json.loads(line.strip() or "{}")
    except json.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise InputError(f'{where} is not a JSON object. Each line must hold one row: {{"a": 1}}.')
    for name, value in record.items():
        if isinstance(value, list | dict):
            raise InputError(f'{where}: "{name}" holds a list or a record. Flatten it.')
    return {name: "" if value is None else str(value) for name, value in record.items()}
