"""A distribution over many classes as a tree of two-way choices, each made by a binary model.

A row passes only about log2(classes) models, and one uniform number decides all its choices.
"""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import expit

from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest
from causynth.synthesis.engines.dividing import class_profiles, divide

MAX_SPLITS = 64
"""Each costs a fit. The nodes with the most rows come first, so only rare classes go without."""
MAX_IDLE_SPLITS = 2
"""A branch ends after so many splits in a row that found nothing. One is not enough, since parents
may move a number's spread and leave its halves equally likely."""
MIN_BRANCH_CHANCE = 1e-12
"""The noise is divided by a branch's chance, which therefore may not be 0."""
LEAF_MARGIN = 1e-9
"""It keeps a row off its leaf's edges, where rounding could give it the next leaf's class."""


class Predictor(Record):
    @abstractmethod
    def predict(self, x: Array) -> Array:
        """The linear predictor: in a split, the log odds of the upper branch."""

    @classmethod
    @abstractmethod
    def describe_splits(cls, models: Sequence[Self]) -> list[str]:
        """What a category is whose splits these models make."""

    @property
    def is_informative(self) -> bool:
        """Whether it found any dependence on the parents."""
        return True


P = TypeVar("P", bound=Predictor)
FitSplit = Callable[[Array, Array], P | None]
"""Takes row indices and whether each goes to the upper branch. None leaves the node a leaf."""


class Split(Record, Generic[P]):
    """A choice between the tree's `classes[low:cut]` and `classes[cut:high]`."""

    low: int
    cut: int
    high: int
    model: P


class _Node(NamedTuple):
    """A range of classes that waits to be split. The one with the most rows sorts first."""

    minus_rows: int
    low: int
    high: int
    idle_splits: int


class SplitTree(Record, Generic[P]):
    classes: Array
    """The classes, in the tree's order."""
    edges: Array
    """Their cumulative shares. Below the last split, these alone decide."""
    splits: list[Split[P]]
    """Each comes after the one above it."""

    @staticmethod
    def grow(y: Array, fit_split: FitSplit[P], profiles: Array | None = None) -> dict[str, Any]:
        """A tree's fields. Classes keep their order, unless their `profiles` group them."""
        counts = np.bincount(y)
        classes = np.flatnonzero(counts)
        splits: list[dict[str, Any]] = []
        waiting = [_Node(-len(y), 0, len(classes), idle_splits=0)]
        while waiting and len(splits) < MAX_SPLITS:
            _, low, high, idle_splits = heapq.heappop(waiting)
            if high - low < 2:
                continue
            classes[low:high], n_lower = divide(classes[low:high], counts, profiles)
            cut = low + n_lower
            rows = np.flatnonzero(np.isin(y, classes[low:high]))
            is_upper = np.isin(y[rows], classes[cut:high])
            model = fit_split(rows, is_upper)
            if model is None:
                continue
            splits.append({"low": low, "cut": cut, "high": high, "model": model})

            idle_splits = 0 if model.is_informative else idle_splits + 1
            if idle_splits < MAX_IDLE_SPLITS:
                n_upper_rows = int(is_upper.sum())
                n_lower_rows = len(rows) - n_upper_rows
                heapq.heappush(waiting, _Node(-n_lower_rows, low, cut, idle_splits))
                heapq.heappush(waiting, _Node(-n_upper_rows, cut, high, idle_splits))
        edges = np.r_[0, np.cumsum(counts[classes])] / len(y)
        return {"classes": classes, "edges": edges, "splits": splits}

    def position(self, x: Array, noise: Array) -> Array:
        """Where each row falls among the cumulative shares."""
        noise = noise.copy()
        root = (0, len(self.classes))  # A node is the range of classes that it holds.
        rows_at = {root: np.arange(len(x))}
        for split in self.splits:
            rows = rows_at.pop((split.low, split.high))
            is_upper, noise[rows] = _branch(split.model, x[rows], noise[rows])
            rows_at[split.low, split.cut] = rows[~is_upper]
            rows_at[split.cut, split.high] = rows[is_upper]

        positions = np.empty(len(x))
        for (low, high), rows in rows_at.items():
            within_leaf = noise[rows].clip(LEAF_MARGIN, 1 - LEAF_MARGIN)
            leaf_start = self.edges[low]
            leaf_share = self.edges[high] - leaf_start
            positions[rows] = leaf_start + within_leaf * leaf_share
        return positions

    def leaf_chances(self, x: Array) -> dict[tuple[int, int], Array]:
        """For each leaf's range of classes, every row's chance of reaching it."""
        chances = {(0, len(self.classes)): np.ones(len(x))}
        for split in self.splits:
            reached = chances.pop((split.low, split.high))
            upper_chance = expit(split.model.predict(x))
            chances[split.low, split.cut] = reached * (1 - upper_chance)
            chances[split.cut, split.high] = reached * upper_chance
        return chances


class TreeCategory(CategoryMechanism, Generic[P]):
    tree: SplitTree[P]
    levels: int

    @classmethod
    def fit(cls, request: FitRequest, fit_split: FitSplit[P]) -> Self:
        profiles = class_profiles(request) if request.parents else None
        tree = SplitTree.grow(request.y.astype(int), fit_split, profiles)
        return cls(tree=tree, levels=request.target.levels)

    def draw(self, x: Array, noise: Array) -> Array:
        positions = self.tree.position(x, noise)
        places = np.searchsorted(self.tree.edges[1:-1], positions)
        return self.tree.classes[places].astype(int)

    def probabilities(self, x: Array) -> Array:
        classes = self.tree.classes.astype(int)
        shares = np.diff(self.tree.edges)
        result = np.zeros((len(x), self.levels))
        for (low, high), chances in self.tree.leaf_chances(x).items():
            leaf_classes = classes[low:high]
            leaf_shares = shares[low:high]
            within_leaf = leaf_shares / leaf_shares.sum()
            result[:, leaf_classes] = np.outer(chances, within_leaf)
        return result

    def describe(self) -> list[str]:
        models = [split.model for split in self.tree.splits]
        if not models:
            return ["Its own shares."]
        return models[0].describe_splits(models)


def _branch(model: Predictor, x: Array, noise: Array) -> tuple[Array, Array]:
    """Whether each row takes the upper branch, and its noise stretched to be uniform there."""
    if not len(x):
        return np.empty(0, dtype=bool), noise
    lower_chance = expit(-model.predict(x))
    lower_chance = lower_chance.clip(MIN_BRANCH_CHANCE, 1 - MIN_BRANCH_CHANCE)
    is_upper = noise >= lower_chance
    within_lower = noise / lower_chance
    within_upper = (noise - lower_chance) / (1 - lower_chance)
    return is_upper, np.where(is_upper, within_upper, within_lower)
