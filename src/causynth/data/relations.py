"""Columns that are exact functions of others, and rules between columns. All work on encoded values."""

import operator
from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from causynth.records import Array, Name, Record

Values: TypeAlias = Mapping[Name, Array]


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
        return np.append(self.results, np.nan)[
            pd.Index(self.keys).get_indexer(values[self.sources[0]])
        ]


class Bands(_Relation):
    """A number cut into bands."""

    form: Literal["bands"] = "bands"
    cuts: Array
    results: Array
    """One for each band, and last the one for a missing number."""

    def compute(self, values: Values) -> Array:
        source = values[self.sources[0]]
        return self.results[np.where(np.isnan(source), -1, np.searchsorted(self.cuts, source))]


class Arithmetic(_Relation):
    """A weighted sum, a product of powers or a sum of logarithms, scaled and shifted. A copy is a sum of one column."""

    form: Literal["sum", "product", "log"]
    weights: Array
    """For each source: its weight, its power, or what is added to it before the logarithm."""
    times: float = 1.0
    plus: float = 0.0

    def compute(self, values: Values) -> Array:
        terms = np.column_stack([values[name] for name in self.sources])
        with np.errstate(all="ignore"):
            if self.form == "log":
                result = np.log(terms + self.weights).sum(axis=1)
            else:
                result = (
                    terms @ self.weights
                    if self.form == "sum"
                    else np.prod(terms**self.weights, axis=1)
                )
        return np.where(np.isfinite(result), self.times * result + self.plus, np.nan)


Relation: TypeAlias = Annotated[Lookup | Bands | Arithmetic, Field(discriminator="form")]


class Within(Record):
    form: Literal["within"] = "within"
    columns: tuple[Name]
    low: float = -np.inf
    high: float = np.inf
    observed: bool = False
    """The range merely describes the real rows, so an intervention may leave it."""

    def broken(self, values: Values) -> Array:
        return (values[self.columns[0]] < self.low) | (values[self.columns[0]] > self.high)


class Ordered(Record):
    """The first column is at most, or if `strict` under, the second, wherever both are present."""

    form: Literal["ordered"] = "ordered"
    columns: tuple[Name, Name]
    strict: bool

    def broken(self, values: Values) -> Array:
        return (operator.ge if self.strict else operator.gt)(
            *(values[name] for name in self.columns)
        )


class EmptyWhen(Record):
    """The first column is empty exactly when the second has one of `keys`, where NaN means empty."""

    form: Literal["empty"] = "empty"
    columns: tuple[Name, Name]
    keys: Array

    def broken(self, values: Values) -> Array:
        column, source = (values[name] for name in self.columns)
        return np.isnan(column) != (pd.Index(self.keys).get_indexer(source) >= 0)


Rule: TypeAlias = Annotated[Within | Ordered | EmptyWhen, Field(discriminator="form")]
