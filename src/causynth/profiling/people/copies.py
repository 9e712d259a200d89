"""Rows that stand in a table several times, as after a careless join."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.profiling.forms import MOST
from causynth.profiling.keys import Key
from causynth.records import Name

MIN_COPIED_SHARE = 0.25
"""Of distinct rows. A few copies are slips, and change no count much."""
MAX_CHANCE_COPIES = 0.05
"""The copies that a row would have if the columns were independent."""


def copied_columns(columns: Sequence[Key]) -> list[Name]:
    """The columns of a record, if many are repeated whole and are too detailed to be so by chance."""
    varying = [
        key for key in columns if len(key.levels) > 1 and (key.repeats or not key.is_counter)
    ]
    if not varying or not all(key.repeats for key in varying):
        return []
    rows = pd.DataFrame({j: key.codes.astype(np.int64) for j, key in enumerate(varying)})
    copies = pd.util.hash_pandas_object(rows, index=False).value_counts()
    if (copies > 1).mean() < MIN_COPIED_SHARE:
        return []
    collisions = [np.square(rows[j].value_counts(normalize=True)).sum() for j in rows]
    if len(rows) * np.prod(collisions) > MAX_CHANCE_COPIES:
        return []
    # Dependent columns make copies too, but then rows that differ in one column alone are common as well.
    distinct = rows.drop_duplicates()
    hashes = np.column_stack(
        [pd.util.hash_array(distinct[j].to_numpy() * len(varying) + j) for j in distinct]
    )
    without_one = hashes.sum(axis=1, keepdims=True) - hashes
    is_detailed = pd.DataFrame(without_one).nunique().min() > MOST * len(distinct)
    return [key.names[0] for key in varying] if is_detailed else []
