"""A rising map from a model's marginal to the real one, where the two clearly differ.

It restores what a location-scale model cannot hold: hard bounds, clusters and heaping.
"""

import numpy as np
from scipy.special import chdtrc

from causynth.records import Array
from causynth.synthesis.engines.marginal import Marginal

MAX_KOLMOGOROV_STATISTIC = 1.0
"""Past this √n × distance, the marginal is corrected. It is below the usual 1.36, since a model
lies closer than the truth does to the rows that it was fitted on."""
HEAPING_TEST_LEVEL = 1e-3
END_TEST_LEVEL = 0.01
"""Strict, since a needless warp copies the sample's luck, and bends the parents' effects."""
MIN_EXPECTED_ROWS = 3
"""A value that is not shared joins the test if it is expected this often. The χ² fails for less."""
VARIANCE_PADDING = 1
"""In rows. It keeps a value that the model never draws from having an infinite misfit."""


def needs_warp(y: Array, drawn: Array, shared: Array) -> bool:
    y = np.sort(y)
    drawn = np.sort(drawn)
    is_close = _kolmogorov_statistic(y, drawn) < MAX_KOLMOGOROV_STATISTIC
    return not is_close or _misses_heaps(y, drawn, shared)


def fit_warp(y: Array, drawn: Array, shared: Array) -> tuple[Array, Array]:
    """Matching quantiles of the model's draws and of the real rows."""
    marginal = Marginal.fit(y, shared)
    half_a_row = 0.5 / len(y)
    shares = marginal.shares.clip(half_a_row, 1 - half_a_row)
    return np.quantile(drawn, shares), marginal.values


def _kolmogorov_statistic(y: Array, drawn: Array) -> float:
    """√n × the largest gap between the two sorted samples' shares. Ties take their middle rank."""
    n = len(y)
    first_ranks = np.searchsorted(y, y, side="left")
    last_ranks = np.searchsorted(y, y, side="right")
    real_shares = (first_ranks + last_ranks) / (2 * n)
    drawn_shares = np.searchsorted(drawn, y) / len(drawn)
    return np.abs(drawn_shares - real_shares).max() * np.sqrt(n)


def _misses_heaps(y: Array, drawn: Array, shared: Array) -> bool:
    """Whether shared values are more or less frequent than the draws that round to them (χ²).

    Draws past a shared end are heaped on it, so each end is also tested alone.
    """
    values, counts = np.unique(y, return_counts=True)
    is_shared = np.isin(values, shared)
    if not is_shared.any():
        return False
    half_step = np.diff(values).min(initial=np.inf) / 2
    starts = np.searchsorted(drawn, np.append(-np.inf, values[1:] - half_step))
    ends = np.searchsorted(drawn, np.append(values[:-1] + half_step, np.inf))
    expected = (ends - starts) * len(y) / len(drawn)
    misfits = np.square(counts - expected) / (expected + VARIANCE_PADDING)

    is_tested = is_shared | (expected >= MIN_EXPECTED_ROWS)
    chi_square = misfits[is_tested].sum()
    p_value = chdtrc(is_tested.sum(), chi_square)
    if p_value < HEAPING_TEST_LEVEL:
        return True
    shared_ends = [end for end in (0, -1) if is_shared[end]]
    return any(chdtrc(1, misfits[end]) < END_TEST_LEVEL for end in shared_ends)
