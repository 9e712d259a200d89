"""The paper's engine: TabPFN predicts each column in context, from real rows of its parents.

Nothing is trained, so a mechanism holds those real rows.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from causynth.devices import torch_device
from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest, NumberMechanism
from causynth.synthesis.engines.tabpfn.context import ContextRows
from causynth.synthesis.engines.tabpfn.options import Options
from causynth.synthesis.engines.tabpfn.weights import find_weights

MAX_CLASSES_PER_CLASSIFIER = 10
"""TabPFN v2's classifier has this many outputs. More classes go through a tree of classifiers."""
MAX_CLASSIFIERS_PER_COLUMN = 12
"""Each predicts every drawn row. In a group left without one, classes keep their plain shares."""


def prepare(options: Options) -> None:
    torch_device(options.device)
    find_weights(options.weights, "regressor")
    find_weights(options.weights, "classifier")


class Number(NumberMechanism):
    """Inverts the predicted distribution function.

    That is taken as linear within each bucket, the outer ones too, so every draw is finite.
    """

    context: ContextRows

    @classmethod
    def fit(cls, request: FitRequest, options: Options) -> Self:
        return cls(context=ContextRows.of(request, request.y, "regressor", options))

    @property
    def learned_rows(self) -> int | None:
        """The real rows in context, if they are fewer than it was given."""
        return self.context.learned_rows

    def describe(self) -> list[str]:
        return [f"TabPFN, from {len(self.context.y):,} real rows in context."]

    def draw(self, x: Array, noise: Array) -> Array:
        drawn = np.empty(len(x))
        for row, (borders, cdf) in enumerate(self._distribution_functions(x)):
            drawn[row] = np.interp(noise[row], cdf, borders)
        return drawn

    def noise_range(self, x: Array, y: Array) -> tuple[Array, Array]:
        noise = np.empty(len(x))
        for row, (borders, cdf) in enumerate(self._distribution_functions(x)):
            noise[row] = np.interp(y[row], borders, cdf)
        return noise, noise

    def _distribution_functions(self, x: Array) -> Iterator[tuple[Array, Array]]:
        """For each row: the buckets' borders, and the chance of falling below each."""
        for prediction in self.context.predictions(x):
            from_zero = np.pad(prediction.chances, ((0, 0), (1, 0)))
            cumulative = from_zero.cumsum(axis=1)
            for cdf in cumulative / cumulative[:, -1:]:
                yield prediction.borders, cdf


class Choice(Record):
    """One classifier's choice between up to ten groups of classes."""

    groups: list[list[int]]
    context: ContextRows

    @classmethod
    def fit(cls, request: FitRequest, groups: list[Array], options: Options) -> Self:
        """It learns from the rows whose class is in one of the groups."""
        group_of_class = np.full(request.target.levels, np.nan)
        for number, group in enumerate(groups):
            group_of_class[group] = number
        group_of_row = group_of_class[request.y.astype(int)]
        rows = np.flatnonzero(~np.isnan(group_of_row))
        context = ContextRows.of(request.on(rows), group_of_row[rows], "classifier", options)
        return cls(groups=[group.tolist() for group in groups], context=context)

    def group_chances(self, x: Array, class_shares: Array) -> Array:
        """Rows × groups.

        A sampled context holds the groups in other shares than the table does. By Bayes' rule,
        dividing each chance by that ratio of shares undoes this.
        """
        predicted = np.empty((len(x), len(self.groups)))
        for prediction in self.context.predictions(x):
            predicted[prediction.rows] = prediction.chances

        context_counts = np.bincount(self.context.y.astype(int))
        table_shares = [class_shares[group].sum() for group in self.groups]
        corrected = predicted / (context_counts / table_shares)
        return corrected / corrected.sum(axis=1, keepdims=True)


class Category(CategoryMechanism):
    """Starts from the classes' plain shares, which a tree of classifiers then divides anew."""

    shares: Array
    choices: list[Choice]
    """Each divides all the classes, or one group of an earlier choice. Empty without parents."""

    @classmethod
    def fit(cls, request: FitRequest, options: Options) -> Self:
        counts = np.bincount(request.y.astype(int), minlength=request.target.levels)
        choices = []
        if request.parents:
            choices = [Choice.fit(request, groups, options) for groups in _class_tree(counts)]
        return cls(shares=counts / counts.sum(), choices=choices)

    @property
    def learned_rows(self) -> int | None:
        """The real rows in the first classifier's context, if they are fewer than it was given."""
        if not self.choices:
            return None
        return self.choices[0].context.learned_rows

    def describe(self) -> list[str]:
        if not self.choices:
            return ["The real share of each level, without TabPFN."]
        rows = max(len(choice.context.y) for choice in self.choices)
        if len(self.choices) == 1:
            return [f"TabPFN, from {rows:,} real rows in context."]
        return [
            f"TabPFN, as a tree of {len(self.choices)} classifiers, "
            f"each from up to {rows:,} real rows in context."
        ]

    def probabilities(self, x: Array) -> Array:
        chances = np.tile(self.shares, (len(x), 1))
        for choice in self.choices:
            # The choice divides its groups' total chance. Within a group, the ratios stay.
            before = np.column_stack([chances[:, group].sum(axis=1) for group in choice.groups])
            total = before.sum(axis=1, keepdims=True)
            after = choice.group_chances(x, self.shares) * total
            factors = after / before
            for number, group in enumerate(choice.groups):
                chances[:, group] *= factors[:, [number]]
        return chances


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    mechanisms: list[Number | Category] = []
    for request in requests:
        kind = Category if request.target.levels else Number
        mechanisms.append(kind.fit(request, options))
    return mechanisms


def _class_tree(counts: Array) -> list[list[Array]]:
    """The groups of classes that each classifier chooses between, from the root down.

    Classes of like frequency are grouped, and the commonest groups are divided first.
    """
    by_frequency = np.argsort(-counts, kind="stable")
    seen_classes = by_frequency[: np.count_nonzero(counts)]
    undivided = deque([seen_classes])
    tree: list[list[Array]] = []
    while undivided and len(tree) < MAX_CLASSIFIERS_PER_COLUMN:
        classes = undivided.popleft()
        if len(classes) > 1:
            groups = np.array_split(classes, min(len(classes), MAX_CLASSES_PER_CLASSIFIER))
            tree.append(groups)
            undivided.extend(groups)
    return tree
