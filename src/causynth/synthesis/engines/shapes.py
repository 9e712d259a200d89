"""The shape of a number's noise, from its residuals."""

import numpy as np
from scipy.special import ndtr, ndtri

from causynth.records import Array

SCORES = np.linspace(-6, 6, 121)
MASS = np.diff(ndtr(np.r_[-np.inf, (SCORES[1:] + SCORES[:-1]) / 2, np.inf]))
MAX_ROWS = 20_000


def efficient(residuals: Array) -> Array:
    """Residuals through the score function of their own density, estimated by score matching.

    Least squares on these uses skewed, light- or heavy-tailed noise as well as its likelihood would.
    A ridge keeps the function near the Gaussian one, which is the identity, when rows are few.
    """
    spread = residuals.std() or 1.0
    e = (residuals - residuals.mean()) / spread
    bends = np.tanh(1.5 * (e[:, None] - [-1.2, 0.0, 1.2]))
    basis = np.column_stack([e, bends - bends.mean(axis=0)])
    slopes = np.r_[1, 1.5 * (1 - bends**2).mean(axis=0)]
    ridge = np.diag([1e-9, *[2 / len(e)] * 3])
    weights = np.linalg.solve(basis.T @ basis / len(e) + ridge, slopes)
    return residuals.mean() + spread * basis @ weights / (slopes @ weights)


def noise_shape(residuals: Array) -> Array:
    """A quantile function with mean 0 and variance 1, smoothed along the normal scores.

    Local lines extend the tails, and make it nearly Gaussian when rows are few.
    """
    every = -(-len(residuals) // MAX_ROWS)
    ranked = np.sort(residuals)[every // 2 :: every]
    n = len(ranked)
    scores = ndtri((np.arange(n) + 0.5) / n)
    at = SCORES.clip(scores[0], scores[-1])[:, None]
    # The window widens in the tails, so that it always covers several rows.
    width = np.maximum(3 * n**-0.35, np.sort(np.abs(scores - at), axis=1)[:, [min(4, n - 1)]] / 1.5)
    weights = np.exp(-0.5 * np.square((scores - at) / width))
    weights /= weights.sum(axis=1, keepdims=True)
    centre = weights @ scores
    offsets = scores - centre[:, None]
    slope = (weights * offsets) @ ranked / (weights * offsets**2).sum(axis=1)
    shape = np.maximum.accumulate(weights @ ranked + slope * (SCORES - centre))
    shape = shape + 1e-6 * (np.ptp(shape) or 1.0) * SCORES
    shape -= MASS @ shape
    return shape / np.sqrt(MASS @ shape**2)


def entropy(shape: Array) -> float:
    """Of noise of this shape, above that of a standard normal."""
    return float(MASS @ np.log(np.gradient(shape, SCORES)))
