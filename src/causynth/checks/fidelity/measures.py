"""The paper's three measures of a synthetic table (section 4.1), and distances between columns.

Each takes two matrices of the same columns, and a flag for each column that is categorical.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from causynth.checks.distances import Gower
from causynth.records import Array

KMTVD_BINS = 20
"""The quantile bins of a number in kMTVD. It is the paper's choice, so that figures compare."""
COLUMN_BINS = 5
"""The quantile bins of a number that is compared alone. More bins see finer faults, but widen the
distance that chance gives between two small samples."""
TIE_TOLERANCE = 1e-12
"""Two distances this close differ only by rounding."""
MAX_CODES_PER_ROW = 10
"""Counting takes memory for every possible code, and renumbering takes a sort. So the codes of a
pair of columns are renumbered only when they outnumber the rows by this much."""
MISSING_BIN = -1


def cmd(real: Array, synthetic: Array, categorical: Array) -> float:
    """Correlation matrix difference: the Frobenius distance between the association matrices."""
    difference = associations(real, categorical) - associations(synthetic, categorical)
    return float(np.linalg.norm(difference))


def kmtvd(real: Array, synthetic: Array, categorical: Array) -> float:
    """The mean total variation distance over all pairs of columns, with numbers in bins."""
    columns = _coded_columns(real, synthetic, categorical, KMTVD_BINS)
    if not columns:
        return 0.0
    if len(columns) == 1:
        return total_variation(*_shares(columns[0], len(real)))

    distances = []
    for first, second in combinations(columns, 2):
        cells = _joint_codes(first, second)
        real_shares, synthetic_shares = _shares(cells, len(real))
        distances.append(total_variation(real_shares, synthetic_shares))
    return float(np.mean(distances))


def nnaa(real: Array, synthetic: Array, categorical: Array) -> float:
    """Nearest-neighbour adversarial accuracy (equation 4), with Gower distance. 0.5 is ideal."""
    gower = Gower.by_range(np.vstack([real, synthetic]), categorical)
    real_accuracy = _share_nearest_own_table(real, synthetic, gower)
    synthetic_accuracy = _share_nearest_own_table(synthetic, real, gower)
    return (real_accuracy + synthetic_accuracy) / 2


def associations(rows: Array, categorical: Array) -> Array:
    """Columns × columns: Spearman's ρ between numbers, η² between a category and a number, and
    Cramér's V² between categories.

    The squares follow the paper's published figures. A pair without variation counts as 0.
    """
    numbers = np.flatnonzero(~categorical)
    categories = np.flatnonzero(categorical)
    matrix = np.eye(len(categorical))

    ranks = pd.DataFrame(rows[:, numbers]).rank()
    matrix[np.ix_(numbers, numbers)] = ranks.corr().fillna(0)

    codes = {j: _renumbered(rows[:, j]) for j in categories}
    for j in categories:
        for k in numbers:
            association = _eta_squared(codes[j], rows[:, k])
            matrix[j, k] = matrix[k, j] = association
    for j, k in combinations(categories, 2):
        association = _cramers_v_squared(codes[j], codes[k])
        matrix[j, k] = matrix[k, j] = association

    np.fill_diagonal(matrix, 1)
    return matrix


def column_shares(real: Array, synthetic: Array, categorical: Array) -> list[tuple[Array, Array]]:
    """For each column, the real and the synthetic shares of its levels or bins."""
    columns = _coded_columns(real, synthetic, categorical, COLUMN_BINS)
    return [_shares(codes, len(real)) for codes in columns]


def total_variation(a: Array, b: Array) -> float:
    """½ Σ |a − b|, between two sets of shares."""
    return float(np.abs(a - b).sum() / 2)


def _share_nearest_own_table(own: Array, other: Array, gower: Gower) -> float:
    """The share of a table's rows whose nearest neighbour is in that table, and not the other."""
    to_other = gower.nearest(own, other)
    to_own = gower.nearest(own)
    return float(np.mean(to_other > to_own + TIE_TOLERANCE))


