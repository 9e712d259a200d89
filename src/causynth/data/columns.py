"""A fitted column: how its cells become floats for the engines, and floats become cells."""

import numpy as np
import pandas as pd

from causynth.data.dtypes import Dtype
from causynth.data.settings import REPLACED_KINDS, Kind
from causynth.data.span import Span, round_to
from causynth.records import Array, Name, Record

OTHER = "other"
"""The label that stands for all that are too rare to release."""
COMPUTED_DECIMALS = 9
"""Of a computed level that is not whole. Later places hold only the error of floating point."""
FRESH_ID_DIGITS = 6
"""After a prefix, numbers are padded to this width, so that up to a million sort as text."""


class Column(Record):
    """An encoded cell is its number, the index of its label, or NaN if it is missing.

    Each cell is in one *state*: one of the `points`, in the `span`, or missing. Engines model the
    state as a category, and then the number of the cells that are in the span.
    """

    name: Name
    kind: Kind
    dtype: Dtype
    points: Array
    """The levels of a category, or the spikes of a number, in rising order."""
    span: Span | None = None
    gaps: bool = False
    """Whether a cell may be missing."""
    labels: list[str] | None = None
    """The text of each level, if the column is of text."""
    marks: list[float | str] = []
    """Values that are declared to mean missing."""
    pooled: int = 0
    """How many levels were too rare to release."""
    extremes: int = 0
    """How many lone extreme values were pulled in."""
    merge_rare: bool = False
    """Whether a rare level joins its nearest neighbour, as on a scale, or goes missing."""
    first_id: int = 1
    prefix: str = ""
    """A replaced column's cells are numbered from `first_id`, after this prefix if there is one."""

    @property
    def is_replaced(self) -> bool:
        return self.kind in REPLACED_KINDS

    @property
    def is_numeric(self) -> bool:
        return self.labels is None and not self.is_replaced

    @property
    def is_quantity(self) -> bool:
        """A number or a date that is more than a flag."""
        return self.is_numeric and (self.span is not None or len(self.points) > 2)

    @property
    def is_from_zero_up(self) -> bool:
        """Whether it holds numbers, and no dates, of which none is negative."""
        least = min([*self.points, self.span.least if self.span else np.inf])
        return self.is_numeric and not self.dtype.is_time and least >= 0

    @property
    def n_states(self) -> int:
        """The points come first, then the span, and last the missing state."""
        states = len(self.points)
        if self.span is not None:
            states += 1
        if self.gaps:
            states += 1
        return states

    @property
    def pooled_states(self) -> list[int]:
        """The state that stands for the levels which are too rare, if one does."""
        if not self.pooled or self.merge_rare:
            return []
        if self.labels and OTHER in self.labels:
            return [self.labels.index(OTHER)]
        return [self.n_states - 1] if self.gaps else []

    @property
    def step(self) -> float:
        """Of a number's grid, or between its closest levels. It is 0 if there is none."""
        if self.span is not None:
            return self.span.step
        return float(np.diff(self.points).min()) if len(self.points) > 1 else 0.0

    @property
    def is_constant(self) -> bool:
        return self.span is None and self.n_states <= 1

    @property
    def varies(self) -> bool:
        """Whether it has anything to learn."""
        return not (self.is_constant or self.is_replaced)

    def encode(self, series: pd.Series, clip: bool = True) -> Array:
        """`clip` pulls lone extreme values in."""
        series = without_marks(series, self.marks)
        is_missing = series.isna().to_numpy()
        if self.is_replaced:
            return np.where(is_missing, np.nan, 0.0)
        if self.labels is not None:
            return np.where(is_missing, np.nan, _label_codes(series, self.labels))

        values = self.dtype.to_numbers(series)
        if self.span and not clip:
            return values.copy()
        is_point = np.isin(values, self.points)
        if self.span:
            pulled_in = values.clip(self.span.least, self.span.greatest)
            return np.where(is_point, values, pulled_in)
        if self.merge_rare:
            nearest = self.points[nearest_point(self.points, values)]
            return np.where(is_missing, np.nan, nearest)
        return np.where(is_point, values, np.nan)

    def numbers(self, series: pd.Series) -> Array:
        """A numeric column as it is, with its rare values and its extremes."""
        return self.dtype.to_numbers(without_marks(series, self.marks))

    def decode(self, values: Array, ids: Array | None = None) -> pd.Series:
        """A replaced column is numbered by the `ids`, which count from 0, or else by row."""
        is_present = ~np.isnan(values)
        if self.is_replaced:
            fresh = self._fresh_ids(np.arange(len(values)) if ids is None else ids)
            return self.dtype.cast(fresh.where(is_present))
        if self.labels is not None:
            labels = np.array([*self.labels, None], dtype=object)
            codes = np.where(is_present, values, len(self.labels)).astype(int)
            return self.dtype.cast(pd.Series(labels[codes], dtype=object))
        return self.dtype.from_numbers(values)

    def label(self, state: int) -> str:
        """How a level, or the missing state, is written for a reader."""
        if state >= len(self.points):
            return "(empty)"
        cells = self.decode(self.points[[state]])
        return str(cells[0])

    def exact(self, values: Array) -> Array:
        """Without the error of single precision. Rules speak of these."""
        span = self.span
        if span is None or not span.error:
            return values
        on_grid = values.round(span.decimals or 0)
        is_on_grid = np.abs(values - on_grid) <= span.error * np.abs(values)
        return np.where(is_on_grid & ~np.isin(values, self.points), on_grid, values)

    def rounded(self, values: Array) -> Array:
        """Computed numbers, as exact as the column's real ones."""
        if self.span:
            is_point = np.isin(values, self.points)
            return np.where(is_point, values, self.span.rounded(values))
        has_fractions = (self.points % 1).any()
        return round_to(values, COMPUTED_DECIMALS if has_fractions else 0)

    def states(self, values: Array) -> Array:
        """The state of each value. One that has no state of its own takes the last."""
        span_state = len(self.points)
        last_state = self.n_states - 1
        point = np.searchsorted(self.points, values)
        is_point = np.append(self.points, np.nan)[point] == values
        states = np.where(is_point, point, span_state)
        states = np.where(np.isnan(values), last_state, states)
        return np.minimum(states, last_state)

    def from_states(self, states: Array) -> Array:
        """The value of each state; NaN both for missing cells and for those in the span."""
        return np.append(self.points, [np.nan, np.nan])[states]

    def in_span(self, states: Array) -> Array:
        if self.span is None:
            return np.zeros_like(states, dtype=bool)
        return states == len(self.points)

    def features(self, values: Array) -> list[tuple[Array, int]]:
        """What the column tells its children: arrays, each with its levels (0 for a number)."""
        features = []
        if self.span:
            numbers = np.where(np.isnan(values), self.span.centre, values)
            features.append((numbers, 0))
        if self.n_states > 1:
            states = self.states(values).astype(float)
            features.append((states, self.n_states))
        return features

    def _fresh_ids(self, ids: Array) -> pd.Series:
        numbers = pd.Series(ids.astype(np.int64) + self.first_id)
        if not self.prefix:
            return numbers.convert_dtypes()
        return self.prefix + numbers.astype(str).str.zfill(FRESH_ID_DIGITS)


