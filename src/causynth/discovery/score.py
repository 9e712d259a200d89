"""The cost of each node given a set of parents, and the best parents among those allowed."""

from collections.abc import Iterator, Sequence

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.categories import CategoryCost
from causynth.discovery.features import MAX_LEVELS, Block
from causynth.discovery.numbers import NumberCost
from causynth.records import Array, Name

MAX_PARENTS = 8
TRIES = 2
"""Growing a set stops after this many candidates in a row fail to lower the cost."""
LEAST_GAIN = 0.003
"""What an edge of the final graph must gain for each row, in nats."""
STRONG = 60
"""A parent whose Wald statistic is this many times a parameter's charge is clearly needed."""
WIDE = 250
"""Past this many nodes, each gets fewer features."""


class GraphScore:
    """Nodes are numbered in an order that depends on their values alone. A set of nodes is a bit mask."""

    def __init__(self, dataset: Dataset) -> None:
        self.n, count = dataset.n_rows, len(dataset.schema.nodes)
        curves = int(np.clip(self.n ** (1 / 3) - 3, 0, 2 if count > WIDE else 11))
        levels = 4 if count > WIDE else MAX_LEVELS
        blocks = {
            name: Block.of(dataset.schema.named[name], dataset.values[name], curves, levels)
            for name in dataset.schema.nodes
        }
        self.names: list[Name] = sorted(blocks, key=lambda name: (blocks[name].key, str(name)))
        self.blocks = [blocks[name] for name in self.names]
        self.charge = np.log(self.n) / 2
        self.edge_charge = 2 * np.log(max(count / 4, 1))
        self.least_gain = LEAST_GAIN * self.n
        self.evaluations = 0
        self._features = np.asfortranarray(
            np.hstack([*(block.features for block in self.blocks), np.zeros((self.n, 1))])
        )
        self._gram = self._features.T @ self._features / self.n + 1e-10 * np.eye(
            self._features.shape[1]
        )
        self._widths = np.array([block.features.shape[1] for block in self.blocks])
        self._starts = np.cumsum(self._widths) - self._widths
        offsets = np.arange(max(self._widths.max(), 1))
        self._padded = np.where(
            offsets < self._widths[:, None], self._starts[:, None] + offsets, -1
        )
        self._own = self._gram[self._padded[:, :, None], self._padded[:, None, :]]
        self._numbers = [
            None if b.numbers is None else NumberCost(b.numbers, self.charge) for b in self.blocks
        ]
        self._categories = [
            None if b.codes is None else CategoryCost(b.codes, self.charge) for b in self.blocks
        ]
        self._costs: dict[tuple[int, int], float] = {}
        self._proposals: dict[tuple[int, int], list[int]] = {}
        self._shrunk: dict[tuple[int, int, int], int] = {}
        self._transforms: dict[tuple[int, int], Array] = {}

    def cost(self, node: int, parents: int) -> float:
        if (node, parents) not in self._costs:
            self._evaluate(node, parents)
        return self._costs[node, parents]

    def best_parents(self, node: int, allowed: int, required: int) -> int:
        """Grow the set while a promising candidate lowers the cost, then drop those that no longer do."""
        parents = required
        while (parents & ~required).bit_count() < MAX_PARENTS:
            tries = 0
            for candidate in self.proposals(node, parents):
                if allowed >> candidate & 1:
                    if self.cost(node, parents | 1 << candidate) < self.cost(node, parents):
                        parents, tries = parents | 1 << candidate, -1
                        break
                    if (tries := tries + 1) == TRIES:
                        break
            if tries >= 0:
                break
        if (key := (node, parents, required)) not in self._shrunk:
            self._shrunk[key] = self.shrunk(node, parents, required | self._strong(node, parents))
        return self._shrunk[key]

    def shrunk(self, node: int, parents: int, required: int, margin: float = 0.0) -> int:
        """Drop the parents that lower the cost by no more than `margin`, the least useful first."""
        while fewer := [parents & ~(1 << parent) for parent in members(parents & ~required)]:
            best = min(fewer, key=lambda each: self.cost(node, each))
            if self.cost(node, best) > self.cost(node, parents) + margin:
                break
            parents = best
        return parents

    def proposals(self, node: int, parents: int) -> list[int]:
        if (node, parents) not in self._proposals:
            promise = self.promise(node, parents)
            self._proposals[node, parents] = [
                int(j) for j in np.argsort(-promise) if promise[j] > 0
            ]
        return self._proposals[node, parents]

    def promise(self, node: int, parents: int) -> Array:
        """For all nodes at once: what each would gain as a further parent in a linear model, less a low charge."""
        block, given = self.blocks[node], self._columns(list(members(parents)))
        targets = block.plain_features.copy()
        if block.numbers is not None:
            targets[:, 0] = self._target(node, parents)
        cross, bridge = self._features.T @ targets / self.n, self._gram[given]
        solved = np.linalg.solve(bridge[:, given], np.hstack([bridge, cross[given]]))
        through, fitted = solved[:, : len(cross)], solved[:, len(cross) :]
        left = (
            targets.T @ targets / self.n - cross[given].T @ fitted + 1e-8 * np.eye(targets.shape[1])
        )
        whitened = (cross - bridge.T @ fitted) @ np.linalg.inv(np.linalg.cholesky(left)).T
        own = self._own - bridge.T[self._padded] @ through.T[self._padded].transpose(0, 2, 1)
        root = np.linalg.cholesky(own + 1e-7 * np.eye(own.shape[1]))
        # Gains accumulate over a block's features, so its first alone, or all of them, can be charged for.
        shares = np.square(np.linalg.solve(root, whitened[self._padded])).sum(axis=2).cumsum(axis=1)
        sizes = (
            np.minimum(np.arange(1, own.shape[1] + 1), np.maximum(self._widths, 1)[:, None])
            * targets.shape[1]
        )
        promise = (self.n / 2 * shares - sizes / 2 - self.charge / 2 * np.sqrt(sizes)).max(axis=1)
        promise[[node, *members(parents)]] = -np.inf
        return promise

    def _strong(self, node: int, parents: int) -> int:
        """The parents of a number that a linear model clearly needs. Trying without them would be wasted."""
        nodes = list(members(parents))
        if len(nodes) < 3 or self._categories[node] or not self._numbers[node]:
            return 0
        columns, target = self._columns(nodes), self._target(node, parents)
        inverse, cross = (
            np.linalg.inv(self._gram[np.ix_(columns, columns)]),
            target @ self._features[:, columns] / self.n,
        )
        weights, strong = inverse @ cross, 0
        for parent, end in zip(nodes, np.cumsum(self._widths[nodes]), strict=True):
            own = slice(end - self._widths[parent], end)
            explained = weights[own] @ np.linalg.solve(inverse[own, own], weights[own])
            strong |= (
                bool(self.n * explained > STRONG * self.charge * (target.var() - cross @ weights))
                << parent
            )
        return strong

    def _target(self, node: int, parents: int) -> Array:
        """The number under the transform that was learned for these parents."""
        self.cost(node, parents)
        return self._numbers[node].basis @ self._transforms[node, parents]  # type: ignore[union-attr]

    def _evaluate(self, node: int, parents: int) -> None:
        self.evaluations += 1
        nodes = list(members(parents))
        blocks, columns = [self.blocks[j] for j in nodes], self._columns(nodes)
        x, cost = self._features[:, columns], self.edge_charge * len(nodes)
        if number := self._numbers[node]:
            part, self._transforms[node, parents] = number(
                blocks, x, self._gram[np.ix_(columns, columns)]
            )
            cost += part
        if category := self._categories[node]:
            # The edges of a number with gaps may be about its values alone.
            cost += min(category(blocks, x), category.alone if number else np.inf)
        self._costs[node, parents] = cost

    def _columns(self, nodes: Sequence[int]) -> Array:
        columns = self._padded[list(nodes)].ravel()
        return columns[columns >= 0]


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest
