"""Each node as a block of regressors, free of its units."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.stats import rankdata

from causynth.arrays import frequent_codes
from causynth.data.columns import Column
from causynth.data.encoding import Encoder
from causynth.records import Array

MAX_LEVELS_OF_A_NODE = 12
MAX_CURVES_OF_A_NODE = 11
"""Rarer levels are pooled. More of either would follow a column more closely, and slow every
regression on it."""
MAX_NODES_IN_FULL_DETAIL = 250
MAX_LEVELS_OF_A_WIDE_TABLE = 4
MAX_CURVES_OF_A_WIDE_TABLE = 2
"""The Gram matrix grows as the square of all features, so each of more nodes gets fewer."""
CURVES_BELOW_CUBE_ROOT = 3
"""n rows get ∛n curves less this, which leaves tables under about 64 rows with lines alone."""
MIN_VALUES_OF_A_NUMBER = 3
"""A number with fewer distinct values is described in full as a category."""
TABLE_BINS_OF_A_NUMBER = 4
"""In a contingency table a number is cut at its quartiles. More bins would follow it more
closely, but they multiply the table's cells."""
SPLINE_DEGREE = 3
MIN_SPLINE_CURVES = 3
"""A cubic spline with an inner knot adds so many curves to a line. Fewer are plain powers."""
CURVED_QUANTILES = (0.002, 0.998)
"""Curves are flat outside these, so that a few extreme rows do not steer them."""
BULK_QUANTILES = (0.1, 0.9)
"""Knots follow the values only inside these, so that a long tail with few rows does not take
them."""
VALUE_WEIGHT_OF_KNOTS = 0.5
"""Against 1 for ranks. Knots spaced by rank alone starve the sparse stretches of a number, and by
value alone the crowded ones."""
MIN_NEW_SPREAD = 1e-5
"""A regressor is left out if earlier ones leave less than this share of its standard deviation.
Scaling up the rest would make a regressor of rounding errors."""


@dataclass(frozen=True)
class Detail:
    """The most curves and levels that a node gets."""

    curves: int
    levels: int

    @classmethod
    def of_table(cls, rows: int, nodes: int) -> Self:
        is_wide = nodes > MAX_NODES_IN_FULL_DETAIL
        max_curves = MAX_CURVES_OF_A_WIDE_TABLE if is_wide else MAX_CURVES_OF_A_NODE
        curves = int(np.clip(rows ** (1 / 3) - CURVES_BELOW_CUBE_ROOT, 0, max_curves))
        return cls(curves, MAX_LEVELS_OF_A_WIDE_TABLE if is_wide else MAX_LEVELS_OF_A_NODE)


@dataclass(frozen=True)
class Block:
    features: Array
    """Rows × regressors, orthonormal and centred: the plain ones, and then the curves."""
    plain_width: int
    """How many features are the number itself and the indicators of its states."""
    numbers: Array | None
    """Standardised, with ties spread out so that the number has a density."""
    codes: Array | None
    """A category's levels, or whether a number is present. None if all rows are alike in that."""
    cells: Array
    """A coarse category for contingency tables."""
    key: bytes
    """Depends on the ranks of the values alone. It orders the nodes, whatever the order of the
    columns."""

    @property
    def width(self) -> int:
        return self.features.shape[1]

    @property
    def plain_features(self) -> Array:
        return self.features[:, : self.plain_width]

    @cached_property
    def n_cells(self) -> int:
        return int(self.cells.max()) + 1

    @classmethod
    def of(
        cls, column: Column, values: Array, detail: Detail, is_present: Array | None = None
    ) -> Self:
        """A number's gaps must be filled. `is_present` marks the real cells, if that matters."""
        key = rank_key(values)
        states = column.states(values)
        if not is_number(column, values):
            levels = states if column.span is None else np.nan_to_num(values, nan=np.inf)
            return cls._of_category(frequent_codes(levels, detail.levels), key)
        if is_present is None:
            is_present = np.ones(len(values), dtype=bool)
        states = frequent_codes(np.where(is_present, states, column.n_states), detail.levels)
        return cls._of_number(values, states, is_present, detail.curves, key)

    @classmethod
    def _of_category(cls, codes: Array, key: bytes) -> Self:
        features = _orthonormal(_contrasts(codes), len(codes))
        return cls(
            features=features,
            plain_width=features.shape[1],
            numbers=None,
            codes=codes if codes.max() > 0 else None,
            cells=codes,
            key=key,
        )

    @classmethod
    def _of_number(
        cls, values: Array, states: Array, is_present: Array, max_curves: int, key: bytes
    ) -> Self:
        scores = _standardised(values)
        plain = _orthonormal([scores, *_contrasts(states)], len(values))
        curves = _curves(scores, max_curves)
        return cls(
            features=_orthonormal([*plain.T, *curves], len(values)),
            plain_width=plain.shape[1],
            numbers=_spread_out(scores, np.random.default_rng(list(key))),
            codes=None if is_present.all() else is_present.astype(int),
            cells=_quantile_cells(scores, is_present),
            key=key,
        )


