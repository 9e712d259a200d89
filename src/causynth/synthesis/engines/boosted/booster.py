"""One two-way choice of the boosted engine: trees, and then a logistic correction.

Early stopping weakens every dependence. That adds up along a chain of columns, and would erase a
small treatment effect. So the correction gives the sure parents weights of their own.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import lightgbm
import numpy as np
from scipy.special import chdtrc, expit, logit

from causynth.records import Array
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.boosted.linear import Linear, fit_logistic
from causynth.synthesis.engines.boosted.trees import fit_trees, log_odds
from causynth.synthesis.engines.model_choice import MAX_TREE_ROWS
from causynth.synthesis.engines.parent_choice import has_indicators
from causynth.synthesis.engines.splits import Predictor

MIN_SIDE_ROWS = 8
"""With fewer on one side, only one or two of them could be held out to judge the trees."""
MISSED_PARENT_TEST_LEVEL = 0.01
"""Strict, since every parent is tested at every split."""
VARIANCE_PADDING = 1
"""It keeps a level with a tiny expected count from deciding that test."""


class Booster(Predictor):
    trees: str | None
    """In LightGBM's text format."""
    correction: Linear

    @cached_property
    def _loaded_trees(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees)

    @property
    def is_informative(self) -> bool:
        return self.trees is not None or bool(self.correction.parents)

    def predict(self, x: Array) -> Array:
        if self.trees is None:
            return self.correction.predict(x)
        return log_odds(self._loaded_trees, x) + self.correction.predict(x)

    @classmethod
    def describe_splits(cls, models: Sequence[Self]) -> list[str]:
        return ["Boosted trees over its levels.", describe_findings(models)]


def describe_findings(boosters: Sequence[Booster]) -> str:
    informative = [booster for booster in boosters if booster.is_informative]
    if not informative:
        return "They found no dependence on its parents."
    return f"Its parents guide {len(informative)} of {len(boosters)} two-way choice(s)."


def fit_booster(x: Array, request: FitRequest, rows: Array, is_upper: Array) -> Booster | None:
    """None if there is too little to learn from.

    `x` holds the request's parents, and may have further numbers after them.
    """
    smaller_side = min(is_upper.sum(), (~is_upper).sum())
    if not request.parents or smaller_side < MIN_SIDE_ROWS:
        return None
    rng = np.random.default_rng([request.seed, len(rows)])
    sample = rng.permutation(len(rows))[:MAX_TREE_ROWS]
    x = x[rows[sample]]
    y = is_upper[sample].astype(float)
    if y.min() == y.max():
        return None

    categories = [j for j, parent in enumerate(request.parents) if has_indicators(parent)]
    trees = fit_trees(x, y, categories)
    if trees is None:
        overall_log_odds = logit(y.mean())
        offset = np.full(len(y), overall_log_odds)
    else:
        offset = log_odds(trees, x)

    corrected = []
    if trees is not None or request.choice.protects_effect:
        corrected = [j for j, role in enumerate(request.roles) if role >= Role.LIKELY]
    others = [j for j in range(len(request.parents)) if j not in corrected]
    corrected += _missed_parents(x, request.levels, others, y, expit(offset))
    correction = fit_logistic(x, request.levels, corrected, y, offset)

    if trees is None:
        intercept = float(correction.intercept + offset[0])
        correction = correction.model_copy(update={"intercept": intercept})
        return Booster(trees=None, correction=correction)
    return Booster(trees=trees.model_to_string(), correction=correction)


def _missed_parents(
    x: Array, levels: Sequence[int], parents: Sequence[int], y: Array, chances: Array
) -> list[int]:
    """Those on which the errors clearly still depend. Trees learn little about a rare level."""
    variances = chances * (1 - chances)
    errors = y - chances
    errors = errors - variances * errors.sum() / variances.sum()  # As after fitting an intercept.
    missed = []
    for j in parents:
        p_value = _score_test(x[:, j], levels[j] > 0, errors, variances)
        if p_value < MISSED_PARENT_TEST_LEVEL:
            missed.append(j)
    return missed


def _score_test(values: Array, is_category: bool, errors: Array, variances: Array) -> float:
    """The p-value of a weight for each level of a category, or of a slope for a number."""
    if is_category:
        codes = values.astype(int)
        scores = np.bincount(codes, errors)
        information = np.bincount(codes, variances)
        degrees = max(int(np.count_nonzero(information)) - 1, 1)
    else:
        centred = values - np.average(values, weights=variances)
        centred /= centred.std() or 1
        scores = centred @ errors
        information = variances @ centred**2
        degrees = 1
    chi_square = np.sum(scores**2 / (information + VARIANCE_PADDING))
    return chdtrc(degrees, chi_square)
