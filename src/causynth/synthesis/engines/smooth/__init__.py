"""The engine for small and numeric tables: Bayesian smooth regressions with a learned noise shape.

To follow a fit, read `location` or `counts`, then `selection`, `regression` and `evidence`.
"""

from collections.abc import Sequence

from causynth.records import Array
from causynth.settings import Settings
from causynth.synthesis.engines.base import FitRequest
from causynth.synthesis.engines.parent_choice import for_split
from causynth.synthesis.engines.smooth.counts import Count
from causynth.synthesis.engines.smooth.location import LocationScale
from causynth.synthesis.engines.smooth.regression import Regression, Regressor
from causynth.synthesis.engines.smooth.selection import select_and_fit
from causynth.synthesis.engines.splits import TreeCategory


class Options(Settings):
    pass


Number = LocationScale | Count
Category = TreeCategory[Regression]


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    return [fit_one(request) for request in requests]


def fit_one(request: FitRequest) -> Number | Category:
    if request.target.levels:
        return _fit_category(request)
    return _best_number(request).calibrated(request)


def _best_number(request: FitRequest) -> Number:
    """The contest between the chosen candidates.

    A count wins if it behaves like one. Otherwise the model that leaves less entropy does.
    """
    regressor = Regressor(request)
    if request.choice.may_be_count:
        count = Count.fit(request.y, regressor)
        if count is not None:
            return count
    candidates = [LocationScale.fit(request, regressor, logged=False)]
    if request.choice.may_be_logged:
        candidates.append(LocationScale.fit(request, regressor, logged=True))
    if request.choice.may_be_ranked:
        candidates.append(LocationScale.of_normal_scores(request, regressor))
    best, _ = min(candidates, key=lambda candidate: candidate[1])
    return best


def _fit_category(request: FitRequest) -> Category:
    def fit_split(rows: Array, is_upper: Array) -> Regression | None:
        if not request.parents:
            return None
        regressor = Regressor(for_split(request, rows))
        return select_and_fit(regressor, is_upper.astype(float), "logit").regression

    return Category.fit(request, fit_split)
