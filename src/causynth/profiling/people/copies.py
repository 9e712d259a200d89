"""Rows that stand in a table several times, as after a careless join."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.profiling.keys import Key
from causynth.records import Name

MIN_COPIED_SHARE = 0.25
"""Of distinct rows. A few copies are slips, and change no count much."""
MAX_CHANCE_COPIES = 0.05
"""For each row, if the columns were independent. With more, equal rows may be different people."""
MIN_DISTINCT_WITHOUT_A_COLUMN = 0.8
"""The share of distinct rows that stay distinct. People's records differ in several columns."""


def copied_columns(columns: Sequence[Key]) -> list[Name]:
    """The columns of a record, if many are repeated whole and are too detailed to be by chance."""
    record = [key for key in columns if key.n_levels > 1 and not _is_row_number(key)]
    if not record or not all(key.repeats for key in record):
        return []
    codes = np.column_stack([key.codes for key in record])
    rows = pd.DataFrame(codes, dtype=np.int64)
    if _copied_share(rows) < MIN_COPIED_SHARE or _chance_copies(rows) > MAX_CHANCE_COPIES:
        return []
    # Dependent columns make copies too, but then many rows differ in one column alone.
    distinct = rows.drop_duplicates()
    if _fewest_without_a_column(distinct) <= MIN_DISTINCT_WITHOUT_A_COLUMN * len(distinct):
        return []
    return [key.name for key in record]


def _is_row_number(key: Key) -> bool:
    return not key.repeats and key.is_counter


def _copied_share(rows: pd.DataFrame) -> float:
    """The share of distinct rows that stand more than once."""
    times = pd.util.hash_pandas_object(rows, index=False).value_counts()
    return (times > 1).mean()


def _chance_copies(rows: pd.DataFrame) -> float:
    """The rows that would equal a given one if the columns were independent: n ∏ⱼ Σₖ pⱼₖ²."""
    shares = [rows[j].value_counts(normalize=True) for j in rows]
    chances_of_agreeing = [np.square(column).sum() for column in shares]
    return len(rows) * float(np.prod(chances_of_agreeing))


def _fewest_without_a_column(rows: pd.DataFrame) -> int:
    """The fewest distinct rows that are left when any one column is ignored."""
    # A row's hash is the sum of its cells', so a column is ignored by subtracting its own.
    width = rows.shape[1]
    cells = rows.to_numpy() * width + np.arange(width)  # No two columns share a code.
    hashes = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    row_hashes = hashes.sum(axis=1, keepdims=True)
    without_each = pd.DataFrame(row_hashes - hashes)
    return without_each.nunique().min()
