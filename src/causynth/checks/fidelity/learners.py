"""Scores that need a learner: telling synthetic rows from real ones, and predicting from them."""

import lightgbm
import numpy as np
from sklearn.metrics import r2_score, roc_auc_score

from causynth.records import Array

DETECTION_FOLDS = 3
"""The folds of cross-validation. Each costs a fit, and with fewer a fit has fewer rows."""

# The trees need only score two tables alike, so they are small and quick, and are not tuned.
BOOSTING_ROUNDS = 50
"""Half of LightGBM's default, for half the time."""
HISTOGRAM_BINS = 63
"""A quarter of LightGBM's default. Coarser splits are found sooner."""
ROOT_ROWS_PER_LEARNER_LEAF = 4
MIN_LEAVES = 3
MAX_LEAVES = 31
"""A tree on n rows has √n / 4 leaves, so that it does not memorise a small table. It needs three to
see an interaction, and stops at LightGBM's default."""
SMALLEST_LEAF_DIVISOR = 10
SMALLEST_LEAF_BOUNDS = (2, 20)
"""A leaf holds at least a tenth of the rows, within these bounds. At LightGBM's default of 20, a
table of under 40 rows could not be split at all."""


def detection_auc(
    real: Array, synthetic: Array, categorical: Array, rng: np.random.Generator
) -> float:
    """The cross-validated AUC of boosted trees that tell the two tables apart. 0.5 is ideal."""
    x = np.vstack([real, synthetic])
    is_synthetic = np.repeat([0.0, 1.0], [len(real), len(synthetic)])
    real_folds = rng.permutation(len(real)) % DETECTION_FOLDS
    synthetic_folds = rng.permutation(len(synthetic)) % DETECTION_FOLDS
    folds = np.concatenate([real_folds, synthetic_folds])

    aucs = []
    for fold in range(DETECTION_FOLDS):
        held_out = folds == fold
        trees = _fit_trees(x[~held_out], is_synthetic[~held_out], categorical)
        scores = _predict(trees, x[held_out])
        aucs.append(roc_auc_score(is_synthetic[held_out], scores))
    return float(np.mean(aucs))


def prediction_score(train: Array, test: Array, categorical: Array, target: int) -> float | None:
    """How well trees fitted on `train` predict the column `target` of `test`.

    A number is scored by R², and a category by the AUC for its commonest level. None if there is
    nothing to learn from, or nothing to predict.
    """
    level = _commonest(test[:, target]) if categorical[target] else None
    x, y = _predictors_and_response(train, target, level)
    test_x, test_y = _predictors_and_response(test, target, level)
    if not _can_fit(x) or len(np.unique(test_y)) < 2:
        return None

    trees = _fit_trees(x, y, np.delete(categorical, target))
    predicted = _predict(trees, test_x)
    if level is None:
        return float(r2_score(test_y, predicted))
    return float(roc_auc_score(test_y, predicted))


def importances(rows: Array, categorical: Array, target: int, level: float | None) -> Array:
    """Each column's share of the gain in predicting the target (section 5.2.4 of the thesis).

    Of a categorical target, the trees predict whether it is at `level`.
    """
    x, y = _predictors_and_response(rows, target, level)
    if not _can_fit(x):
        return np.zeros(len(categorical))
    trees = _fit_trees(x, y, np.delete(categorical, target))
    gains = trees.feature_importance("gain")
    shares = gains / (gains.sum() or 1)
    return np.insert(shares, target, 0)


def _commonest(codes: Array) -> float:
    counts = np.bincount(codes.astype(int))
    return float(counts.argmax())


def _predictors_and_response(rows: Array, target: int, level: float | None) -> tuple[Array, Array]:
    """Of the rows that have the target. With a `level`, the response is its indicator."""
    rows = rows[~np.isnan(rows[:, target])]
    x = np.delete(rows, target, axis=1)
    y = rows[:, target]
    if level is not None:
        y = (y == level).astype(float)
    return x, y


def _can_fit(x: Array) -> bool:
    n_rows, n_predictors = x.shape
    return n_rows > 1 and n_predictors > 0


def _fit_trees(x: Array, y: Array, categorical: Array) -> lightgbm.Booster:
    """Boosted regression trees, under squared error."""
    n_rows = len(y)
    leaves = np.clip(np.sqrt(n_rows) / ROOT_ROWS_PER_LEARNER_LEAF, MIN_LEAVES, MAX_LEAVES)
    smallest_leaf = np.clip(n_rows // SMALLEST_LEAF_DIVISOR, *SMALLEST_LEAF_BOUNDS)
    parameters = {
        "num_leaves": int(leaves),
        "min_data_in_leaf": int(smallest_leaf),
        "max_bin": HISTOGRAM_BINS,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,  # See `_predict`.
        "verbosity": -1,
    }
    categories = np.flatnonzero(categorical).tolist()
    training = lightgbm.Dataset(x, y, categorical_feature=categories, params=parameters)
    return lightgbm.train(parameters, training, BOOSTING_ROUNDS)


def _predict(trees: lightgbm.Booster, x: Array) -> Array:
    # Each call to LightGBM sets the whole process's number of threads. One that raised it would
    # crash a fit in another thread.
    return np.asarray(trees.predict(x, num_threads=1))
