"""The engine for large tables: boosted trees choose a category, or a narrow bin of a number."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

import numpy as np

from causynth.records import Array
from causynth.settings import Settings
from causynth.synthesis.engines import smooth
from causynth.synthesis.engines.base import FitRequest, NumberMechanism
from causynth.synthesis.engines.boosted.booster import (
    MIN_SIDE_ROWS,
    Booster,
    describe_findings,
    fit_booster,
)
from causynth.synthesis.engines.boosted.linear import Linear, fit_ridge
from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.engines.splits import SplitTree, TreeCategory

MAX_BINS = 64
MIN_BIN_ROWS = 40
"""Within a bin the parents have no say, so more bins follow them more closely. But each costs a
set of trees, and trees need rows on both sides to learn from."""
TAIL_HALVINGS = 3
"""Of each outermost bin. It is the widest, and a rare class may lie wholly at its far end."""
MIN_DETRENDED_R2 = 0.8
"""Above this R², the bins hold what is left after the linear trend, since bins of the number
itself would blur so close a relation. Below it, they keep the number's bounds and heaps."""
MAX_THREADS = 8
"""Each holds its own copy of a column's parents, so more would trade memory for time."""


class Options(Settings):
    pass


class Binned(NumberMechanism):
    """The tree picks a bin, and the marginal gives the number within it."""

    trend: Linear
    """Trees approximate a weighted sum poorly, so they get it as one more input."""
    detrended: bool
    tree: SplitTree[Booster]
    marginal: Marginal

    @classmethod
    def fit(cls, request: FitRequest) -> Self:
        x = request.x
        y = request.y
        trend = fit_ridge(x, request.levels, y)
        fitted = trend.predict(x)
        residuals = y - fitted
        is_strong = residuals.var() < (1 - MIN_DETRENDED_R2) * y.var()
        detrended = request.choice.may_detrend and bool(is_strong)

        binned = residuals if detrended else y
        shared = np.empty(0) if detrended else request.shared
        inputs = np.column_stack([x, fitted])
        tree = SplitTree.grow(_bins(binned), partial(fit_booster, inputs, request))
        marginal = Marginal.fit(binned, shared)
        return cls(trend=trend, detrended=detrended, tree=tree, marginal=marginal)

    def draw(self, x: Array, noise: Array) -> Array:
        fitted = self.trend.predict(x)
        inputs = np.column_stack([x, fitted])
        y = self.marginal.quantile(self.tree.position(inputs, noise))
        return y + fitted if self.detrended else y

    def describe(self) -> list[str]:
        boosters = [split.model for split in self.tree.splits]
        if boosters:
            notes = ["Boosted trees over narrow bins.", describe_findings(boosters)]
        else:
            notes = ["Its own distribution."]
        if self.detrended:
            notes.append("A linear trend explains most of it, so only the rest is drawn that way.")
        return notes


Number = Binned | smooth.Number
Category = TreeCategory[Booster] | smooth.Category


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(_fit_one, requests))


def _fit_one(request: FitRequest) -> Number | Category:
    if request.choice.family == "regression":
        return smooth.fit_one(request)
    if request.target.levels:
        fit_split = partial(fit_booster, request.x, request)
        return TreeCategory[Booster].fit(request, fit_split)
    return Binned.fit(request)


def _bins(y: Array) -> Array:
    """Each row's bin, of about equal size.

    Equal values stay together, and one that fills half a bin or more is a bin of its own.
    """
    _, value_of_row, counts = np.unique(y, return_inverse=True, return_counts=True)
    bin_rows = max(len(y) / MAX_BINS, MIN_BIN_ROWS)
    rows_up_to = np.cumsum(counts)
    from_end = bin_rows / 2 ** np.arange(1, TAIL_HALVINGS + 1)
    from_end = from_end[from_end >= MIN_SIDE_ROWS]
    tail_borders = np.sort(np.append(from_end, len(y) - from_end))
    bins_filled = rows_up_to // bin_rows + np.searchsorted(tail_borders, rows_up_to)
    is_frequent = counts >= max(bin_rows / 2, MIN_BIN_ROWS)
    # Of each gap between neighbouring values:
    is_full = np.diff(bins_filled) > 0
    is_beside_frequent = is_frequent[:-1] | is_frequent[1:]
    borders = np.flatnonzero(is_full | is_beside_frequent)
    return np.searchsorted(borders, value_of_row)
