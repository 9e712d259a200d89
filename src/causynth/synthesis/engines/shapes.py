"""The shape of a number's noise, from its residuals."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from causynth.records import Array

NORMAL_SCORES = np.linspace(-6, 6, 121)
"""The normal scores at which a shape is stored. Saved models depend on this grid."""
_MIDPOINTS = (NORMAL_SCORES[1:] + NORMAL_SCORES[:-1]) / 2
_BORDERS = np.r_[-np.inf, _MIDPOINTS, np.inf]
SCORE_CHANCES = np.diff(ndtr(_BORDERS))
"""The chance that a standard normal lies nearest to each score."""

MAX_SMOOTHED_RESIDUALS = 20_000
"""More are thinned evenly, since smoothing holds a weight for each residual at each score."""
WINDOW_FACTOR = 3
WINDOW_POWER = -0.35
"""The window's standard deviation, in normal scores, is the factor × rows to this power. A wider
one pulls the shape towards the Gaussian, and a narrower one follows single residuals."""
MIN_WINDOW_ROWS = 5
WINDOW_REACH = 1.5
"""The window widens in the tails, until so many rows lie within so many standard deviations."""
MIN_RELATIVE_SLOPE = 1e-6
"""It keeps a shape strictly rising, so that it has an inverse and a finite entropy."""

BEND_CENTRES = np.array([-1.2, 0.0, 1.2])
BEND_STEEPNESS = 1.5
"""A score function may bend in the middle and on each shoulder. That can follow skew and the
weight of the tails. More or sharper bends would need more rows."""
BEND_RIDGE = 2
"""In rows. It keeps the score function near the Gaussian one when rows are few."""
LINE_RIDGE = 1e-9
"""It only keeps the equations solvable when all residuals are equal."""


def efficient(residuals: Array) -> Array:
    """Residuals through the score function ψ = −f′/f of their own density f.

    Least squares on these uses skewed, light- or heavy-tailed noise as well as its likelihood
    would. ψ is a weighted sum of a line and some bends, b(e) · w, found by score matching:
    E[b bᵀ] w = E[b′]. It is divided by its mean slope, so Gaussian residuals stay as they are.
    """
    centre = residuals.mean()
    spread = residuals.std() or 1.0
    standard = (residuals - centre) / spread
    basis, mean_slopes = _score_basis(standard)

    rows = len(residuals)
    bend_ridges = np.full(len(BEND_CENTRES), BEND_RIDGE / rows)
    ridge = np.diag(np.r_[LINE_RIDGE, bend_ridges])
    moments = basis.T @ basis / rows
    weights = np.linalg.solve(moments + ridge, mean_slopes)

    mean_slope_of_score = mean_slopes @ weights
    return centre + spread * basis @ weights / mean_slope_of_score


def _score_basis(standard: Array) -> tuple[Array, Array]:
    """b(e), as rows × the line and the centred bends, and the mean slope E[b′] of each."""
    from_centres = standard[:, None] - BEND_CENTRES
    bends = np.tanh(BEND_STEEPNESS * from_centres)
    centred_bends = bends - bends.mean(axis=0)
    basis = np.column_stack([standard, centred_bends])

    tanh_slopes = 1 - bends**2
    bend_slopes = BEND_STEEPNESS * tanh_slopes.mean(axis=0)
    return basis, np.r_[1, bend_slopes]


def noise_shape(residuals: Array) -> Array:
    """The noise at each of `NORMAL_SCORES`: a smoothed Q-Q plot, with mean 0 and variance 1."""
    step = math.ceil(len(residuals) / MAX_SMOOTHED_RESIDUALS)
    ranked = np.sort(residuals)[step // 2 :: step]
    shape = np.maximum.accumulate(_local_lines(ranked))
    extent = np.ptp(shape) or 1.0
    shape = shape + MIN_RELATIVE_SLOPE * extent * NORMAL_SCORES
    shape -= SCORE_CHANCES @ shape
    variance = SCORE_CHANCES @ shape**2
    return shape / np.sqrt(variance)


def entropy(shape: Array) -> float:
    """Of noise of this shape, above that of a standard normal: the mean log slope."""
    slopes = np.gradient(shape, NORMAL_SCORES)
    return float(SCORE_CHANCES @ np.log(slopes))


def _local_lines(ranked: Array) -> Array:
    """A local regression of sorted residuals on their normal scores, read at `NORMAL_SCORES`.

    The outermost lines extend the tails. With few rows, all are nearly one line: a Gaussian.
    """
    n = len(ranked)
    row_scores = ndtri((np.arange(n) + 0.5) / n)
    weights = _windows(row_scores)
    centres = weights @ row_scores
    offsets = row_scores - centres[:, None]
    covariances = (weights * offsets) @ ranked
    variances = (weights * offsets**2).sum(axis=1)
    slopes = covariances / variances
    return weights @ ranked + slopes * (NORMAL_SCORES - centres)


def _windows(row_scores: Array) -> Array:
    """`NORMAL_SCORES` × rows: Gaussian weights that sum to 1 for each score."""
    n = len(row_scores)
    middles = NORMAL_SCORES.clip(row_scores[0], row_scores[-1])
    distances = np.abs(row_scores - middles[:, None])

    last_covered = min(MIN_WINDOW_ROWS, n) - 1
    reach = np.sort(distances, axis=1)[:, [last_covered]]
    usual_width = WINDOW_FACTOR * n**WINDOW_POWER
    width_to_cover_rows = reach / WINDOW_REACH
    widths = np.maximum(usual_width, width_to_cover_rows)

    weights = np.exp(-np.square(distances / widths) / 2)
    return weights / weights.sum(axis=1, keepdims=True)