def _coded_columns(real: Array, synthetic: Array, categorical: Array, bins: int) -> list[Array]:
    """Each column's level or bin as a code from 0: the real rows', and then the synthetic ones'."""
    columns = []
    for j, is_category in enumerate(categorical):
        values = np.concatenate([real[:, j], synthetic[:, j]])
        if not is_category:
            cuts = _quantile_cuts(real[:, j], bins)
            values = np.where(np.isnan(values), MISSING_BIN, np.searchsorted(cuts, values))
        columns.append(_renumbered(values))
    return columns


def _quantile_cuts(values: Array, bins: int) -> Array:
    """The inner edges of equally filled bins. The two end bins are open."""
    present = values[~np.isnan(values)]
    if not len(present):
        return np.empty(0)
    probabilities = np.linspace(0, 1, bins + 1)[1:-1]
    return np.unique(np.quantile(present, probabilities))


def _renumbered(values: Array) -> Array:
    """0 for the least value, 1 for the next, and so on."""
    _, codes = np.unique(values, return_inverse=True)
    return codes


def _joint_codes(first: Array, second: Array) -> Array:
    """Each row's cell in the two columns' contingency table."""
    second_levels = second.max() + 1
    cells = first * second_levels + second
    if cells.max() < MAX_CODES_PER_ROW * len(cells):
        return cells
    return _renumbered(cells)


def _shares(codes: Array, n_real: int) -> tuple[Array, Array]:
    """Each code's share of the real rows, which come first, and of the synthetic ones."""
    n_codes = codes.max() + 1
    real, synthetic = np.split(codes, [n_real])
    real_counts = np.bincount(real, minlength=n_codes)
    synthetic_counts = np.bincount(synthetic, minlength=n_codes)
    return real_counts / len(real), synthetic_counts / len(synthetic)


def _eta_squared(codes: Array, values: Array) -> float:
    """The share of a number's sum of squares that lies between the levels of a category."""
    is_present = ~np.isnan(values)
    codes = codes[is_present]
    values = values[is_present]
    if len(values) < 2 or np.ptp(values) == 0:
        return 0.0
    centred = values - values.mean()
    level_sums = np.bincount(codes, weights=centred)
    level_sizes = np.bincount(codes).clip(min=1)
    between = np.sum(level_sums**2 / level_sizes)
    return float(between / (centred @ centred))


def _cramers_v_squared(first: Array, second: Array) -> float:
    """χ² / (n (k − 1)), where k is the smaller number of levels.

    As in `scipy.stats.chi2_contingency`, a 2 × 2 table has Yates's correction.
    """
    shape = (first.max() + 1, second.max() + 1)
    fewer_levels = min(shape)
    if fewer_levels == 1:
        return 0.0
    chi_squared = _yates(first, second) if shape == (2, 2) else _pearson(first, second)
    greatest_chi_squared = len(first) * (fewer_levels - 1)
    return chi_squared / greatest_chi_squared


def _pearson(first: Array, second: Array) -> float:
    """χ² = Σ O² / E − n over cells. That is Σ O / E − n over rows, which skips the empty cells."""
    n = len(first)
    cells = _joint_codes(first, second)
    observed = np.bincount(cells)[cells]
    first_totals = np.bincount(first)[first]
    second_totals = np.bincount(second)[second]
    expected = first_totals * (second_totals / n)
    return float(np.sum(observed / expected) - n)


def _yates(first: Array, second: Array) -> float:
    """χ² = (|O − E| − ½)² / (n var(first) var(second)), for codes of 0 and 1.

    |O − E| is the same in all four cells.
    """
    observed = np.count_nonzero(first & second)
    expected = first.sum() * second.mean()
    deviation = max(abs(observed - expected) - 0.5, 0)
    variance = len(first) * first.var() * second.var()
    return float(deviation**2 / variance)