def rank_key(values: Array) -> bytes:
    ranks = rankdata(np.where(np.isnan(values), np.inf, values), "dense")
    return hashlib.sha256(ranks.tobytes()).digest()


def is_number(column: Column, values: Array) -> bool:
    """Whether the score takes the column as a number, and not as a category."""
    distinct = np.unique(values[~np.isnan(values)])
    return column.span is not None and len(distinct) >= MIN_VALUES_OF_A_NUMBER


def _standardised(values: Array) -> Array:
    return Encoder.fit(values).standard_scores(values).ravel()


def _contrasts(codes: Array) -> list[Array]:
    """An indicator of each code but the last."""
    encoder = Encoder.fit(codes, max_levels=codes.max() + 1)
    by_code = np.ascontiguousarray(encoder.encode(codes).T)
    return list(by_code[:-1])


def _quantile_cells(scores: Array, is_present: Array) -> Array:
    """Bins with equal numbers of rows, and one more for the gaps."""
    shares = np.linspace(0, 1, TABLE_BINS_OF_A_NUMBER + 1)[1:-1]
    bins = np.searchsorted(np.quantile(scores, shares), scores)
    bins[~is_present] = TABLE_BINS_OF_A_NUMBER
    return np.unique(bins, return_inverse=True)[1]


def _curves(scores: Array, max_curves: int) -> list[Array]:
    """Regressors that let the number's effect bend: cubic B-splines, or a square and a cube."""
    low, high = np.quantile(scores, CURVED_QUANTILES)
    scores = scores.clip(low, high)
    n_distinct = len(np.unique(scores))
    count = min(max_curves, n_distinct - 2)  # A constant and a line already fit two values.
    if count < MIN_SPLINE_CURVES:
        powers = range(2, count + 2)
        return [scores**power for power in powers]
    knots = _knots(scores, count)
    splines = BSpline.design_matrix(scores, knots, SPLINE_DEGREE).toarray()
    # Together the splines also span a constant and a line, so two of them are left out.
    return list(splines.T[1:-1])


def _knots(scores: Array, count: int) -> Array:
    """Evenly spaced on a blend of rank and value, with the ends repeated as B-splines need."""
    distinct = np.unique(scores)
    rows_below = np.searchsorted(np.sort(scores), distinct)
    by_rank = rows_below / len(scores)

    low, high = np.quantile(scores, BULK_QUANTILES)
    bulk = distinct.clip(low, high)
    bulk_range = np.ptp(bulk) or 1
    by_value = (bulk - bulk[0]) / bulk_range

    blend = by_rank + VALUE_WEIGHT_OF_KNOTS * by_value
    even_steps = np.linspace(0, blend[-1], count)
    knots = np.interp(even_steps, blend, distinct)
    return np.pad(knots, SPLINE_DEGREE, mode="edge")


def _orthonormal(regressors: list[Array], rows: int) -> Array:
    """Gram–Schmidt in the given order, leaving out what a constant and earlier columns span."""
    basis = np.ones((rows, 1))
    for column in regressors:
        residuals = column - basis @ (basis.T @ column) / rows
        if residuals.std() > MIN_NEW_SPREAD * column.std() > 0:
            basis = np.column_stack([basis, residuals / residuals.std()])
    return np.asfortranarray(basis[:, 1:])


def _spread_out(scores: Array, rng: np.random.Generator) -> Array:
    """Ties move up to halfway to the nearest other value."""
    jitter = _room_of_ties(scores) * rng.uniform(-0.5, 0.5, len(scores))
    return _standardised(scores + jitter)


def _room_of_ties(values: Array) -> Array:
    """For each tied row, the distance to the nearest other value. It is 0 for the rest."""
    distinct, value_of_row, counts = np.unique(values, return_inverse=True, return_counts=True)
    spacings = np.pad(np.diff(distinct), 1, mode="edge")
    to_previous = spacings[:-1]
    to_next = spacings[1:]
    to_nearest = np.minimum(to_previous, to_next)
    room = np.where(counts > 1, to_nearest, 0.0)
    return room[value_of_row]
