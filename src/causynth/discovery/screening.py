"""Quick judgements of parents by least squares, which spare most evaluations of the full score."""

import numpy as np
from scipy.special import chdtrc

from causynth.discovery.parents import Parents, Regressors
from causynth.records import Array

TARGET_RIDGE = 1e-8
CANDIDATE_RIDGE = 1e-7
"""These keep covariances positive definite where the parents determine a target or a candidate."""
SCREENING_SHARE_OF_CHARGE = 0.5
"""Screening charges less than the score, which may find more in a candidate than least squares
does. A still lower charge would send more useless candidates to be evaluated."""


def linear_gains(
    regressors: Regressors, targets: Array, parents: list[int], effective_rows: Array
) -> Array:
    """For every node, about what it would gain as a further parent, in nats, less a low charge.

    k parameters that explain a share R² of what the parents leave gain about n R² / 2, of which
    k / 2 is expected by chance. The charge grows as √k, as the spread of that chance gain does.
    Each candidate has its own n, and is judged by its best number of leading features.
    """
    explained = _partial_r_squared(regressors, targets, parents)
    greatest_width = explained.shape[1]
    leading = np.arange(1, greatest_width + 1)
    widths = np.maximum(regressors.widths, 1)[:, None]
    features_used = np.minimum(leading, widths)
    parameters = features_used * targets.shape[1]

    rows = effective_rows[:, None]
    gain_beyond_chance = rows / 2 * explained - parameters / 2
    charge = SCREENING_SHARE_OF_CHARGE * np.log(rows) / 2
    gains = gain_beyond_chance - charge * np.sqrt(parameters)
    return gains.max(axis=1)


def linear_p_values(
    regressors: Regressors, targets: Array, parents: list[int], effective_rows: Array
) -> Array:
    """For every node, of the χ² test that its plain features explain nothing beyond the parents."""
    explained = _partial_r_squared(regressors, targets, parents)
    widths = np.array([max(block.plain_width, 1) for block in regressors.blocks])
    statistics = effective_rows * explained[np.arange(len(widths)), widths - 1]
    return chdtrc(widths * max(targets.shape[1], 1), statistics)


def _partial_r_squared(regressors: Regressors, targets: Array, parents: list[int]) -> Array:
    """Nodes × width: the partial R² of each node's first 1, 2, … features, given the parents.

    With several targets it is Pillai's trace, the sum of the squared canonical correlations.
    Below, x stands for the features of all nodes, y for the targets and p for the parents'
    features. A covariance given p is S_xy − S_xp S_pp⁻¹ S_py.
    """
    parent_columns = regressors.columns_of(parents)
    s_xy = regressors.features.T @ targets / regressors.rows
    s_yy = targets.T @ targets / regressors.rows
    s_px = regressors.gram[parent_columns]
    s_py = s_xy[parent_columns]
    s_pp = s_px[:, parent_columns]
    slopes = np.linalg.solve(s_pp, np.hstack([s_px, s_py]))
    x_on_p = slopes[:, : len(s_xy)]
    y_on_p = slopes[:, len(s_xy) :]

    # Of S_xx only each node's own block is needed.
    by_node = regressors.padded_columns
    own_s_xp = s_px.T[by_node]
    own_x_on_p = x_on_p.T[by_node].transpose(0, 2, 1)
    xx_given_p = regressors.own_grams - own_s_xp @ own_x_on_p
    yy_given_p = s_yy - s_py.T @ y_on_p
    xy_given_p = s_xy - s_px.T @ y_on_p

    # Whitening by a Cholesky factor keeps the order of the features, so their shares add up.
    x_root = _cholesky(xx_given_p, CANDIDATE_RIDGE)
    y_root = _cholesky(yy_given_p, TARGET_RIDGE)
    with_white_y = xy_given_p @ np.linalg.inv(y_root).T
    correlations = np.linalg.solve(x_root, with_white_y[by_node])
    return np.square(correlations).sum(axis=2).cumsum(axis=1)


def _cholesky(covariance: Array, ridge: float) -> Array:
    return np.linalg.cholesky(covariance + ridge * np.eye(covariance.shape[-1]))


def passes_wald_test(parents: Parents, target: Array, thresholds: Array) -> Array:
    """For each parent, whether the Wald statistic of all its features exceeds its threshold."""
    rows = len(target)
    inverse_gram = np.linalg.inv(parents.gram)
    covariances = target @ parents.features / rows
    coefficients = inverse_gram @ covariances
    noise_variance = target.var() - covariances @ coefficients

    explained = [
        variance_explained_by(parent.columns, coefficients, inverse_gram)
        for parent in parents.nodes
    ]
    return rows * np.array(explained) > thresholds * noise_variance


def variance_explained_by(columns: range, coefficients: Array, inverse_gram: Array) -> float:
    """How much the residual variance of a regression would rise without these columns."""
    own = slice(columns.start, columns.stop)
    own_coefficients = coefficients[own]
    own_block = inverse_gram[own, own]
    return float(own_coefficients @ np.linalg.solve(own_block, own_coefficients))
