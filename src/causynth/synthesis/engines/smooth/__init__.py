"""The engine for small and numeric tables: Bayesian smooth regressions with a learned noise shape."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import skew

from causynth.records import Array
from causynth.settings import Settings
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.smooth.counts import Count
from causynth.synthesis.engines.smooth.location import LocationScale
from causynth.synthesis.engines.smooth.regression import Regression, Regressor
from causynth.synthesis.engines.splits import TreeCategory

MAX_ROWS = 20_000
MAX_EFFECT_CELLS = 30_000_000
"""An effect must be as exact as the real one, so its regression takes as many rows as memory allows."""
MIN_UNITS = 20
MIN_SKEWED_ROWS = 40
MIN_SKEW = 0.6


class Options(Settings):
    pass


Number = LocationScale | Count
Category = TreeCategory[Regression]


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    return list(map(fit_one, requests))


def fit_one(request: FitRequest) -> Number | Category:
    is_effect = request.is_declared and Role.TREATMENT in request.roles
    most = max(MAX_EFFECT_CELLS // (150 + sum(request.levels)), MAX_ROWS) if is_effect else MAX_ROWS
    request = request.on(np.random.default_rng(request.seed).permutation(len(request.rows))[:most])
    return (
        _fit_category(request) if request.target.levels else _fit_number(_without_repeats(request))
    )


def _fit_number(request: FitRequest) -> Number:
    """Parents add to a number, unless it is skewed and they rather multiply it, as with costs and counts."""
    regressor, is_skewed = Regressor(request), bool(request.parents) and _is_skewed(request.y)
    if is_skewed and (count := Count.fit(request, regressor)):
        return count.calibrated(request)
    scales = [False, True] if is_skewed and request.y.min() > 0 else [False]
    best, _ = min(
        (LocationScale.fit(request, regressor, logged) for logged in scales), key=lambda fit: fit[1]
    )
    return best.calibrated(request)


def _is_skewed(y: Array) -> bool:
    return (
        len(y) >= MIN_SKEWED_ROWS
        and y.min() >= 0
        and y.std() > 1e-9 * y.mean()
        and skew(y) > MIN_SKEW
    )


def _fit_category(request: FitRequest) -> Category:
    def fit_split(rows: Array, upper: Array) -> Regression | None:
        if not request.parents:
            return None
        regressor, y = Regressor(request.on(rows)), upper.astype(float)
        return regressor.fit(y, "logit", regressor.select(y, "logit"))[0]

    return Category.fit(request, fit_split)


def _without_repeats(request: FitRequest) -> FitRequest:
    """One row for each unit, if the number recurs in step with a parent, as a person's traits do over visits.

    Repeats would pass for evidence, and a model that had learned the units by heart would be wild between them.
    """
    _, first, unit = np.unique(request.y, return_index=True, return_inverse=True)
    if MIN_UNITS <= len(first) < 0.8 * len(unit):
        for values in request.x.T[np.equal(request.levels, 0)]:
            if (values[first][unit] == values).all() and len(np.unique(values)) > 0.9 * len(first):
                return request.on(first)
    return request
