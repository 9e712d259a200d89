"""Columns that are exact functions of others, on encoded values."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from causynth.data.calendar import CalendarPart, calendar_part
from causynth.records import Array, Name, Record

Values: TypeAlias = Mapping[Name, Array]
"""Encoded columns by name, with NaN for a gap."""


class _Relation(Record):
    column: Name
    sources: list[Name]
    total: bool = True
    """A total relation replaces the column's mechanism. Otherwise the column is modelled, and then
    overwritten wherever it is present and the relation is defined."""


class Lookup(_Relation):
    """A recoding of a category."""

    form: Literal["lookup"] = "lookup"
    keys: Array
    results: Array

    def compute(self, values: Values) -> Array:
        return _looked_up(values[self.sources[0]], self.keys, self.results)


class DatePart(_Relation):
    """A recoding of a date's weekday, month or other part."""

    form: Literal["date_part"] = "date_part"
    part: CalendarPart
    zone: str | None = None
    keys: Array
    results: Array

    def compute(self, values: Values) -> Array:
        parts = calendar_part(values[self.sources[0]], self.part, self.zone)
        return _looked_up(parts, self.keys, self.results)


class Bands(_Relation):
    """A number cut into bands."""

    form: Literal["bands"] = "bands"
    cuts: Array
    results: Array
    """One for each band, and last the one for a missing number."""

    def compute(self, values: Values) -> Array:
        source = values[self.sources[0]]
        bands = np.searchsorted(self.cuts, source)
        return np.where(np.isnan(source), self.results[-1], self.results[bands])


class Arithmetic(_Relation):
    """`times` × f + `plus`, where f is Σ wᵢ xᵢ, Π xᵢ^wᵢ, Σ log(xᵢ + wᵢ), max wᵢ xᵢ or |Σ wᵢ xᵢ|.

    A copy is a sum of one column. The result is missing where f is not finite.
    """

    form: Literal["sum", "product", "log", "max", "distance"]
    weights: Array
    """For each source: its weight, its power, or what is added to it before the logarithm."""
    times: float = 1.0
    plus: float = 0.0

    def compute(self, values: Values) -> Array:
        terms = np.column_stack([values[name] for name in self.sources])
        with np.errstate(all="ignore"):
            if self.form == "log":
                result = np.log(terms + self.weights).sum(axis=1)
            elif self.form == "sum":
                result = terms @ self.weights
            elif self.form == "distance":
                result = np.abs(terms @ self.weights)
            elif self.form == "max":
                result = (terms * self.weights).max(axis=1)
            else:
                result = np.prod(terms**self.weights, axis=1)
        return np.where(np.isfinite(result), self.times * result + self.plus, np.nan)


Relation: TypeAlias = Annotated[Lookup | DatePart | Bands | Arithmetic, Field(discriminator="form")]


def _looked_up(cells: Array, keys: Array, results: Array) -> Array:
    # An unknown key has the position -1, and so gets the NaN at the end.
    return np.append(results, np.nan)[pd.Index(keys).get_indexer(cells)]
