"""The paper's engine: TabPFN predicts each column in context, from real rows of its parents.

Nothing is trained, so a mechanism holds those real rows.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations
from math import factorial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from tabpfn import TabPFNClassifier, TabPFNRegressor

from causynth.devices import torch_device
from causynth.records import Array, Record
from causynth.settings import Settings
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest, NumberMechanism
from causynth.synthesis.engines.tabpfn.weights import Head, find_weights

MAX_CLASSES = 10
MAX_FEATURES = 500
MAX_CLASSIFIERS = 12
"""For one column. Past that, classes within a group are drawn by their frequency."""


class Options(Settings):
    weights: str = Field(
        "v2", description="A version on the model hub, or a folder with the two checkpoints."
    )
    estimators: int = Field(3, ge=1)
    permutations: int = Field(
        3, ge=1, description="Orders of the parents over which predictions are averaged."
    )
    temperature: float = Field(
        1.0, gt=0, description="Under 1 narrows the predicted distributions."
    )
    context_rows: int | None = Field(
        None, ge=10, le=100_000, description="By default 1,000, or 10,000 on a GPU."
    )
    batch_rows: int = Field(2_000, ge=1, description="Rows predicted at a time.")
    device: Literal["auto", "cpu", "cuda"] = "auto"


def prepare(options: Options) -> None:
    torch_device(options.device)
    for head in ("regressor", "classifier"):
        find_weights(options.weights, head)


class ContextRows(Record):
    """Real rows, and an estimator for each order of their columns."""

    options: Options
    head: Head
    columns: list[int]
    """The parents that vary. TabPFN refuses a table without any, so it then gets noise instead."""
    categorical: list[int]
    x: Array
    y: Array
    seed: int

    @classmethod
    def of(cls, request: FitRequest, rows: Array, y: Array, head: Head, options: Options) -> Self:
        """A long table gives a random sample, in which every class appears."""
        rng = np.random.default_rng(request.seed)
        most = options.context_rows or (
            10_000 if torch_device(options.device).type == "cuda" else 1_000
        )
        order = rng.permutation(len(rows))
        needed = (
            order[np.unique(y[order], return_index=True)[1]] if head == "classifier" else order[:0]
        )
        chosen = np.union1d(order[: most - len(needed)], needed)
        x = request.on(rows[chosen]).x
        columns = np.flatnonzero(np.ptp(x, axis=0)).tolist()[-MAX_FEATURES:]
        return cls(
            options=options,
            head=head,
            columns=columns,
            categorical=[j for j in columns if request.levels[j]],
            x=x if columns else rng.normal(size=(len(x), 1)),
            y=y[chosen],
            seed=request.seed,
        )

    def predictions(self, x: Array) -> Iterator[tuple[slice, Array, Array]]:
        """By batch: the rows, the mean chances of the classes or buckets, and the buckets' borders."""
        x = x if self.columns else np.random.default_rng(self.seed).normal(size=(len(x), 1))
        for start in range(0, len(x), self.options.batch_rows):
            rows = slice(start, start + self.options.batch_rows)
            chances, borders = zip(
                *(self._predict(model, x[rows][:, order]) for order, model in self._models),
                strict=True,
            )
            yield rows, np.nan_to_num(np.mean(chances, axis=0)) + 1e-15, borders[0]

    def _predict(self, model: Any, x: Array) -> tuple[Array, Array]:
        if self.head == "classifier":
            return model.predict_proba(x), np.empty(0)
        full = model.predict(x, output_type="full")
        return full["logits"].cpu().double().softmax(-1).numpy(), full[
            "criterion"
        ].borders.cpu().double().numpy()

    @cached_property
    def _models(self) -> list[tuple[list[int], Any]]:
        options, columns, rng = self.options, self.columns or [0], np.random.default_rng(self.seed)
        orders = (
            [list(order) for order in permutations(columns)]
            if factorial(len(columns)) <= options.permutations
            else []
        )
        orders = orders or [rng.permutation(columns).tolist() for _ in range(options.permutations)]
        models = []
        for order in orders:
            model = (TabPFNClassifier if self.head == "classifier" else TabPFNRegressor)(
                model_path=find_weights(options.weights, self.head),
                n_estimators=options.estimators,
                softmax_temperature=options.temperature,
                categorical_features_indices=[
                    i for i, j in enumerate(order) if j in self.categorical
                ],
                device=torch_device(options.device),
                ignore_pretraining_limits=True,
                random_state=self.seed,
            )
            models.append((order, model.fit(self.x[:, order], self.y)))
        return models


class Number(NumberMechanism):
    """Inverts the predicted distribution function, which is linear within each bucket, so every draw is finite."""

    context: ContextRows

    def draw(self, x: Array, noise: Array) -> Array:
        result = np.empty(len(x))
        for rows, reached, borders in self._distributions(x):
            result[rows] = [
                np.interp(u, row, borders) for u, row in zip(noise[rows], reached, strict=True)
            ]
        return result

    def noise_range(self, x: Array, y: Array) -> tuple[Array, Array]:
        result = np.empty(len(x))
        for rows, reached, borders in self._distributions(x):
            result[rows] = [
                np.interp(value, borders, row) for value, row in zip(y[rows], reached, strict=True)
            ]
        return result, result

    def _distributions(self, x: Array) -> Iterator[tuple[slice, Array, Array]]:
        for rows, chances, borders in self.context.predictions(x):
            reached = np.pad(chances, ((0, 0), (1, 0))).cumsum(axis=1)
            yield rows, reached / reached[:, -1:], borders


class Choice(Record):
    """One classifier's choice between up to ten groups of classes."""

    groups: list[list[int]]
    context: ContextRows


class Category(CategoryMechanism):
    shares: Array
    choices: list[Choice]
    """Each divides the classes, or one group of an earlier choice. A column without parents needs none."""

    @classmethod
    def fit(cls, request: FitRequest, options: Options) -> Self:
        y = request.y.astype(int)
        counts = np.bincount(y, minlength=request.target.levels)
        waiting, choices = (
            [np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]],
            list[Choice](),
        )
        while request.parents and waiting and len(choices) < MAX_CLASSIFIERS:
            if len(classes := waiting.pop(0)) > 1:
                groups = np.array_split(classes, min(len(classes), MAX_CLASSES))
                group_of = np.full(len(counts), -1)
                for number, group in enumerate(groups):
                    group_of[group] = number
                rows = np.flatnonzero(group_of[y] >= 0)
                context = ContextRows.of(request, rows, group_of[y[rows]], "classifier", options)
                choices.append(Choice(groups=[group.tolist() for group in groups], context=context))
                waiting += groups
        return cls(shares=counts / len(y), choices=choices)

    def probabilities(self, x: Array) -> Array:
        result = np.tile(self.shares, (len(x), 1))
        for choice in self.choices:
            # A sampled context holds the groups in other shares than the table does.
            skew = np.bincount(choice.context.y.astype(int)) / [
                self.shares[group].sum() for group in choice.groups
            ]
            for rows, biased, _ in choice.context.predictions(x):
                chances = biased / skew / (biased / skew).sum(axis=1, keepdims=True)
                masses = np.column_stack(
                    [result[rows, group].sum(axis=1) for group in choice.groups]
                )
                for number, group in enumerate(choice.groups):
                    result[rows, group] *= (
                        chances[:, number] * masses.sum(axis=1) / masses[:, number]
                    )[:, None]
        return result


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    return [
        Category.fit(request, options)
        if request.target.levels
        else Number(
            context=ContextRows.of(
                request, np.arange(len(request.rows)), request.y, "regressor", options
            )
        )
        for request in requests
    ]
