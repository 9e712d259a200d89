"""LightGBM's trees for a two-way choice, as many as help on held-out rows."""

from typing import Any

import lightgbm
import numpy as np

from causynth.records import Array

MAX_TREES = 300
PATIENCE_TREES = 6
MIN_GAIN_PER_TREE = 1e-4
"""Boosting stops after so many trees without this gain in log loss, times the rarer side's share.
Going on would trade time for ever smaller gains."""
VALIDATION_STEP = 5
"""Every fifth row of each side is held out. More would judge the trees better, and teach less."""
MIN_LOG_LIKELIHOOD_GAIN = 1.5
"""Over a constant, on the held-out rows. The best of several rounds gains a little by luck."""
MIN_REFITTED_GAIN = 0.1
"""Trees that remove this share of a constant's loss are grown again on all rows. For weaker ones,
that is not worth twice the time."""
ROOT_ROWS_PER_BOOSTED_LEAF = 8
LEAF_BOUNDS = (4, 31)
"""A tree has √rows / 8 leaves, up to LightGBM's default. Larger trees follow noise in few rows."""

LIGHTGBM_PARAMETERS = {
    "objective": "binary",
    # Above the default of 0.1, since a column needs many models.
    "learning_rate": 0.15,
    # These keep small leaves and rare levels from extreme log odds.
    "min_data_in_leaf": 20,
    "lambda_l2": 5.0,
    "max_delta_step": 4.0,
    "min_data_per_group": 20,
    "cat_smooth": 20.0,
    # A sample is enough to place the cuts.
    "max_bin": 255,
    "bin_construct_sample_cnt": 20_000,
    # The same rows give the same trees. The number of threads is the whole process's.
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}
"""LightGBM's settings for one two-way choice. They are fixed, since tuning them for each of a
table's many choices would multiply the time."""


def fit_trees(x: Array, y: Array, categories: list[int]) -> lightgbm.Booster | None:
    """None if the trees do not clearly beat a constant. `categories` are columns of `x`."""
    leaves = int(np.clip(np.sqrt(len(y)) / ROOT_ROWS_PER_BOOSTED_LEAF, *LEAF_BOUNDS))
    parameters: dict[str, Any] = {**LIGHTGBM_PARAMETERS, "num_leaves": leaves}
    is_held_out = np.zeros(len(y), dtype=bool)
    by_side = np.argsort(y, kind="stable")
    is_held_out[by_side[::VALIDATION_STEP]] = True
    all_rows = lightgbm.Dataset(x, y, categorical_feature=categories, params=parameters)
    training = all_rows.subset(np.flatnonzero(~is_held_out).tolist())
    validation = all_rows.subset(np.flatnonzero(is_held_out).tolist())

    rarer_share = min(y.mean(), 1 - y.mean())
    min_edge_gain = MIN_GAIN_PER_TREE * rarer_share
    stop = lightgbm.early_stopping(PATIENCE_TREES, verbose=False, min_delta=min_edge_gain)
    trees = lightgbm.train(
        parameters, training, MAX_TREES, valid_sets=[validation], callbacks=[stop]
    )

    constant_loss = _log_loss(y[is_held_out], chance=y[~is_held_out].mean())
    gain = constant_loss - trees.best_score["valid_0"]["binary_logloss"]
    if gain * is_held_out.sum() < MIN_LOG_LIKELIHOOD_GAIN:
        return None
    if gain > MIN_REFITTED_GAIN * constant_loss:
        return lightgbm.train(parameters, all_rows, trees.best_iteration)
    return trees


def log_odds(trees: lightgbm.Booster, x: Array) -> Array:
    return np.asarray(trees.predict(x, raw_score=True, num_threads=1))


def _log_loss(y: Array, chance: float) -> float:
    likelihoods = np.where(y == 1, chance, 1 - chance)
    return -np.log(likelihoods).mean()
