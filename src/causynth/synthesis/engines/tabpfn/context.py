"""The real rows that TabPFN is shown, and its predictions from them (section 3.1 of the paper)."""

from collections.abc import Iterator
from functools import cached_property
from itertools import permutations
from math import factorial
from typing import Any, NamedTuple, Self

import numpy as np
from tabpfn import TabPFNClassifier, TabPFNRegressor

from causynth.devices import torch_device
from causynth.records import Array, Record
from causynth.synthesis.engines.base import FitRequest
from causynth.synthesis.engines.tabpfn.options import Options
from causynth.synthesis.engines.tabpfn.weights import Head, find_weights, shared_network

MAX_CONTEXT_COLUMNS = 500
"""The widest table that TabPFN v2 is made for. With more parents, the last ones are kept."""
MIN_CHANCE = 1e-15
"""Added to every chance, so that a row whose prediction failed can still be normalised."""


class Prediction(NamedTuple):
    """For one batch of rows."""

    rows: slice
    chances: Array
    """Rows × the classes, or × the buckets into which a number's range is cut."""
    borders: Array
    """Of the buckets. A classifier has none."""


class ContextRows(Record):
    """Real rows, and an estimator for each of several orders of their columns."""

    options: Options
    head: Head
    columns: list[int]
    """The parents that vary. TabPFN refuses a table without any, so it then gets noise instead."""
    categorical: list[int]
    x: Array
    y: Array
    seed: int
    has_all_rows: bool = False
    """Whether every row that it was offered is here."""

    @classmethod
    def of(cls, request: FitRequest, y: Array, head: Head, options: Options) -> Self:
        """`y` has a value for each of the request's rows. A long table gives a random sample."""
        rng = np.random.default_rng(request.seed)
        chosen = _sampled_rows(y, head, options.max_context_rows, rng)
        x = request.on(chosen).x
        varying = np.flatnonzero(np.ptp(x, axis=0)).tolist()
        columns = varying[-MAX_CONTEXT_COLUMNS:]
        if not columns:
            x = rng.normal(size=(len(x), 1))
        levels = request.levels
        return cls(
            options=options,
            head=head,
            columns=columns,
            categorical=[column for column in columns if levels[column]],
            x=x,
            y=y[chosen],
            seed=request.seed,
            has_all_rows=len(chosen) == len(y),
        )

    @property
    def learned_rows(self) -> int | None:
        """Its number of rows, if that is fewer than it was offered."""
        return None if self.has_all_rows else len(self.y)

    def predictions(self, x: Array) -> Iterator[Prediction]:
        """For each batch of the rows of parents `x`, averaged over the orders of the columns."""
        if not self.columns:
            x = np.random.default_rng(self.seed).normal(size=(len(x), 1))
        batch_rows = self.options.batch_rows
        for start in range(0, len(x), batch_rows):
            yield self._predict_batch(x, slice(start, start + batch_rows))

    def _predict_batch(self, x: Array, rows: slice) -> Prediction:
        by_order = []
        for order, estimator in self._estimators:
            # The borders depend on `y` alone, so they are the same for every order.
            chances, borders = self._chances_and_borders(estimator, x[rows][:, order])
            by_order.append(chances)
        mean = np.nan_to_num(np.mean(by_order, axis=0))
        return Prediction(rows, mean + MIN_CHANCE, borders)

    def _chances_and_borders(self, estimator: Any, x: Array) -> tuple[Array, Array]:
        if self.head == "classifier":
            return estimator.predict_proba(x), np.empty(0)
        # By default tabpfn would also compute nine quantiles of each row, which take time.
        distribution = estimator.predict(x, output_type="full", quantiles=[])
        logits = distribution["logits"].cpu().double()
        borders = distribution["criterion"].borders.cpu().double()
        return logits.softmax(-1).numpy(), borders.numpy()

    @cached_property
    def _estimators(self) -> list[tuple[list[int], Any]]:
        """Each order of the columns, with its estimator. They are built once, on first use."""
        return [(order, self._estimator(order)) for order in self._column_orders()]

    def _column_orders(self) -> list[list[int]]:
        """All of them if there are no more than were asked for, and otherwise random ones."""
        columns = self.columns or [0]  # The column of noise.
        wanted = self.options.permutations
        if factorial(len(columns)) <= wanted:
            return [list(order) for order in permutations(columns)]
        rng = np.random.default_rng(self.seed)
        return [rng.permutation(columns).tolist() for _ in range(wanted)]

    def _estimator(self, order: list[int]) -> Any:
        options = self.options
        estimator_type = TabPFNClassifier if self.head == "classifier" else TabPFNRegressor
        categorical = [place for place, column in enumerate(order) if column in self.categorical]
        device = torch_device(options.device)
        estimator = estimator_type(
            model_path=shared_network(find_weights(options.weights, self.head), self.head, device),
            n_estimators=options.estimators,
            softmax_temperature=options.temperature,
            categorical_features_indices=categorical,
            device=device,
            ignore_pretraining_limits=True,
            random_state=self.seed,
        )
        return estimator.fit(self.x[:, order], self.y)


def _sampled_rows(y: Array, head: Head, max_rows: int, rng: np.random.Generator) -> Array:
    """Up to `max_rows` random rows, in order. For a classifier, every class is among them."""
    shuffled = rng.permutation(len(y))
    if head == "regressor":
        return np.sort(shuffled[:max_rows])
    _, first_places = np.unique(y[shuffled], return_index=True)
    one_of_each_class = shuffled[first_places]
    others = shuffled[: max_rows - len(one_of_each_class)]
    return np.union1d(others, one_of_each_class)
