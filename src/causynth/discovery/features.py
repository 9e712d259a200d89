"""Each node as a block of regressors, free of its units."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.stats import rankdata

from causynth.arrays import frequent_codes
from causynth.data.columns import Column
from causynth.records import Array

MAX_LEVELS = 12
TABLE_BINS = 4


@dataclass(frozen=True)
class Block:
    features: Array
    """Orthonormal and centred. The first `plain` are the number itself and its states, and the rest curves."""
    plain: int
    numbers: Array | None
    """Standardised, with ties and gaps spread out so that the number has a density."""
    codes: Array | None
    """The states, if there are several."""
    cells: Array
    """A coarse category for contingency tables."""
    key: bytes
    """Depends on the ranks of the values alone. It orders the nodes, whatever the order of the columns."""

    @property
    def plain_features(self) -> Array:
        return self.features[:, : self.plain]

    @classmethod
    def of(cls, column: Column, values: Array, curves: int, max_levels: int = MAX_LEVELS) -> Self:
        present = ~np.isnan(values)
        key = hashlib.sha256(
            rankdata(np.where(present, values, np.inf), "dense").tobytes()
        ).digest()
        codes = frequent_codes(column.states(values), max_levels)
        levels = [codes == level for level in range(codes.max())]
        if column.span is None or len(np.unique(values[present])) < 3:
            codes = (
                codes
                if column.span is None
                else frequent_codes(np.nan_to_num(values, nan=np.inf), max_levels)
            )
            features = _orthonormal([codes == level for level in range(codes.max())], len(values))
            return cls(
                features, features.shape[1], None, codes if codes.max() else None, codes, key
            )
        filled = np.where(present, values, np.median(values[present]))
        filled = (filled - filled.mean()) / filled.std()
        plain = _orthonormal([filled, *levels], len(values))
        features = _orthonormal([*plain.T, *_splines(filled, curves)], len(values))
        cuts = np.quantile(filled, np.linspace(0, 1, TABLE_BINS + 1)[1:-1])
        cells = np.unique(
            np.searchsorted(cuts, filled) + TABLE_BINS * ~present, return_inverse=True
        )[1]
        numbers = _spread_out(filled, present, np.random.default_rng(list(key)))
        return cls(
            features, plain.shape[1], numbers, None if present.all() else 1 * present, cells, key
        )


def _splines(x: Array, count: int) -> list[Array]:
    """Cubic splines whose knots are spaced by half rank and half value, so that no region is starved."""
    x = x.clip(*np.quantile(x, [0.002, 0.998]))
    levels = np.unique(x)
    count = min(count, len(levels) - 2)
    if count < 3:
        return [x ** (power + 2) for power in range(max(count, 0))]
    bulk = levels.clip(*np.quantile(x, [0.1, 0.9]))
    reached = (
        np.searchsorted(np.sort(x), levels) / len(x) + (bulk - bulk[0]) / (np.ptp(bulk) or 1) / 2
    )
    inner = np.interp(np.linspace(0, reached[-1], count)[1:-1], reached, levels)
    knots = np.r_[[levels[0]] * 4, inner, [levels[-1]] * 4]
    return list(BSpline.design_matrix(x, knots, 3).toarray().T[1:-1])


def _orthonormal(columns: list[Array], rows: int) -> Array:
    """Gram–Schmidt in the given order, leaving out what earlier columns span."""
    basis = np.ones((rows, 1))
    for column in columns:
        rest = column - basis @ (basis.T @ column) / rows
        if rest.std() > 1e-5 * np.std(column) > 0:
            basis = np.column_stack([basis, rest / rest.std()])
    return np.asfortranarray(basis[:, 1:])


def _spread_out(x: Array, present: Array, rng: np.random.Generator) -> Array:
    x = np.where(present, x, rng.choice(x[present], len(x)))
    levels, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    gaps = np.diff(levels)
    room = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]) * (counts > 1)
    spread = x + room[index] * rng.uniform(-0.5, 0.5, len(x))
    return (spread - spread.mean()) / spread.std()
