"""Giving all of a person's rows the same ticket in the draw, whichever batch they come in."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from causynth.data.columns import without_marks
from causynth.data.people import People
from causynth.data.settings import TableSettings
from causynth.errors import by_column
from causynth.reading.batches import is_text
from causynth.reading.missing import MISSING, MISSING_AMONG_NUMBERS
from causynth.records import Array, Name

_HASH_RANGE = 2.0**64


def with_person_tickets(
    batches: Iterable[pa.Table], people: People, table: TableSettings
) -> Iterator[tuple[pa.Table, Array]]:
    """Each batch with the tickets of its rows' people. NaN marks a row that is nobody else's."""
    ticket_above = np.nan
    for batch in batches:
        tickets = id_tickets(batch, people, table)
        if people.fills_down and len(batch) > 0:
            tickets = pd.Series(tickets).ffill().fillna(ticket_above).to_numpy()
            ticket_above = tickets[-1]
        yield batch, tickets


def id_tickets(batch: pa.Table, people: People, table: TableSettings) -> Array:
    """A hash of each row's id, from 0 to 1, or NaN if all the id's columns are empty.

    It rests on the id alone, so a person holds the same ticket in every extract of a table.
    """
    marks = by_column(table.missing, batch.column_names)
    ids = pd.DataFrame(
        {name: _id_text(batch, name, marks.get(name, [])) for name in people.columns}
    )
    hashes = pd.util.hash_pandas_object(ids, index=False).to_numpy()
    is_empty = ids.isna().all(axis=1)
    return np.where(is_empty, np.nan, hashes / _HASH_RANGE)


def _id_text(batch: pa.Table, name: Name, missing_marks: list[float | str]) -> pd.Series:
    """One spelling of each id: 7 for 7.0, and smith for SMITH, as parsing may join those.

    If this joins two people, they are merely kept or dropped together.
    """
    text = without_marks(_as_text(batch[name]), missing_marks).str.lower()
    if is_text(batch):
        text = text.mask(text.isin([*MISSING, *MISSING_AMONG_NUMBERS]))
    return text.str.replace(r"\.0+$", "", regex=True)


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    """pandas spells a time by the others in its batch, and Arrow a long float with an exponent."""
    if pa.types.is_temporal(column.type) or pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    cells = column.to_pandas()
    if pd.api.types.infer_dtype(cells) == "bytes":  # These need not be text in any encoding.
        cells = cells.map(bytes.hex, na_action="ignore")
    return cells.astype(str)
