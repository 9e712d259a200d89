"""The terms of a smooth regression: linear, curved, product and joint functions of the parents.

A saved model holds only its terms' weights, so a change to a constant that shapes the features
changes what saved models draw.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from causynth.arrays import indicators
from causynth.data.encoding import Encoder
from causynth.records import Array, Record
from causynth.synthesis.engines.parent_choice import centred_indicators
from causynth.synthesis.engines.signs import is_skewed_amount, softness_of, spans_magnitudes

KNOT_SHARES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
"""The quantiles at which a number's skew is tamed. They are few, so that the map stays smooth."""
KNOT_JITTER = 1e-9
"""It keeps the knots rising where quantiles are tied."""
TAIL_LENGTH = 50
TAIL_RISE = 15
"""Past the outer knots, a tamed number rises this far over so many standard deviations. A steeper
tail would give outliers more leverage, and a flat one would not tell them apart."""

CURVE_KNOTS = np.linspace(-3, 3, 17)[:, None]
"""They span nearly all tamed values, and are more than the features of the finest curve."""
CURVE_LENGTH = 2.0
JOINT_LENGTH = 1.2
"""The kernels' length scales, in standard deviations. Shorter ones follow sharper turns, and need
more rows. That of a joint term grows as distances do, with the root of its number of parents."""
CURVE_AMPLITUDE = 2
"""With a curve's prior, it sets how far the curve is expected to stray from a line."""
MAX_FACTOR = 4
"""A product's factors are clipped here, since two extreme values would multiply to a wild one."""
FREQUENCY_TAIL = 0.005
"""The share cut from each tail of the frequencies. With so few, one far out would be a ripple."""


class Scale(Encoder):
    """Puts one parent on a standard scale. A category's codes also have a mean and a spread."""

    values: Array = np.empty(0)
    """The values of a number that has so few that they may be codes."""
    shares: Array
    """Of the rows in each of the `levels`."""
    knots: Array
    scores: Array
    """The tamed value at each knot, which is a standard score."""
    exposure: Array = np.empty(0)
    """For each of the `groups`, the mean treatment. Shrinking the weights of many small groups
    leaves part of their confounding, and a free weight on this removes it (Mundlak 1978)."""
    logarithm: Encoder | None = None
    softness: float = 1.0
    """Of a skewed amount, whose logarithm is asinh(number / softness)."""

    @classmethod
    def fit(cls, values: Array, max_levels: int = 0, may_be_codes: bool = False) -> Self:
        number = Encoder.fit(values)
        levels = Encoder.fit(values, max_levels).levels if max_levels else np.empty(0)
        quantiles = np.quantile(values, KNOT_SHARES)
        knots, scores = _taming_map(number.standard_scores(quantiles).ravel())
        is_amount = not max_levels and (is_skewed_amount(values) or spans_magnitudes(values))
        softness = softness_of(values) if is_amount else 1.0
        return cls(
            logarithm=Encoder.fit(np.arcsinh(values / softness)) if is_amount else None,
            softness=softness,
            mean=number.mean,
            spread=number.spread,
            levels=levels,
            values=np.unique(values) if may_be_codes else [],
            shares=indicators(values, levels).mean(axis=0),
            knots=knots,
            scores=scores,
        )

    @property
    def groups(self) -> Array:
        return self.levels if self.is_category else self.values

    def with_exposure(self, values: Array, treatment: pd.DataFrame) -> Self:
        means = treatment.groupby(values).mean()
        exposure = means.loc[self.groups].to_numpy()
        return self.model_copy(update={"exposure": exposure})

    def tamed(self, values: Array) -> Array:
        """Rows × `width`: a category's centred indicators, or a number with less skew."""
        encoded = self.encode(values)
        if self.is_category:
            return centred_indicators(encoded, self.shares)
        return np.interp(encoded, self.knots, self.scores)


