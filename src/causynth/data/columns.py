"""A fitted column: how its cells become floats for the engines, and floats become cells again."""

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.data.settings import REPLACED, Kind
from causynth.records import Array, Name, Record

OTHER = "other"


class Span(Record):
    """The part of a numeric column that is drawn afresh."""

    low: float
    high: float
    floor: float = -np.inf
    ceiling: float = np.inf
    """Draws lie from `low` to `high`. An intervention may push them further, but not past these."""
    least: float
    greatest: float
    """Real values are pulled in to `least` and `greatest`, which leave out lone extremes."""
    centre: float
    step: float = 0.0
    origin: float = 0.0
    decimals: int | None = None
    shared: Array
    """Values that enough people hold for an engine to draw them as they are."""

    def settle(self, draws: Array, unseen: bool = False) -> Array:
        """Bring draws within bounds and onto the column's grid. `unseen` ones follow an intervention."""
        low, high = (self.floor, self.ceiling) if unseen else (self.low, self.high)
        # Reflecting keeps draws from piling up on a bound, unless real rows pile up there too.
        if low == self.low and low not in self.shared:
            draws = np.where(draws < low, 2 * low - draws, draws)
        if high == self.high and high not in self.shared:
            draws = np.where(draws > high, 2 * high - draws, draws)
        if not self.step:
            return np.clip(draws, low, high)
        first, last = (np.array([low, high]) - self.origin) / self.step
        inside = self.origin + self.step * np.array([np.ceil(first - 1e-6), np.floor(last + 1e-6)])
        return self.rounded(np.clip(draws, *inside))

    def rounded(self, values: Array) -> Array:
        if self.step:
            values = self.origin + np.round((values - self.origin) / self.step) * self.step
        return values if self.decimals is None else np.round(values, self.decimals) + 0.0


class Column(Record):
    """An encoded cell is its number, the index of its label, or NaN if it is missing.

    Each cell is in one *state*: one of the `points`, in the `span`, or missing. Engines model the
    state as a category, and then the number of the cells that are in the span.
    """

    name: Name
    kind: Kind
    dtype: Dtype
    points: Array
    """The levels of a category, or the spikes of a number."""
    span: Span | None = None
    gaps: bool = False
    labels: list[str] | None = None
    marks: list[float | str] = []
    pooled: int = 0
    """How many levels were too rare to release."""
    extremes: int = 0
    """How many lone extreme values were pulled in."""
    merge_rare: bool = False
    """Whether a rare level joins its nearest neighbour, as on a scale, instead of going missing."""
    first_id: int = 1
    prefix: str = ""

    @property
    def is_replaced(self) -> bool:
        return self.kind in REPLACED

    @property
    def is_numeric(self) -> bool:
        return self.labels is None and not self.is_replaced

    @property
    def n_states(self) -> int:
        return len(self.points) + (self.span is not None) + self.gaps

    @property
    def is_constant(self) -> bool:
        return self.span is None and self.n_states <= 1

    def encode(self, series: pd.Series, clip: bool = True) -> Array:
        """`clip` pulls lone extreme values in."""
        series = without_marks(series, self.marks)
        absent = series.isna().to_numpy()
        if self.is_replaced:
            return np.where(absent, np.nan, 0.0)
        if self.labels is not None:
            codes = pd.Index(self.labels).get_indexer(series.astype(str)).astype(float)
            codes[codes < 0] = self.labels.index(OTHER) if OTHER in self.labels else np.nan
            return np.where(absent, np.nan, codes)
        values = self.dtype.to_numbers(series)
        if self.span:
            return np.where(
                np.isin(values, self.points) | (not clip),
                values,
                values.clip(self.span.least, self.span.greatest),
            )
        if self.merge_rare:
            return np.where(absent, np.nan, self.points[nearest_point(self.points, values)])
        return np.where(np.isin(values, self.points), values, np.nan)

    def decode(self, values: Array, first_row: int = 0) -> pd.Series:
        present = ~np.isnan(values)
        if self.is_replaced:
            serial = pd.Series(np.arange(len(values)) + self.first_id + first_row)
            cells = self.prefix + serial.astype(str).str.zfill(6) if self.prefix else serial
            return self.dtype.cast(
                cells.where(present) if self.prefix else cells.convert_dtypes().where(present)
            )
        if self.labels is not None:
            labels = np.array([*self.labels, None], dtype=object)
            return self.dtype.cast(
                pd.Series(labels[np.where(present, values, -1).astype(int)], dtype=object)
            )
        return self.dtype.from_numbers(values)

    def label(self, state: int) -> str:
        """How a level, or the missing state, is written for a reader."""
        return str(self.decode(self.points[[state]])[0]) if state < len(self.points) else "(empty)"

    def rounded(self, values: Array) -> Array:
        """Computed numbers, as exact as the column's real ones."""
        if self.span:
            return np.where(np.isin(values, self.points), values, self.span.rounded(values))
        return np.round(values, 9 if (self.points % 1).any() else 0) + 0.0

    def states(self, values: Array) -> Array:
        index = pd.Index(self.points).get_indexer(values)
        states = np.where(
            np.isnan(values), self.n_states - 1, np.where(index < 0, len(self.points), index)
        )
        return np.minimum(states, self.n_states - 1)

    def from_states(self, states: Array) -> Array:
        """The value of each state; NaN both for missing cells and for those in the span."""
        return np.append(self.points, [np.nan, np.nan])[states]

    def in_span(self, states: Array) -> Array:
        return (states == len(self.points)) & (self.span is not None)

    def features(self, values: Array) -> list[tuple[Array, int]]:
        """What the column tells its children: arrays, each with its number of levels (0 for a number)."""
        features = []
        if self.span:
            features.append((np.where(np.isnan(values), self.span.centre, values), 0))
        if self.n_states > 1:
            features.append((self.states(values).astype(float), self.n_states))
        return features


def nearest_point(points: Array, values: Array) -> Array:
    return np.searchsorted((points[1:] + points[:-1]) / 2, values)


def without_marks(series: pd.Series, marks: list[float | str]) -> pd.Series:
    """The column with its declared missing marks, and its blank text, made missing."""
    if pd.api.types.is_string_dtype(series.dtype) and (blank := series.isin([""])).any():
        series = series.mask(blank)
    if not marks:
        return series
    marked = series.astype(str).isin([mark for mark in marks if isinstance(mark, str)])
    if pd.api.types.is_datetime64_any_dtype(series):
        times = pd.to_datetime(
            pd.Series(marks).astype(str), format="ISO8601", errors="coerce"
        ).dropna()
        return series.mask(marked | series.dt.tz_localize(None).isin(times))
    numbers = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce").dropna()
    marked |= pd.to_numeric(series.astype(object), errors="coerce").isin(numbers)
    if pd.api.types.is_integer_dtype(series):
        series = series.convert_dtypes()
    return series.mask(marked)
