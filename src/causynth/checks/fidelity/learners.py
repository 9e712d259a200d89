"""Scores that need a learner: telling synthetic rows from real ones, and predicting from synthetic rows."""

import lightgbm
import numpy as np
from sklearn.metrics import r2_score, roc_auc_score

from causynth.records import Array

FOLDS = 3


def detection_auc(
    real: Array, synthetic: Array, categorical: Array, rng: np.random.Generator
) -> float:
    """The cross-validated AUC of boosted trees. 0.5 is ideal."""
    x, y = np.vstack([real, synthetic]), np.repeat([0.0, 1.0], [len(real), len(synthetic)])
    folds = np.r_[rng.permutation(len(real)), rng.permutation(len(synthetic))] % FOLDS
    scores = [
        (y[folds == k], _predicted(x[folds != k], y[folds != k], categorical, x[folds == k]))
        for k in range(FOLDS)
    ]
    return float(np.mean([roc_auc_score(truth, score) for truth, score in scores]))


def prediction_score(train: Array, test: Array, categorical: Array, target: int) -> float | None:
    """How well `test`'s target is predicted from `train`: R², or the AUC of its commonest category."""
    commonest = _commonest(test[:, target]) if categorical[target] else None
    (x, y), (test_x, test_y) = (_problem(rows, target, commonest) for rows in (train, test))
    if x.shape[1] == 0 or len(y) < 2 or len(np.unique(test_y)) < 2:
        return None
    predicted = _predicted(x, y, np.delete(categorical, target), test_x)
    return float((r2_score if commonest is None else roc_auc_score)(test_y, predicted))


def importances(rows: Array, categorical: Array, target: int, commonest: float | None) -> Array:
    """Each column's share of the gain in predicting the target (section 5.2.4 of the thesis)."""
    x, y = _problem(rows, target, commonest)
    if x.shape[1] == 0 or len(y) < 2:
        return np.zeros(len(categorical))
    gains = _trees(x, y, np.delete(categorical, target)).feature_importance("gain")
    return np.insert(gains / (gains.sum() or 1), target, 0)


def _commonest(codes: Array) -> float:
    return float(np.bincount(codes.astype(int)).argmax())


def _problem(rows: Array, target: int, level: float | None) -> tuple[Array, Array]:
    rows = rows[~np.isnan(rows[:, target])]
    y = rows[:, target]
    return np.delete(rows, target, axis=1), y if level is None else (y == level).astype(float)


def _predicted(x: Array, y: Array, categorical: Array, new_x: Array) -> Array:
    # LightGBM's thread count is the process's. A call that raised it would crash a fit in another thread.
    return np.asarray(_trees(x, y, categorical).predict(new_x, num_threads=1))


def _trees(x: Array, y: Array, categorical: Array) -> lightgbm.Booster:
    parameters = {
        "num_leaves": int(np.clip(len(y) ** 0.5 / 4, 3, 31)),
        "min_data_in_leaf": int(np.clip(len(y) // 10, 2, 20)),
        "max_bin": 63,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(
        x, y, categorical_feature=np.flatnonzero(categorical).tolist(), params=parameters
    )
    return lightgbm.train(parameters, data, 50)
