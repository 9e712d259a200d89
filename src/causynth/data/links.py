"""Joining a linked table to its parent."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causynth.records import Array, Name

MAIN_TABLE = "synthetic"
"""The main table's name among the synthetic ones."""
NO_PARENT = -1


def spelled(cells: pd.Series) -> Array:
    """Ids as text, so that 17, 17.0 and "17" are one."""
    return cells.astype(str).str.replace(r"\.0$", "", regex=True).to_numpy()


def parent_rows(keys: pd.Series, parent_keys: pd.Series) -> Array:
    """For each row, the parent's first row with its key, or `NO_PARENT`."""
    codes, distinct = pd.factorize(keys)
    rows = pd.Series(np.arange(len(parent_keys)), index=spelled(parent_keys))
    rows = rows[~rows.index.duplicated() & parent_keys.notna().to_numpy()]
    of_distinct = rows.reindex(spelled(pd.Series(distinct)), fill_value=NO_PARENT)
    return np.append(of_distinct.to_numpy(), NO_PARENT)[codes]


def joined(
    child: pd.DataFrame, parent: pd.DataFrame, parents: Array, inherited: Mapping[Name, Name]
) -> pd.DataFrame:
    """The child's rows that have a parent, with the `inherited` columns under their new names."""
    has_parent = parents != NO_PARENT
    present = [old for old in inherited if old in parent]
    of_parents = parent[present].iloc[parents[has_parent]].rename(columns=inherited)
    sides = [child[has_parent], of_parents]
    return pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