class Term(Record):
    shape: Literal["linear", "log", "levels", "values", "exposure", "curve", "product", "joint"]
    parents: tuple[int, ...]
    size: int = 0
    """The number of features of a curve or a joint term."""

    def features(self, x: Array, scales: Sequence[Scale]) -> Array:
        """Rows × features."""
        if self.shape in ("product", "joint"):
            parts = [scales[j].tamed(x[:, j]) for j in self.parents]
            return _product(*parts) if self.shape == "product" else _joint(parts, self.size)

        (j,) = self.parents
        scale = scales[j]
        values = x[:, j]
        if self.shape == "linear":
            return scale.standard_scores(values)
        if self.shape == "log" and scale.logarithm:
            return scale.logarithm.standard_scores(np.arcsinh(values / scale.softness))
        if self.shape == "levels":
            return scale.tamed(values)
        if self.shape == "curve":
            return _curve(scale.tamed(values), self.size)
        members = indicators(values, scale.groups)
        return members if self.shape == "values" else members @ scale.exposure


def _taming_map(quantiles: Array) -> tuple[Array, Array]:
    """The knots and heights of a broken line that takes a number halfway to its normal score."""
    normal_scores = ndtri(KNOT_SHARES)
    inner_knots = quantiles + KNOT_JITTER * KNOT_SHARES
    first_knot = quantiles[0] - TAIL_LENGTH
    last_knot = quantiles[-1] + TAIL_LENGTH
    knots = np.r_[first_knot, inner_knots, last_knot]

    halfway = (normal_scores + quantiles) / 2
    first_height = normal_scores[0] - TAIL_RISE
    last_height = normal_scores[-1] + TAIL_RISE
    heights = np.r_[first_height, halfway, last_height]
    return knots, heights


def _curve(points: Array, size: int) -> Array:
    """Nyström features of a Matérn-3/2 kernel, the smoothest first."""
    return _matern(points, CURVE_KNOTS) @ _curve_directions()[:, :size]


def _product(left: Array, right: Array) -> Array:
    """Each column of one times each column of the other."""
    left = left.clip(-MAX_FACTOR, MAX_FACTOR)
    right = right.clip(-MAX_FACTOR, MAX_FACTOR)
    products = left[:, :, None] * right[:, None, :]
    return products.reshape(len(left), -1)


def _joint(parts: Sequence[Array], size: int) -> Array:
    """Fourier features of a Gaussian kernel over several parents."""
    points = np.hstack(parts)
    length = JOINT_LENGTH * np.sqrt(len(parts))
    n_frequencies = size // 2  # Each gives a cosine and a sine.
    frequencies = _frequencies(points.shape[1], n_frequencies)
    # Single precision is ten times as quick, and its error is far below any fit's.
    angles = (points @ frequencies / length).astype(np.float32)
    waves = np.hstack([np.cos(angles), np.sin(angles)], dtype=float)
    return waves * np.sqrt(2 / size)


def _matern(points: Array, knots: Array) -> Array:
    """Points × knots. It is worked out knot by knot, which is several times as quick."""
    distances = np.abs(knots - points.T)
    distances *= np.sqrt(3) / CURVE_LENGTH
    kernel = np.exp(-distances)
    kernel *= 1 + distances
    return kernel.T


@cache
def _curve_directions() -> Array:
    """The kernel's scaled eigenvectors at the knots, without the nearly constant first one."""
    eigenvalues, vectors = np.linalg.eigh(_matern(CURVE_KNOTS, CURVE_KNOTS))
    vectors = vectors * np.sign(vectors[0])  # Signs would otherwise differ between machines.
    directions = vectors / np.sqrt(eigenvalues)
    smoothest_first = directions[:, ::-1]
    return CURVE_AMPLITUDE * smoothest_first[:, 1:]


@cache
def _frequencies(dimensions: int, count: int) -> Array:
    """Dimensions × count: standard normal points, evenly spread."""
    uniform = qmc.Halton(dimensions, rng=0).random(count)
    return ndtri(uniform.clip(FREQUENCY_TAIL, 1 - FREQUENCY_TAIL)).T