def nearest_point(points: Array, values: Array) -> Array:
    """For each value, the index of the nearest of the sorted `points`."""
    midpoints = (points[1:] + points[:-1]) / 2
    return np.searchsorted(midpoints, values)


def without_marks(series: pd.Series, marks: list[float | str]) -> pd.Series:
    """The column with its declared missing marks, and its blank text, made missing."""
    if pd.api.types.is_string_dtype(series.dtype):
        is_blank = series.isin([""])
        if is_blank.any():
            series = series.mask(is_blank)
    if not marks:
        return series
    is_marked = _is_marked(series, marks)
    if pd.api.types.is_integer_dtype(series):
        series = series.convert_dtypes()  # Plain integers cannot hold a gap.
    return series.mask(is_marked)


def _is_marked(series: pd.Series, marks: list[float | str]) -> pd.Series:
    """Whether each cell is spelled as a mark is, or is the same time or number."""
    text_marks = [mark for mark in marks if isinstance(mark, str)]
    is_same_text = series.astype(str).isin(text_marks)
    if pd.api.types.is_datetime64_any_dtype(series):
        spelled = pd.Series(marks).astype(str)
        time_marks = pd.to_datetime(spelled, format="ISO8601", errors="coerce")
        local_times = series.dt.tz_localize(None)
        return is_same_text | local_times.isin(time_marks.dropna())
    number_marks = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce")
    numbers = pd.to_numeric(series.astype(object), errors="coerce")
    return is_same_text | numbers.isin(number_marks.dropna())


def _label_codes(series: pd.Series, labels: list[str]) -> Array:
    """The index of each cell's label. Any other text is `OTHER`, or else missing."""
    codes = pd.Index(labels).get_indexer(series.astype(str)).astype(float)
    codes[codes < 0] = labels.index(OTHER) if OTHER in labels else np.nan
    return codes
