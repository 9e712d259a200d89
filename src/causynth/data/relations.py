"""Columns that are exact functions of others, on encoded values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from causynth.data.calendar import CalendarPart, TimeUnit, calendar_part, on_the_clock, time_between
from causynth.records import Array, Name, Record

Values: TypeAlias = Mapping[Name, Array]
"""Encoded columns by name, with NaN for a gap."""
Operation: TypeAlias = Literal["sum", "product", "log", "exp", "max", "distance"]
GapRule: TypeAlias = Literal["empty", "skipped", "prorated"]
"""What an empty source does to a sum or a maximum. A prorated sum is scaled up to all its terms."""


class _Relation(Record):
    column: Name
    sources: list[Name]
    total: bool = True
    """A total relation replaces the column's mechanism. Otherwise the column is modelled, and then
    overwritten wherever it is present and the relation is defined."""

    @property
    def columns(self) -> tuple[Name, ...]:
        return (self.column, *self.sources)


class Lookup(_Relation):
    """A recoding of a category."""

    form: Literal["lookup"] = "lookup"
    keys: Array
    results: Array

    def compute(self, values: Values) -> Array:
        return _looked_up(values[self.sources[0]], self.keys, self.results)


class Score(_Relation):
    """The sum of the points that each source's label is worth."""

    form: Literal["score"] = "score"
    points: list[Array]
    """For each source: those of its labels, and last those of a gap. NaN gives no score."""
    plus: float = 0.0

    def compute(self, values: Values) -> Array:
        terms = [
            points[np.nan_to_num(values[name], nan=-1).astype(int)]
            for name, points in zip(self.sources, self.points, strict=True)
        ]
        return np.sum(terms, axis=0) + self.plus

    @property
    def divides(self) -> bool:
        return False


class Choice(_Relation):
    """The first source is a category. Each of its `keys` picks one of the other sources."""

    form: Literal["choice"] = "choice"
    keys: Array

    def compute(self, values: Values) -> Array:
        category, *options = (values[name] for name in self.sources)
        places = pd.Index(self.keys).get_indexer(category)
        picked = np.column_stack(options)[np.arange(len(places)), places]
        return np.where(places < 0, np.nan, picked)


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


class Elapsed(_Relation):
    """The time from one date to another, or to a fixed day, in whole units."""

    form: Literal["elapsed"] = "elapsed"
    unit: TimeUnit
    zone: str | None = None
    until: float | None = None

    def compute(self, values: Values) -> Array:
        start, *ends = (on_the_clock(values[name], self.zone) for name in self.sources)
        end = ends[0] if ends else np.full(len(start), self.until)
        return time_between(start, end, self.unit)


class Arithmetic(_Relation):
    """`times` × f + `plus`.

    f is Σ wᵢ xᵢ, Π xᵢ^wᵢ, Σ log(xᵢ + wᵢ), exp Σ wᵢ xᵢ, max wᵢ xᵢ or |Σ wᵢ xᵢ|.
    A copy is a sum of one column. The result is missing where f is not finite.
    """

    form: Operation
    weights: Array
    """For each source: its weight, its power, or what is added to it before the logarithm."""
    times: float = 1.0
    plus: float = 0.0
    gaps: GapRule = "empty"

    def compute(self, values: Values) -> Array:
        sources = [values[name] for name in self.sources]
        with np.errstate(all="ignore"):
            if self.gaps == "empty":
                result = operate(self.form, sources, self.weights)
            else:
                result = self._of_those_present(np.column_stack(sources))
        return np.where(np.isfinite(result), self.times * result + self.plus, np.nan)

    def _of_those_present(self, sources: Array) -> Array:
        terms = sources * self.weights
        if self.form == "max":
            return np.fmax.reduce(terms, axis=1)
        sizes = np.abs(self.weights)
        present_share = ~np.isnan(terms) @ sizes / sizes.sum()
        divisor = present_share if self.gaps == "prorated" else present_share > 0
        return np.nansum(terms, axis=1) / divisor

    @property
    def divides(self) -> bool:
        return self.form == "product" and bool((self.weights < 0).any())

    def solved_for(self, name: Name) -> Self:
        """Of a sum or a product that adds no constant, and as a sum has no factor."""
        if name == self.column:
            return self
        place = self.sources.index(name)
        own = self.weights[place]
        solved = {
            "column": name,
            "sources": [self.column, *(each for each in self.sources if each != name)],
            "weights": np.append(1, -np.delete(self.weights, place)) / own,
            "times": self.times ** (-1 / own),
        }
        return self.model_copy(update=solved)


class Bands(_Relation):
    """A number cut into bands."""

    form: Literal["bands"] = "bands"
    cuts: Array
    results: Array
    """One for each band, and last the one for a missing number."""
    index: Arithmetic | None = None
    """What makes that number of the sources, if there are two."""

    def compute(self, values: Values) -> Array:
        source = self.index.compute(values) if self.index else values[self.sources[0]]
        bands = np.searchsorted(self.cuts, source)
        return np.where(np.isnan(source), self.results[-1], self.results[bands])


class Polynomial(Record):
    powers: Array
    """Terms × sources."""
    weights: Array

    def compute(self, sources: Array) -> Array:
        """`sources` is rows × sources."""
        return np.prod(sources[:, None, :] ** self.powers, axis=2) @ self.weights


class Fraction(_Relation):
    """One sum of products over another, and a constant. It is missing where that is not finite."""

    form: Literal["fraction"] = "fraction"
    dividend: Polynomial
    divisor: Polynomial
    plus: float = 0.0

    def compute(self, values: Values) -> Array:
        sources = np.column_stack([values[name] for name in self.sources])
        with np.errstate(all="ignore"):
            result = self.dividend.compute(sources) / self.divisor.compute(sources)
        return np.where(np.isfinite(result), result + self.plus, np.nan)

    @property
    def divides(self) -> bool:
        return bool(self.divisor.powers.any())


Calculation: TypeAlias = Arithmetic | Fraction | Score
"""A relation whose result is rounded, and may lie outside the real range."""
Relation: TypeAlias = Annotated[
    Lookup | Score | Choice | DatePart | Elapsed | Bands | Arithmetic | Fraction,
    Field(discriminator="form"),
]


def operate(form: Operation, sources: Sequence[Array], weights: Iterable[float]) -> Array:
    """The f of `Arithmetic`."""
    pairs = list(zip(sources, weights, strict=True))
    if form == "log":
        return np.sum([np.log(values + shift) for values, shift in pairs], axis=0)
    if form == "product":
        return np.asarray(math.prod(values**power for values, power in pairs))
    weighted = [values * weight for values, weight in pairs]
    if form == "max":
        return np.max(weighted, axis=0)
    total = np.sum(weighted, axis=0)
    if form == "exp":
        return np.asarray(np.exp(total))
    return np.abs(total) if form == "distance" else total


def _looked_up(cells: Array, keys: Array, results: Array) -> Array:
    # An unknown key has the position -1, and so gets the NaN at the end.
    return np.append(results, np.nan)[pd.Index(keys).get_indexer(cells)]
