"""Drawing a sample from a stream of rows, in bounded memory.

Each row holds a *ticket*, a number from 0 to 1, and the rows with the smallest tickets are kept.
Random tickets give a uniform sample of rows. If all of a person's rows hold one ticket, they give
a uniform sample of people.
"""

import numpy as np
import pyarrow as pa

from causynth.records import Array

MAX_KEPT_CELLS = 30_000_000
"""Bounds the memory that a wide table takes, whatever `max_rows` allows."""
MAX_OVERFILL = 1.5
"""Times the limit. Each pruning copies the kept rows, so a higher value trades memory for time."""


class Reservoir:
    """Rows that share a ticket are kept or dropped together. They stay in the input's order."""

    def __init__(self, max_rows: int) -> None:
        self.limit = max_rows
        self.total_rows = 0
        self._batches: list[pa.Table] = []
        self._tickets = np.empty(0)
        self._cutoff = np.inf  # The smallest ticket that was ever dropped.

    def add(self, batch: pa.Table, tickets: Array) -> None:
        self.limit = min(self.limit, MAX_KEPT_CELLS // batch.num_columns)
        self.total_rows += len(batch)
        # Someone whose earlier rows were dropped must not come back with their later ones.
        is_in_draw = tickets < self._cutoff
        self._batches.append(batch if is_in_draw.all() else batch.filter(is_in_draw))
        self._tickets = np.append(self._tickets, tickets[is_in_draw])
        if len(self._tickets) > MAX_OVERFILL * self.limit:
            self._prune()

    def rows(self) -> pa.Table:
        """The sample: at most `limit` rows."""
        self._prune()
        return self._batches[0]

    def has_shared_tickets(self) -> bool:
        return len(np.unique(self._tickets)) < len(self._tickets)

    def _prune(self) -> None:
        rows = joined(self._batches)
        if len(rows) > self.limit:
            self._cutoff = np.partition(self._tickets, self.limit)[self.limit]
            is_kept = self._tickets < self._cutoff
            rows = rows.filter(is_kept)
            self._tickets = self._tickets[is_kept]
        self._batches = [rows]


def joined(batches: list[pa.Table]) -> pa.Table:
    """A query's batches may differ in type. A column that is text in one becomes so in all."""
    schemas = [batch.schema for batch in batches]
    texts = {each.name for schema in schemas for each in schema if each.type == pa.string()}

    def with_texts(schema: pa.Schema) -> pa.Schema:
        return pa.schema(f.with_type(pa.string()) if f.name in texts else f for f in schema)

    alike = [batch.cast(with_texts(batch.schema)) for batch in batches]
    return pa.concat_tables(alike, promote_options="permissive")
