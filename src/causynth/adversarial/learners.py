"""What the training loop trains: a generator of rows, which may also learn a graph."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from causynth.adversarial.losses import acyclicity
from causynth.records import Array

NodePair = tuple[int, int]
"""An edge, as the numbers of its cause and its effect."""

FAINT_STRENGTH = 0.1
"""Below it an edge's penalty is that of L1. Above, it grows only as a logarithm, so that the
penalty counts edges and does not prefer the direction in which a weight is smaller."""
STRENGTH_SMOOTHING = 1e-8
"""Added under the root of an edge's squared strength, whose gradient is infinite at 0."""


class CriticRows(NamedTuple):
    """The two tables that the critic tells apart, each rows × features."""

    real: Tensor
    fake: Tensor


class Learner(nn.Module):
    """The critic's opponent."""

    rows: int
    """Of the table that it learns from."""
    features: int
    """The width of the rows that the critic sees."""

    @abstractmethod
    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """Its own loss on the rows of these numbers and, if asked to `generate`, the critic's."""


class GraphLearner(Learner):
    """A learner whose weights define a weighted adjacency matrix, A."""

    @abstractmethod
    def squared_strengths(self) -> Tensor:
        """A∘A, as causes × effects: the variance that an edge adds, over that of the noise."""

    def penalty(self, edge_price: float, cycle_price: float) -> Tensor:
        squared = self.squared_strengths()
        for_edges = edge_price * edge_counts(squared).sum()
        if not cycle_price:
            return for_edges
        return for_edges + cycle_price * acyclicity(squared)

    def strengths(self) -> Array:
        return self.squared_strengths().detach().sqrt().cpu().numpy()


def edge_counts(squared_strengths: Tensor) -> Tensor:
    """A smooth stand-in for the number of edges into each node."""
    strengths = (squared_strengths + STRENGTH_SMOOTHING).sqrt()
    return torch.log1p(strengths / FAINT_STRENGTH).sum(0)


def dag_edges(strengths: Array, threshold: float) -> list[NodePair]:
    """The edges over `threshold`, less those that would close a cycle among stronger ones."""
    edges = [(cause, effect) for cause, effect in np.argwhere(strengths > threshold).tolist()]
    edges.sort(key=lambda edge: -strengths[edge])

    has_path = np.eye(len(strengths), dtype=bool)
    kept = []
    for cause, effect in edges:
        if not has_path[effect, cause]:
            kept.append((cause, effect))
            # Whatever leads to the cause now leads wherever the effect does.
            ancestors = has_path[:, cause]
            has_path[ancestors] |= has_path[effect]
    return kept
