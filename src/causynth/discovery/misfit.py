"""How far a number's model is from true: its noise should be independent of its parents."""

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata

from causynth.discovery.node_sets import NodeSet, members
from causynth.discovery.score import GraphScore
from causynth.records import Array

CUBE_ROOT_ROWS_PER_BIN = 2
BIN_RANGE = (3, 8)
"""n rows are cut into ∛n / 2 bins each way. Three show a changing spread. More show finer faults,
and add to the chance gain."""
TIED_DECIMALS = 9
"""Standardised values that agree this far differ by rounding errors, and share a bin."""


def misfit(score: GraphScore, node: int, parents: NodeSet) -> float:
    """In nats: what the model would gain if its noise could change with a parent or the signal.

    Floors, ceilings, heaps and a spread that changes all show here.
    """
    fit = score.fit_by_row(node, parents)
    bins = int(np.clip(score.rows ** (1 / 3) / CUBE_ROOT_ROWS_PER_BIN, *BIN_RANGE))
    strata = [_quantile_bins(fit.signal, bins)]
    for parent in members(parents):
        block = score.blocks[parent]
        is_category = block.numbers is None
        strata.append(block.cells if is_category else _quantile_bins(block.features[:, 0], bins))
    noise = _quantile_bins(fit.noise, bins)
    return max(0.0, *(_gain_beyond_chance(noise, stratum) for stratum in strata))


def _quantile_bins(values: Array, bins: int) -> Array:
    rows_below = rankdata(values.round(TIED_DECIMALS), "min") - 1
    return np.unique(rows_below * bins // len(values), return_inverse=True)[1]


def _gain_beyond_chance(first: Array, second: Array) -> float:
    """Half of G² for two codes, less half of its degrees of freedom."""
    shape = (first.max() + 1, second.max() + 1)
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    degrees_of_freedom = (shape[0] - 1) * (shape[1] - 1)
    return float(xlogy(counts, counts / expected).sum() - degrees_of_freedom / 2)
