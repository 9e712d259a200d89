"""The terms of a smooth regression: linear, curved, product and joint functions of the parents."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtri
from scipy.stats import qmc

from causynth.arrays import frequent_levels, indicators
from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.records import Array, Record

MAX_LEVELS = 40
MANY_GROUPS = 10
MIN_WITHIN = 0.1
MAX_CODES = 150
ROWS_PER_CODE = 10
CURVE_LENGTH = 2.0
CURVE_KNOTS = np.linspace(-3, 3, 17)[:, None]


class Scale(Record):
    """Puts one parent on a standard scale."""

    mean: float
    spread: float
    levels: Array
    """The frequent levels of a category; empty for a number."""
    values: Array = np.empty(0)
    """The values of a number that has so few that they may be codes."""
    shares: Array
    knots: Array
    scores: Array
    exposure: Array = np.empty(0)
    """For each of the `groups`, the mean treatment. Shrinking the weights of many small groups leaves part of their
    confounding, and a free weight on this removes it (Mundlak 1978)."""

    @classmethod
    def fit(cls, values: Array, is_category: bool, in_full: bool) -> Self:
        """A parent that is held `in_full` keeps all its levels."""
        mean, spread = values.mean(), values.std() or 1.0
        levels = (
            frequent_levels(values, MAX_CAUSE_LEVELS if in_full else MAX_LEVELS)
            if is_category
            else np.empty(0)
        )
        distinct = np.unique(values) if in_full and not is_category else np.empty(0)
        may_be_codes = 2 < len(distinct) <= min(len(values) / ROWS_PER_CODE, MAX_CODES)
        shares = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
        knots = (np.quantile(values, shares) - mean) / spread
        return cls(
            mean=mean,
            spread=spread,
            levels=levels,
            values=distinct if may_be_codes else [],
            shares=indicators(values, levels).mean(axis=0),
            knots=np.r_[knots[0] - 50, knots + 1e-9 * shares, knots[-1] + 50],
            scores=np.r_[
                ndtri(shares[0]) - 15, (ndtri(shares) + knots) / 2, ndtri(shares[-1]) + 15
            ],
        )

    @property
    def groups(self) -> Array:
        return self.levels if len(self.levels) else self.values

    def exposed(self, values: Array, treatment: Array) -> Self:
        """With its `exposure`, unless the groups all but fix the treatment, whose effect would then pass to them."""
        if len(self.groups) < MANY_GROUPS:
            return self
        grouped = pd.DataFrame(treatment).groupby(values)
        within = np.square(treatment - grouped.transform("mean").to_numpy()).mean(axis=0).sum()
        if within < MIN_WITHIN * treatment.var(axis=0).sum():
            return self
        return self.model_copy(update={"exposure": grouped.mean().loc[self.groups].to_numpy()})

    def contrasts(self, values: Array) -> Array:
        return self.even(values) if len(self.levels) else self.linear(values)

    def linear(self, values: Array) -> Array:
        return ((values - self.mean) / self.spread)[:, None]

    def even(self, values: Array) -> Array:
        """Centred indicators of a category; a number halfway to its normal score, which tames skew."""
        if len(self.levels):
            return (indicators(values, self.levels) - self.shares) * np.sqrt(2)
        return np.interp(self.linear(values), self.knots, self.scores)


class Term(Record):
    shape: Literal["linear", "levels", "values", "exposure", "curve", "product", "joint"]
    parents: tuple[int, ...]
    size: int = 0
    """The number of features of a curve or a joint term."""

    def features(self, x: Array, scales: Sequence[Scale]) -> Array:
        if self.shape == "linear":
            return scales[self.parents[0]].linear(x[:, self.parents[0]])
        if self.shape in ("values", "exposure"):
            scale = scales[self.parents[0]]
            members = indicators(x[:, self.parents[0]], scale.groups)
            return members if self.shape == "values" else members @ scale.exposure
        parts = [scales[j].even(x[:, j]) for j in self.parents]
        if self.shape == "levels":
            return parts[0]
        if self.shape == "curve":
            return _matern(parts[0], CURVE_KNOTS) @ _curve_directions()[:, : self.size]
        if self.shape == "product":
            left, right = (part.clip(-4, 4) for part in parts)
            return (left[:, :, None] * right[:, None, :]).reshape(len(x), -1)
        points = np.hstack(parts)
        angles = (
            points @ _frequencies(points.shape[1], self.size // 2) / (1.2 * np.sqrt(len(parts)))
        )
        return np.hstack([np.cos(angles), np.sin(angles)]) * np.sqrt(2 / self.size)


def _matern(a: Array, b: Array) -> Array:
    distance = cdist(a, b) * np.sqrt(3) / CURVE_LENGTH
    return (1 + distance) * np.exp(-distance)


@cache
def _curve_directions() -> Array:
    """Nyström features of a Matérn-3/2 kernel, the smoothest first, without the constant one."""
    values, vectors = np.linalg.eigh(_matern(CURVE_KNOTS, CURVE_KNOTS))
    vectors = vectors * np.sign(vectors[0])
    return (vectors / np.sqrt(values))[:, ::-1][:, 1:] * 2


@cache
def _frequencies(dimensions: int, count: int) -> Array:
    """Fourier features of a Gaussian kernel, at evenly spread frequencies."""
    return ndtri(qmc.Halton(dimensions, rng=0).random(count).clip(0.005, 0.995)).T
