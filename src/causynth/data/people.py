"""The people behind the rows. Privacy counts people, who may each have several rows."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from causynth.records import Array, Name, Record

NO_ROW = -1


class People(Record):
    """How to tell whose each row is. Without `columns`, each row is a person."""

    columns: list[Name] = []
    """Rows that agree in all of these are one person's."""
    links: list[Name] = []
    """A person's other identifiers. Any of them places a row whose `columns` are empty. Two or more
    together bridge a slip in `columns`; one alone would also join namesakes, and everyone whose
    number is "unknown"."""
    fills_down: bool = False
    """Whether a row that nothing identifies goes with the row above, or is a person of its own."""

    def index(self, frame: pd.DataFrame) -> Array:
        """A number for each row's person, in order of appearance."""
        rows = np.arange(len(frame))
        if not self.columns:
            return rows
        # Each join gives, for every row, a row of the same person, or NO_ROW.
        by_id = _first_equal_row(frame[self.columns])
        lacks_id = by_id == NO_ROW
        joins = [by_id]
        for name in self.links:
            joins.append(_placed_by_link(frame[[name]], lacks_id))
        if len(self.links) > 1:
            links = frame[self.links]
            has_all_links = links.notna().all(axis=1)
            joins.append(np.where(has_all_links, _first_equal_row(links), NO_ROW))
        if self.fills_down:
            is_unplaced = (np.array(joins) == NO_ROW).all(axis=0)
            joins.append(np.where(is_unplaced, rows - 1, NO_ROW))
        return _connected_rows(np.array(joins))


def _first_equal_row(cells: pd.DataFrame) -> Array:
    """For each row, the first with the same cells, unless they are all empty."""
    code_columns = [pd.factorize(cells[name])[0] for name in cells]  # An empty cell gets −1.
    codes = pd.DataFrame(dict(enumerate(code_columns)))
    is_empty = (codes.to_numpy() < 0).all(axis=1)

    equal_rows = codes.groupby(list(codes.columns), sort=False)
    group_of_row = equal_rows.ngroup().to_numpy()
    _, first_of_group = np.unique(group_of_row, return_index=True)
    return np.where(is_empty, NO_ROW, first_of_group[group_of_row])


def _placed_by_link(link: pd.DataFrame, lacks_id: Array) -> Array:
    """For each row that lacks an id, a row with the same link: if possible, one that has an id."""
    ids_first = np.argsort(lacks_id, kind="stable")
    first = _first_equal_row(link.iloc[ids_first])
    same_link = np.empty_like(first)
    same_link[ids_first] = np.where(first == NO_ROW, NO_ROW, ids_first[first])
    return np.where(lacks_id, same_link, NO_ROW)


def _connected_rows(joins: Array) -> Array:
    """Numbers the sets of rows that any chain of joins connects. `joins` is joins × rows."""
    size = joins.shape[1]
    join, row = np.nonzero(joins != NO_ROW)
    other_row = joins[join, row]
    edges = np.ones(len(row), dtype=bool)
    graph = coo_array((edges, (row, other_row)), shape=(size, size))
    _, components = connected_components(graph, directed=False)
    return pd.factorize(components)[0]
