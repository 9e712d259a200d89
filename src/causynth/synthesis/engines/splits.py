"""A distribution over many classes as a tree of two-way choices, each made by a binary model.

A row passes only about log2(classes) models, and one uniform number decides all its choices.
"""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, TypeVar

import numpy as np
from scipy.special import expit

from causynth.arrays import frequent_levels, indicators
from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest

MAX_SPLITS = 64


class Predictor(Record):
    @abstractmethod
    def predict(self, x: Array) -> Array:
        """The linear predictor: in a split, the log odds of the upper branch."""

    @property
    def is_informative(self) -> bool:
        return True


P = TypeVar("P", bound=Predictor)
FitSplit = Callable[[Array, Array], P | None]
"""Takes row indices and whether each goes to the upper branch. None leaves the node a leaf."""


class Split(Record, Generic[P]):
    low: int
    cut: int
    high: int
    model: P


class SplitTree(Record, Generic[P]):
    classes: Array
    """The classes, in the tree's order."""
    edges: Array
    """Their cumulative shares. Below the last split, these alone decide."""
    splits: list[Split[P]]

    @staticmethod
    def grow(y: Array, fit_split: FitSplit[P], profiles: Array | None = None) -> dict[str, Any]:
        """A tree's fields. Classes keep their order, unless `profiles` (their mean parents) group them."""
        counts = np.bincount(y)
        order = np.flatnonzero(counts)
        splits: list[dict[str, Any]] = []
        waiting = [(-len(y), 0, len(order), 0)]
        while waiting and len(splits) < MAX_SPLITS:
            _, low, high, idle = heapq.heappop(waiting)
            if high - low < 2:
                continue
            order[low:high], size = _divide(order[low:high], counts, profiles)
            cut, rows = low + size, np.flatnonzero(np.isin(y, order[low:high]))
            if (model := fit_split(rows, np.isin(y[rows], order[cut:high]))) is None:
                continue
            splits.append({"low": low, "cut": cut, "high": high, "model": model})
            idle = 0 if model.is_informative else idle + 1
            for start, end in ((low, cut), (cut, high)) if idle < 2 else ():
                heapq.heappush(waiting, (-counts[order[start:end]].sum(), start, end, idle))
        edges = np.r_[0, np.cumsum(counts[order])] / len(y)
        return {"classes": order, "edges": edges, "splits": splits}

    def position(self, x: Array, noise: Array) -> Array:
        """Where each row falls among the cumulative shares."""
        noise = noise.copy()
        members = {(0, len(self.classes)): np.arange(len(x))}
        for split in self.splits:
            rows = members.pop((split.low, split.high))
            lower = (
                np.clip(expit(-split.model.predict(x[rows])), 1e-12, 1 - 1e-12)
                if len(rows)
                else noise[rows]
            )
            up = noise[rows] >= lower
            noise[rows] = np.where(up, (noise[rows] - lower) / (1 - lower), noise[rows] / lower)
            members[split.low, split.cut], members[split.cut, split.high] = rows[~up], rows[up]
        for (low, high), rows in members.items():
            noise[rows] = self.edges[low] + noise[rows].clip(1e-9, 1 - 1e-9) * (
                self.edges[high] - self.edges[low]
            )
        return noise

    def leaves(self, x: Array) -> Iterator[tuple[int, int, Array]]:
        """Each leaf's range of classes, and every row's chance of reaching it."""
        chances = {(0, len(self.classes)): np.ones(len(x))}
        for split in self.splits:
            chance, upper = chances.pop((split.low, split.high)), expit(split.model.predict(x))
            chances[split.low, split.cut], chances[split.cut, split.high] = (
                chance * (1 - upper),
                chance * upper,
            )
        return ((low, high, chance) for (low, high), chance in chances.items())


class TreeCategory(CategoryMechanism, Generic[P]):
    tree: SplitTree[P]
    levels: int

    @classmethod
    def fit(cls, request: FitRequest, fit_split: FitSplit[P]) -> Self:
        y = request.y.astype(int)
        tree = SplitTree.grow(y, fit_split, _profiles(request, y) if request.parents else None)
        return cls(tree=tree, levels=request.target.levels)

    def draw(self, x: Array, noise: Array) -> Array:
        return self.tree.classes[
            np.searchsorted(self.tree.edges[1:-1], self.tree.position(x, noise))
        ].astype(int)

    def probabilities(self, x: Array) -> Array:
        result, shares = np.zeros((len(x), self.levels)), np.diff(self.tree.edges)
        for low, high, chance in self.tree.leaves(x):
            result[:, self.tree.classes[low:high].astype(int)] = np.outer(
                chance, shares[low:high] / shares[low:high].sum()
            )
        return result


def _profiles(request: FitRequest, y: Array) -> Array:
    counts, means = np.bincount(y), []
    for values, levels in zip(request.x.T, request.levels, strict=True):
        for feature in indicators(values, frequent_levels(values, 8)).T if levels else [values]:
            # A few pseudo-rows at the overall mean keep a rare class's noise from deciding the tree.
            means.append(
                np.bincount(y, feature - feature.mean()) / (counts + 3) / (feature.std() or 1)
            )
    return np.column_stack(means)


def _divide(classes: Array, counts: Array, profiles: Array | None) -> tuple[Array, int]:
    """Line the classes up, and cut where the two groups differ most: by profile, or else in halves."""
    weights = counts[classes] / counts[classes].sum()
    score = np.cumsum(weights) - weights / 2
    if profiles is not None and len(classes) > 2:
        centred = profiles[classes] - weights @ profiles[classes]
        along = (
            centred @ np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
        )
        if np.ptp(along) > 0:
            order = np.argsort(along, kind="stable")
            classes, weights, score = classes[order], weights[order], along[order]
    share = np.cumsum(weights)[:-1]
    gap = np.cumsum(weights * (score - weights @ score))[:-1]
    return classes, int(np.argmax(gap**2 / (share * (1 - share)))) + 1
