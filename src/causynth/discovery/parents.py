"""The features of all nodes side by side, from which any set of parents is cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causynth.discovery.features import Block
from causynth.records import Array

GRAM_RIDGE = 1e-10
"""Keeps the Gram matrix invertible where one column is a copy of another."""
PADDING = -1
"""The number of the last column of the features, which is all zeros."""


@dataclass(frozen=True)
class Parent:
    block: Block
    columns: range
    """Where its features lie among those of all the parents."""
    inflation: float
    """How many parameters each of its own counts as. See `Charges`."""

    @property
    def plain_columns(self) -> range:
        return self.columns[: self.block.plain_width]

    @property
    def curve_columns(self) -> range:
        return self.columns[self.block.plain_width :]


@dataclass(frozen=True)
class Parents:
    """What a node is regressed on."""

    nodes: list[Parent]
    features: Array
    """The parents' features side by side, X."""
    gram: Array
    """X'X / n."""

    @property
    def include_a_number(self) -> bool:
        return any(parent.block.numbers is not None for parent in self.nodes)


class Regressors:
    def __init__(self, blocks: Sequence[Block], rows: int) -> None:
        self.blocks = blocks
        self.rows = rows
        side_by_side = np.hstack([*(block.features for block in blocks), np.zeros((rows, 1))])
        self.features = np.asfortranarray(side_by_side)
        ridge = GRAM_RIDGE * np.eye(self.features.shape[1])
        self.gram = self.features.T @ self.features / rows + ridge

        self.widths = np.array([block.width for block in blocks])
        starts = np.cumsum(self.widths) - self.widths
        offsets = np.arange(max(self.widths.max(), 1))
        is_used = offsets < self.widths[:, None]
        self.padded_columns = np.where(is_used, starts[:, None] + offsets, PADDING)
        """Each node's columns, padded to one width so that all nodes can be handled at once."""
        self.own_grams = self.gram[self.padded_columns[:, :, None], self.padded_columns[:, None, :]]
        """Nodes × width × width: the Gram matrix of each node's padded columns."""

    def columns_of(self, nodes: list[int]) -> Array:
        columns = self.padded_columns[nodes].ravel()
        return columns[columns != PADDING]

    def parents(self, nodes: list[int], inflations: Array) -> Parents:
        """`inflations` has a value for every node."""
        parents = []
        start = 0
        for node in nodes:
            block = self.blocks[node]
            parents.append(Parent(block, range(start, start + block.width), inflations[node]))
            start += block.width
        columns = self.columns_of(nodes)
        return Parents(parents, self.features[:, columns], self.gram[np.ix_(columns, columns)])
