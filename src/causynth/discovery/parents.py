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
    """The features of all nodes as one matrix X, with X'X / n computed once for every regression.

    Nodes differ in their number of features. To screen all nodes in one array operation, each
    node's columns are also listed at the widest node's width, filled up with a column of zeros.
    """

    def __init__(self, blocks: Sequence[Block], rows: int) -> None:
        self.blocks = blocks
        self.rows = rows
        self.features = _side_by_side(blocks, rows)
        cross_products = self.features.T @ self.features
        ridge = GRAM_RIDGE * np.eye(len(cross_products))
        self.gram = cross_products / rows + ridge

        self.widths = np.array([block.width for block in blocks])
        self.padded_columns = _padded_columns(self.widths)
        """Nodes × width: the numbers of each node's columns."""
        own_grams = [self._gram_of(columns) for columns in self.padded_columns]
        self.own_grams = np.stack(own_grams)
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
        return Parents(parents, self.features[:, columns], self._gram_of(columns))

    def _gram_of(self, columns: Array) -> Array:
        return self.gram[np.ix_(columns, columns)]


def _side_by_side(blocks: Sequence[Block], rows: int) -> Array:
    """All the features and then the column of zeros, stored by column to be cut out quickly."""
    features = [block.features for block in blocks]
    padding = np.zeros((rows, 1))
    return np.asfortranarray(np.hstack([*features, padding]))


def _padded_columns(widths: Array) -> Array:
    """For the widths 2 and 1, it is [[0, 1], [2, PADDING]]."""
    greatest_width = max(widths.max(), 1)
    is_used = np.arange(greatest_width) < widths[:, None]
    columns = np.full(is_used.shape, PADDING)
    columns[is_used] = np.arange(widths.sum())
    return columns
