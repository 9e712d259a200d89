"""The paper's three measures of a synthetic table (section 4.1), and distances between single columns.

Each takes two matrices of the same columns, and a flag for each column that is categorical.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from causynth.checks.distances import Gower
from causynth.records import Array

BINS = 20


def cmd(real: Array, synthetic: Array, categorical: Array) -> float:
    """Correlation matrix difference: the Frobenius norm of the difference of the association matrices."""
    return float(
        np.linalg.norm(associations(real, categorical) - associations(synthetic, categorical))
    )


def associations(rows: Array, categorical: Array) -> Array:
    """Spearman's ρ between numbers, η² between a category and a number, Cramér's V² between categories.

    The squares follow the paper's published figures. A pair without variation counts as 0.
    """
    result = np.eye(len(categorical))
    numbers, labels = np.flatnonzero(~categorical), np.flatnonzero(categorical)
    ranks = pd.DataFrame(rows[:, numbers]).rank()
    result[np.ix_(numbers, numbers)] = ranks.corr().fillna(0)
    codes = {j: np.unique(rows[:, j], return_inverse=True)[1] for j in labels}
    for j in labels:
        result[j, numbers] = result[numbers, j] = [
            _eta_squared(codes[j], rows[:, k]) for k in numbers
        ]
    for j, k in combinations(labels, 2):
        result[j, k] = result[k, j] = _cramers_v_squared(codes[j], codes[k])
    np.fill_diagonal(result, 1)
    return result


def kmtvd(real: Array, synthetic: Array, categorical: Array) -> float:
    """The mean total variation distance over all pairs of columns, numbers in 20 bins cut on `real`."""
    codes = _binned(real, synthetic, categorical, BINS)
    pairs = combinations(codes, 2) if len(codes) > 1 else zip(codes, codes, strict=True)
    distances = [total_variation(*_shares(_joined(a, b), len(real))) for a, b in pairs]
    return float(np.mean(distances)) if distances else 0.0


def nnaa(real: Array, synthetic: Array, categorical: Array) -> float:
    """Nearest-neighbour adversarial accuracy (equation 4), with Gower distance. 0.5 is ideal."""
    gower = Gower.by_range(np.vstack([real, synthetic]), categorical)
    farther = [
        gower.nearest(a, b) > gower.nearest(a) + 1e-12
        for a, b in ((real, synthetic), (synthetic, real))
    ]
    return float((farther[0].mean() + farther[1].mean()) / 2)


def column_shares(real: Array, synthetic: Array, categorical: Array) -> list[tuple[Array, Array]]:
    """For each column, the real and the synthetic shares of its levels; a number counts in five bins."""
    return [_shares(codes, len(real)) for codes in _binned(real, synthetic, categorical, 5)]


def total_variation(a: Array, b: Array) -> float:
    return float(np.abs(a - b).sum() / 2)


def _binned(real: Array, synthetic: Array, categorical: Array, bins: int) -> list[Array]:
    """Each column's codes, for the real rows and then the synthetic ones. Missing is a bin of its own."""
    codes = []
    for j, is_category in enumerate(categorical):
        values, present = np.r_[real[:, j], synthetic[:, j]], real[~np.isnan(real[:, j]), j]
        if not is_category:
            cuts = (
                np.unique(np.quantile(present, np.linspace(0, 1, bins + 1)[1:-1]))
                if len(present)
                else present
            )
            values = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
        codes.append(np.unique(values, return_inverse=True)[1])
    return codes


def _joined(a: Array, b: Array) -> Array:
    joint = a * (b.max() + 1) + b
    return joint if joint.max() < 10 * len(joint) else np.unique(joint, return_inverse=True)[1]


def _shares(codes: Array, real_rows: int) -> tuple[Array, Array]:
    real, synthetic = (
        np.bincount(part, minlength=codes.max() + 1) / len(part)
        for part in np.split(codes, [real_rows])
    )
    return real, synthetic


def _eta_squared(codes: Array, values: Array) -> float:
    present = ~np.isnan(values)
    if present.sum() < 2 or np.ptp(values[present]) == 0:
        return 0.0
    codes, centred = codes[present], values[present] - values[present].mean()
    return float(
        (np.bincount(codes, centred) ** 2 / np.bincount(codes).clip(1)).sum() / (centred @ centred)
    )


def _cramers_v_squared(a: Array, b: Array) -> float:
    """From Pearson's χ², with Yates's correction on a 2 × 2 table as in `scipy.stats.chi2_contingency`."""
    smaller, n = min(a.max(), b.max()), len(a)
    if smaller == 0:
        return 0.0
    joint = _joined(a, b)
    expected = np.bincount(a)[a] * (np.bincount(b)[b] / n)
    if a.max() == b.max() == 1:
        gap = max(abs(np.count_nonzero(a & b) - a.sum() * b.mean()) - 0.5, 0)
        return float((gap / n) ** 2 / (a.var() * b.var()))
    return float(((np.bincount(joint)[joint] / expected).sum() - n) / (n * smaller))
