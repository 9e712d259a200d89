"""Sampling a long input down to the limit, in whole people and in bounded memory.

The first reading draws rows uniformly, which settles an input that is short or has one row for
each person. Otherwise a second reading draws people. Either way, all rows have equal chances.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from causynth.data.people import People
from causynth.data.settings import TableSettings
from causynth.errors import InputError
from causynth.reading.batches import LINE
from causynth.reading.reservoir import Reservoir, joined
from causynth.reading.sources import Source
from causynth.reading.tickets import with_person_tickets
from causynth.reading.whose import people_to_keep_whole

Parse: TypeAlias = Callable[[pa.Table], pd.DataFrame]

SEED = 0
"""Fixed, so that the same input always gives the same sample."""
MAX_FIRST_ROWS = 50_000
MAX_FIRST_CELLS = 5_000_000
"""Of the input's start, in which people are sought. More would show people whose rows lie further
apart, and cost memory and time."""
MAX_PERSON_SHARE = 0.1
"""Of the limit. Someone with more rows, such as the id "unknown", is sampled by row. Kept whole,
they would swamp the sample, or leave it far short of the limit if they just failed to fit."""
MAX_COUNTED_PEOPLE = 10_000
"""Only so many of the largest people so far are counted, which bounds the memory of the counts."""


def read_sample(
    source: Source, parse: Parse, max_rows: int, table: TableSettings
) -> tuple[pd.DataFrame, int]:
    """The kept rows, in the input's order, and the number of rows in the input."""
    by_row, first_cells = _draw_rows(source, max_rows)
    uniform = parse(by_row.rows())
    if by_row.total_rows <= by_row.limit or table.person == []:
        return uniform, by_row.total_rows

    first_rows = _parse_first_rows(first_cells, by_row.rows(), parse)
    people = people_to_keep_whole(first_rows, uniform, by_row.total_rows, table)
    by_person = _draw_whole_people(source, by_row.limit, people, table)
    if by_person is None:
        return uniform, by_row.total_rows
    return parse(by_person.rows()), by_person.total_rows


def _draw_rows(source: Source, max_rows: int) -> tuple[Reservoir, pa.Table]:
    """A uniform sample of the rows, and the first rows."""
    rng = np.random.default_rng(SEED)
    reservoir = Reservoir(max_rows)
    first_batches = []
    for batch in source.batches():
        wanted = min(MAX_FIRST_ROWS, MAX_FIRST_CELLS // batch.num_columns)
        if reservoir.total_rows < wanted:
            first_batches.append(batch.slice(0, wanted - reservoir.total_rows))
        reservoir.add(batch, rng.random(len(batch)))
    return reservoir, joined(first_batches)


def _parse_first_rows(first_cells: pa.Table, uniform_cells: pa.Table, parse: Parse) -> pd.DataFrame:
    """These rows only serve to find the people, so a fault in them is no ground for refusal."""
    with suppress(InputError):
        return parse(first_cells)
    with suppress(InputError):
        # A table's first days may not show whether the day or the month comes first.
        together = parse(joined([first_cells, uniform_cells]))
        return together.head(len(first_cells))
    return first_cells.to_pandas().drop(columns=LINE)


def _draw_whole_people(
    source: Source, limit: int, people: People, table: TableSettings
) -> Reservoir | None:
    """None where the uniform sample serves: no one has several rows, or hardly anyone fits."""
    if not people.columns:
        return None
    reservoir, sizes = _draw_people(source, limit, people, table)
    if not (sizes > 1).any() and not reservoir.has_shared_tickets():
        return None

    max_person_rows = MAX_PERSON_SHARE * limit
    oversized = sizes.index[sizes > max_person_rows]
    if len(oversized) > 0:
        reservoir, _ = _draw_people(source, limit, people, table, by_row=oversized)
    # There may be more oversized people than were counted.
    is_full = len(reservoir.rows()) >= limit - max_person_rows
    return reservoir if is_full else None


def _draw_people(
    source: Source, limit: int, people: People, table: TableSettings, by_row: Collection[float] = ()
) -> tuple[Reservoir, pd.Series]:
    """The people with the smallest tickets, and the sizes of the largest people, by ticket.

    A row gets a random ticket of its own if it has no id, or if its person's is among `by_row`.
    """
    rng = np.random.default_rng(SEED)
    reservoir = Reservoir(limit)
    sizes = pd.Series(dtype=float)
    for batch, tickets in with_person_tickets(source.batches(), people, table):
        batch_sizes = pd.Series(tickets).value_counts(sort=False)
        sizes = sizes.add(batch_sizes, fill_value=0).nlargest(MAX_COUNTED_PEOPLE)
        stands_alone = np.isnan(tickets) | np.isin(tickets, list(by_row))
        reservoir.add(batch, np.where(stands_alone, rng.random(len(batch)), tickets))
    return reservoir, sizes
