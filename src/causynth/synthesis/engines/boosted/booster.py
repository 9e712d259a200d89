"""One two-way choice of the boosted engine: LightGBM with early stopping, then a logistic correction."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
from scipy.special import chdtrc, expit, logit

from causynth.arrays import frequent_levels, indicators
from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.smooth.evidence import damped
from causynth.synthesis.engines.splits import Predictor

MIN_SIDE_ROWS = 8
MAX_ROWS = 60_000
MAX_TREES = 300
PATIENCE = 6
CLEAR = 0.01


class Linear(Predictor):
    """A weighted sum of some parents: numbers as they are, and categories as indicators."""

    parents: list[int]
    levels: list[Array]
    weights: Array
    intercept: float

    @classmethod
    def blank(cls, x: Array, levels: Sequence[int], parents: Sequence[int]) -> Self:
        kept = [frequent_levels(x[:, j], 24) if levels[j] else np.empty(0) for j in parents]
        return cls(parents=parents, levels=kept, weights=[], intercept=0)

    @classmethod
    def ridge(cls, x: Array, levels: Sequence[int], y: Array) -> Self:
        blank = cls.blank(x, levels, range(x.shape[1]))
        rows = slice(None, None, -(-len(x) // MAX_ROWS))
        design, mean, spread = _standardised(blank.design(x[rows]))
        gram, centred = design.T @ design, y[rows] - y[rows].mean()
        penalty = 1.0
        for _ in range(4):
            weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), design.T @ centred)
            penalty = max(
                np.var(centred - design @ weights) * len(gram) / (weights @ weights + 1e-300), 1e-6
            )
        return blank.weighted(weights / spread, y[rows].mean() - weights @ (mean / spread))

    def weighted(self, weights: Array, intercept: float) -> Self:
        return self.model_copy(update={"weights": weights, "intercept": float(intercept)})

    def design(self, x: Array) -> Array:
        pairs = zip(self.parents, self.levels, strict=True)
        return np.hstack(
            [
                x[:, :0],
                *(indicators(x[:, j], kept) if len(kept) else x[:, [j]] for j, kept in pairs),
            ]
        )

    def predict(self, x: Array) -> Array:
        return self.design(x) @ self.weights + self.intercept


class Booster(Predictor):
    trees: str | None
    """In LightGBM's text format."""
    correction: Linear

    @cached_property
    def _model(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees)

    @property
    def is_informative(self) -> bool:
        return self.trees is not None or bool(self.correction.parents)

    def predict(self, x: Array) -> Array:
        boosted = self._model.predict(x, raw_score=True, num_threads=1) if self.trees else 0.0
        return boosted + self.correction.predict(x)


def fit_booster(x: Array, request: FitRequest, rows: Array, upper: Array) -> Booster | None:
    """`x` holds the request's parents, and may have further numbers after them."""
    if not request.parents or min(upper.sum(), (~upper).sum()) < MIN_SIDE_ROWS:
        return None
    order = np.random.default_rng([request.seed, len(rows)]).permutation(len(rows))[:MAX_ROWS]
    x, y = x[rows[order]], upper[order].astype(float)
    if y.min() == y.max():
        return None
    model = _boost(x, y, [j for j, count in enumerate(request.levels) if count > 2])
    boosted = np.zeros(len(y)) + (
        model.predict(x, raw_score=True, num_threads=1) if model else logit(y.mean())
    )
    # Early stopping weakens every dependence, which adds up along a chain, and would erase a small
    # treatment effect. So the sure parents get weights of their own.
    has_signal = model is not None or Role.TREATMENT in request.roles
    firm = [j for j, role in enumerate(request.roles) if role >= Role.LIKELY and has_signal]
    firm += _missed(request, x, y, expit(boosted), firm) if request.target.levels else []
    correction = _logistic(Linear.blank(x, request.levels, firm), x, y, boosted)
    if model is None:
        return Booster(
            trees=None,
            correction=correction.weighted(correction.weights, correction.intercept + boosted[0]),
        )
    return Booster(trees=model.model_to_string(), correction=correction)


def _missed(request: FitRequest, x: Array, y: Array, chance: Array, taken: list[int]) -> list[int]:
    """The parents on which the errors clearly still depend (a score test). Trees learn little about a rare level."""
    rest, weights, missed = y - chance, chance * (1 - chance), []
    rest = rest - weights * rest.sum() / weights.sum()
    for j, levels in enumerate(request.levels):
        if j in taken:
            continue
        if levels:
            sums, sizes = (np.bincount(x[:, j].astype(int), each) for each in (rest, weights))
        else:
            centred = x[:, j] - np.average(x[:, j], weights=weights)
            centred /= centred.std() or 1
            sums, sizes = np.array([centred @ rest]), np.array([weights @ centred**2])
        if chdtrc(max(np.count_nonzero(sizes) - 1, 1), np.sum(sums**2 / (sizes + 1))) < CLEAR:
            missed.append(j)
    return missed


def _boost(x: Array, y: Array, categories: list[int]) -> lightgbm.Booster | None:
    """Trees, as many as help on held-out rows; None if they do not clearly beat a constant."""
    parameters: dict[str, Any] = {
        "objective": "binary",
        "learning_rate": 0.15,
        "num_leaves": int(np.clip(len(y) ** 0.5 / 8, 4, 31)),
        "min_data_in_leaf": 20,
        "lambda_l2": 5.0,
        "max_delta_step": 4.0,
        "min_data_per_group": 20,
        "cat_smooth": 20.0,
        "max_bin": 255,
        "bin_construct_sample_cnt": 20_000,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    held = np.zeros(len(y), dtype=bool)
    held[np.argsort(y, kind="stable")[::5]] = True
    everyone = lightgbm.Dataset(x, y, categorical_feature=categories, params=parameters)
    train, valid = (everyone.subset(np.flatnonzero(part).tolist()) for part in (~held, held))
    stop = lightgbm.early_stopping(
        PATIENCE, verbose=False, min_delta=1e-4 * min(y.mean(), 1 - y.mean())
    )
    model = lightgbm.train(parameters, train, MAX_TREES, valid_sets=[valid], callbacks=[stop])
    share = y[~held].mean()
    constant = -np.mean(np.log(np.where(y[held], share, 1 - share)))
    gain = constant - model.best_score["valid_0"]["binary_logloss"]
    if gain * held.sum() < 1.5:
        return None
    return (
        lightgbm.train(parameters, everyone, model.best_iteration)
        if gain > 0.1 * constant
        else model
    )


def _logistic(blank: Linear, x: Array, y: Array, offset: Array) -> Linear:
    """Newton's method, with a light ridge on all weights."""
    design, mean, spread = _standardised(blank.design(x))
    design = np.column_stack([design, np.ones(len(x))])
    weights = np.zeros(design.shape[1])
    for _ in range(6):
        chance = expit(offset + design @ weights)
        curvature = design.T @ (design * (chance * (1 - chance))[:, None]) + np.eye(len(weights))
        step = np.linalg.solve(curvature, design.T @ (y - chance) - weights)
        weights = damped("logit", weights, weights + step, design, y, 1.0, offset)
    return blank.weighted(weights[:-1] / spread, weights[-1] - weights[:-1] @ (mean / spread))


def _standardised(design: Array) -> tuple[Array, Array, Array]:
    mean, spread = design.mean(axis=0), design.std(axis=0)
    spread[np.ptp(design, axis=0) == 0] = 1
    return (design - mean) / spread, mean, spread
