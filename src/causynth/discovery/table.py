"""The nodes as the score sees them: numbered, with their gaps filled, and as blocks.

Gaps that no other column predicts say nothing, so their column counts as complete once it is
filled. Other gaps are part of the data: a category keeps them as a level, and a number keeps an
indicator of them beside its filled values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.discovery.features import Block, Detail, is_number, rank_key
from causynth.discovery.gaps import GapFiller
from causynth.discovery.node_sets import EMPTY, NodeSet, contains, set_of
from causynth.records import Array, Name


@dataclass(frozen=True)
class Node:
    column: Column
    values: Array
    is_real: Array
    """False where the value was filled in."""
    gap_predictors: NodeSet = EMPTY
    """The nodes that tell which of its cells are empty."""

    def block(self, detail: Detail) -> Block:
        is_present = self.is_real if self.gap_predictors else None
        return Block.of(self.column, self.values, detail, is_present)


@dataclass(frozen=True)
class NodeTable:
    nodes: list[Node]
    """In an order that depends on their values alone."""
    people: Array
    width: int
    """The number of nodes of the whole table, of which this may be a part."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        keys = {name: rank_key(dataset.values[name]) for name in dataset.schema.nodes}
        names = sorted(keys, key=lambda name: (keys[name], str(name)))
        columns = [dataset.schema.named[name] for name in names]
        values = [dataset.values[name] for name in names]
        return cls(_filled_nodes(columns, values), dataset.people, len(names))

    @property
    def names(self) -> list[Name]:
        return [node.column.name for node in self.nodes]

    @cached_property
    def blocks(self) -> list[Block]:
        detail = Detail.of_table(len(self.people), self.width)
        return [node.block(detail) for node in self.nodes]

    def real_rows(self, nodes: list[int]) -> Array:
        """A mask of the rows in which none of these nodes was filled in."""
        return np.all([self.nodes[node].is_real for node in nodes], axis=0)

    def related_by_gaps(self, node: int) -> NodeSet:
        """The nodes that predict its gaps, and those whose gaps it predicts."""
        predictors = [other.gap_predictors for other in self.nodes]
        predicted = [other for other, own in enumerate(predictors) if contains(own, node)]
        return predictors[node] | set_of(predicted)

    def part(self, nodes: list[int], rows: Array) -> Self:
        """These nodes, numbered by their places in the list, in rows where they are all real."""
        chosen = [self.nodes[node] for node in nodes]
        parts = [Node(node.column, node.values[rows], node.is_real[rows]) for node in chosen]
        people = np.unique(self.people[rows], return_inverse=True)[1]
        return type(self)(parts, people, self.width)


def _filled_nodes(columns: list[Column], values: list[Array]) -> list[Node]:
    all_rows = np.ones(len(values[0]), dtype=bool)
    nodes = [Node(column, cells, all_rows) for column, cells in zip(columns, values, strict=True)]
    gapped = [node for node, cells in enumerate(values) if 0 < np.isnan(cells).mean() < 1]
    if not gapped:
        return nodes

    filler = GapFiller(columns, values)
    predictors = {node: filler.predictors_of_gaps(node) for node in gapped}
    to_fill = [
        node for node in gapped if is_number(columns[node], values[node]) or not predictors[node]
    ]
    for node, filled in filler.filled(to_fill).items():
        nodes[node] = Node(columns[node], filled, ~np.isnan(values[node]), predictors[node])
    return nodes
