"""Encoded rows as a dict of arrays, and the further columns that stages pass each other."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.dtypes import Dtype
from causynth.data.relations import Values
from causynth.data.settings import Kind
from causynth.data.span import Span
from causynth.profiling.columns import fit_column
from causynth.profiling.keys import MAX_SCALE_LEVELS
from causynth.profiling.people.holders import Holders
from causynth.records import Array, Name

Cells: TypeAlias = dict[Name, Array]

FLOATS = Dtype(name="float64", family="number")
MIN_COMMON_SHARE = 0.98
"""A number is drawn as a few levels if they cover so many of its holders."""


def helper_name(what: str, of: Name | None = None) -> str:
    """The brackets keep it apart from the table's own columns."""
    return f"⟨{what}⟩" if of is None else f"⟨{what} {of}⟩"


def length(values: Values) -> int:
    return len(next(iter(values.values())))


def take(values: Values, rows: Array) -> Cells:
    return {name: cells[rows] for name, cells in values.items()}


def concatenated(parts: Sequence[Values]) -> Cells:
    """The columns that all parts have."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def input_column(name: Name, cells: Array) -> Column:
    """A number that is only ever conditioned on."""
    present = cells[~np.isnan(cells)]
    low, centre, high = np.quantile(present, [0, 0.5, 1]) if len(present) else np.zeros(3)
    span = Span(low=low, high=high, least=low, greatest=high, centre=centre, shared=[])
    has_gaps = len(present) < len(cells)
    return Column(name=name, kind="decimal", dtype=FLOATS, points=[], span=span, gaps=has_gaps)


def level_column(name: Name, levels: Sequence[int]) -> Column:
    return Column(name=name, kind="category", dtype=FLOATS, points=levels)


def drawn_column(name: Name, cells: Array, people: Array, min_people: int) -> Column:
    """A number that is drawn, and so repeats no value that few people have."""
    series = pd.Series(cells, name=name)
    holders = Holders(people)
    held = holders.count(series)
    common = held[held >= min_people]
    is_scale = len(common) <= MAX_SCALE_LEVELS and common.sum() >= MIN_COMMON_SHARE * held.sum()
    kind: Kind = "category" if is_scale else "decimal"
    return fit_column(series, kind, FLOATS, None, holders, min_people=min_people, is_studied=False)


def encoded(column: Column, cells: Array) -> Array:
    """As the column is learned. A number that is too rare for it takes its nearest level."""
    values = column.encode(pd.Series(cells))
    is_lost = np.isnan(values) & ~np.isnan(cells)
    if is_lost.any() and len(column.points):
        nearest = np.abs(cells[is_lost, None] - column.points).argmin(axis=1)
        values[is_lost] = column.points[nearest]
    return values
