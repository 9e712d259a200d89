"""Choosing some of a pool of rows, so that given sums come out right.

Each row gets a chance of being chosen, as near to equal as the sums allow (logit calibration,
Deville and Särndal 1992). Rows are drawn by those chances, and then swapped until the sample's own
sums agree. Every chosen row is one of the pool's, so whatever holds in each row still holds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from causynth.records import Array

MIN_VARIANCE_SHARE = 1e-8
"""Of the largest. A direction with less is a statistic that the others already fix."""
RIDGE = 1e-3
"""For each chosen row. It leaves a thousandth of a gap open, and keeps the chances finite where the
pool cannot close it."""
MAX_LOG_ODDS = 50
"""Chances are then 0 or 1 to within rounding."""
SWAP_CANDIDATES = 48
"""On each side. The best of few pairs is an ordinary pair, so swaps do not favour extreme rows."""
MAX_SWAPS = 2_000
MAX_IDLE_TRIES = 30
"""Swapping stops once so many sets of candidates in a row bring no gain, or the time is spent."""


def whitening(features: Array) -> Array:
    """A matrix that makes the features uncorrelated, each of variance 1."""
    spreads = features.std(axis=0)
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    standard = (features - features.mean(axis=0)) * scales
    variances, directions = np.linalg.eigh(standard.T @ standard / len(features))
    kept = variances > MIN_VARIANCE_SHARE * variances.max(initial=0)
    return scales[:, None] * directions[:, kept] / np.sqrt(variances[kept])


@dataclass(frozen=True)
class Tilt:
    """A row's log odds of being chosen are a constant plus its scores times these weights."""

    weights: Array

    @classmethod
    def fit(cls, scores: Array, count: int) -> Self:
        """The tilt under which `count` of these rows are expected to have scores that sum to 0."""
        transform = whitening(scores)
        design = np.column_stack([np.ones(len(scores)), scores @ transform])
        targets = np.append(count, np.zeros(transform.shape[1]))
        penalties = np.append(0, np.full(transform.shape[1], RIDGE * count))

        def loss_and_slope(weights: Array) -> tuple[float, Array]:
            """The slope is the gap between the expected sums and their targets."""
            log_odds = design @ weights
            loss = np.logaddexp(0, log_odds).sum() - targets @ weights + penalties @ weights**2 / 2
            slope = expit(log_odds) @ design - targets + penalties * weights
            return loss / count, slope / count

        start = np.append(logit(count / len(scores)), np.zeros(transform.shape[1]))
        best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B")
        return cls(transform @ best.x[1:])

    def chances(self, scores: Array, count: int) -> Array:
        """They sum to `count`."""
        log_odds = (scores @ self.weights).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)

        def surplus(constant: float) -> float:
            return expit(constant + log_odds).sum() - count

        return expit(brentq(surplus, -2 * MAX_LOG_ODDS, 2 * MAX_LOG_ODDS) + log_odds)


def draw_by_chances(chances: Array, count: int, rng: np.random.Generator) -> Array:
    """A mask of `count` rows, each with nearly its own chance (Pareto sampling, Rosén 1997)."""
    with np.errstate(divide="ignore"):
        ranks = logit(rng.random(len(chances))) - logit(chances)
    is_chosen = np.zeros(len(chances), dtype=bool)
    is_chosen[np.argsort(ranks)[:count]] = True
    return is_chosen


def swapped_towards(
    is_chosen: Array, features: Array, targets: Array, rng: np.random.Generator
) -> Array:
    """The mask after swaps that each bring the chosen rows' sums closer to the targets."""
    inside = np.flatnonzero(is_chosen)
    outside = np.flatnonzero(~is_chosen)
    gap = features[inside].sum(axis=0) - targets
    idle_tries = 0
    for _ in range(MAX_SWAPS):
        leaving = rng.integers(len(inside), size=SWAP_CANDIDATES)
        entering = rng.integers(len(outside), size=SWAP_CANDIDATES)
        gaps_without = gap - features[inside[leaving]]
        newcomers = features[outside[entering]]
        # |a + b|², for every pair of a gap without one row and a newcomer.
        distances = 2 * gaps_without @ newcomers.T
        distances += np.square(gaps_without).sum(axis=1)[:, None] + np.square(newcomers).sum(axis=1)
        best_out, best_in = np.unravel_index(distances.argmin(), distances.shape)
        if distances[best_out, best_in] >= gap @ gap:
            idle_tries += 1
            if idle_tries == MAX_IDLE_TRIES:
                break
            continue
        idle_tries = 0
        gap = gaps_without[best_out] + newcomers[best_in]
        place_out = leaving[best_out]
        place_in = entering[best_in]
        inside[place_out], outside[place_in] = outside[place_in], inside[place_out]
    return np.isin(np.arange(len(features)), inside)
