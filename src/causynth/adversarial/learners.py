"""What the training loop trains: a generator of rows, which may also learn a graph."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from causynth.records import Array

NodePair = tuple[int, int]
"""An edge, as the numbers of its cause and its effect."""


class CriticRows(NamedTuple):
    """The two tables that the critic tells apart, each rows × features."""

    real: Tensor
    fake: Tensor


class Learner(nn.Module):
    """The critic's opponent."""

    features: int
    """The width of the rows that the critic sees."""

    @abstractmethod
    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """Its own loss and, if asked to `generate`, rows for the critic."""


class GraphLearner(Learner):
    """A learner whose weights define a weighted adjacency matrix, A."""

    allowed: Tensor
    """Causes × effects: 1 where an edge may be."""

    def __init__(self, allowed: Tensor) -> None:
        super().__init__()
        self.register_buffer("allowed", allowed.clone())

    @abstractmethod
    def strengths(self) -> Tensor:
        """|A|: causes × effects."""

    @abstractmethod
    def acyclicity(self) -> Tensor:
        """h(A), which is 0 for a DAG and grows with the strength of the cycles."""

    def dag_edges(self, threshold: float) -> list[NodePair]:
        """The edges over `threshold`, less those that would close a cycle among stronger ones."""
        strengths = self.strengths().detach().cpu().numpy()
        kept, _ = split_at_cycles(strengths, threshold)
        return kept

    def forbid_weak_cycle_edges(self, threshold: float) -> None:
        """Forbid each edge that closes a cycle among stronger ones, unless over `threshold`."""
        strengths = self.strengths().detach().cpu().numpy()
        _, closing = split_at_cycles(strengths, threshold=0)
        for edge in closing:
            if strengths[edge] <= threshold:
                self.allowed[edge] = 0


def split_at_cycles(strengths: Array, threshold: float) -> tuple[list[NodePair], list[NodePair]]:
    """Add the edges over `threshold` to a DAG, the strongest first.

    Gives those that were added, and those that would have closed a cycle.
    """
    edges = [(cause, effect) for cause, effect in np.argwhere(strengths > threshold).tolist()]
    edges.sort(key=lambda edge: -strengths[edge])

    has_path = np.eye(len(strengths), dtype=bool)
    kept = []
    closing = []
    for cause, effect in edges:
        if has_path[effect, cause]:
            closing.append((cause, effect))
        else:
            kept.append((cause, effect))
            # Whatever leads to the cause now leads wherever the effect does.
            ancestors = has_path[:, cause]
            has_path[ancestors] |= has_path[effect]
    return kept, closing
