"""The engine for large tables: gradient-boosted trees choose a category, or a narrow bin of a number."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

import numpy as np

from causynth.records import Array
from causynth.settings import Settings
from causynth.synthesis.engines import smooth
from causynth.synthesis.engines.base import FitRequest, NumberMechanism, Role
from causynth.synthesis.engines.boosted.booster import Booster, Linear, fit_booster
from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.engines.splits import SplitTree, TreeCategory

MAX_BINS = 64
MIN_BIN_ROWS = 40
STRONG_TREND = 0.8
"""Above this R², the bins hold what is left after the linear trend."""


class Options(Settings):
    pass


class Binned(NumberMechanism):
    trend: Linear
    """Trees approximate a weighted sum poorly, so they get it as one more input."""
    detrended: bool
    tree: SplitTree[Booster]
    marginal: Marginal

    @classmethod
    def fit(cls, request: FitRequest) -> Self:
        x, y, shared = request.x, request.y, request.shared
        trend = Linear.ridge(x, request.levels, y)
        fitted = trend.predict(x)
        is_heaped = len(np.unique(y)) <= MAX_BINS and np.isin(y, shared).mean() > 0.9
        detrended = bool(np.var(y - fitted) < (1 - STRONG_TREND) * np.var(y)) and not is_heaped
        if detrended:
            y, shared = y - fitted, np.empty(0)
        fit_split = partial(fit_booster, np.column_stack([x, fitted]), request)
        tree = SplitTree.grow(_bins(y), fit_split)
        return cls(trend=trend, detrended=detrended, tree=tree, marginal=Marginal.fit(y, shared))

    def draw(self, x: Array, noise: Array) -> Array:
        fitted = self.trend.predict(x)
        y = self.marginal.quantile(self.tree.position(np.column_stack([x, fitted]), noise))
        return y + fitted if self.detrended else y


Number = Binned | smooth.Number
Category = TreeCategory[Booster] | smooth.Category


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(_fit_one, requests))


def _fit_one(request: FitRequest) -> Number | Category:
    # Trees flatten a dose's slope and lose an effect's modifiers, so what causal answers rest on is a regression.
    if request.is_declared and (Role.TREATMENT in request.roles or not request.target.levels):
        return smooth.fit_one(request)
    if request.target.levels:
        return TreeCategory[Booster].fit(request, partial(fit_booster, request.x, request))
    return Binned.fit(request)


def _bins(y: Array) -> Array:
    """Bins of about equal size. Equal values stay together, and a frequent value is a bin of its own."""
    _, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    size = max(len(y) / MAX_BINS, MIN_BIN_ROWS)
    frequent = counts >= max(size / 2, MIN_BIN_ROWS)
    starts = np.r_[False, (np.diff(np.cumsum(counts) // size) > 0) | frequent[1:] | frequent[:-1]]
    return np.cumsum(starts)[index]
