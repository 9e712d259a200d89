"""The structural equations of all the nodes at once, as two matrix products."""

import torch
from torch import Tensor, nn

from causynth.adversarial.curves import BUMPS, Bends
from causynth.adversarial.layers import zeros

CURVE_PACE = 0.5
"""Adam moves all weights alike, and an edge has many for its curve but one for its line."""


class Equations(nn.Module):
    """An effect is a curve of a weighted sum of its causes, the index, plus a curve of each.

    A node may have several features. `node_of_feature` says whose each is.
    """

    def __init__(self, allowed: Tensor, node_of_feature: Tensor, rows: int) -> None:
        super().__init__()
        device = allowed.device
        nodes = len(allowed)
        features = len(node_of_feature)
        self.owners = nn.functional.one_hot(node_of_feature, nodes).float()
        """Features × nodes."""
        self.restrict(allowed)

        self.lines = zeros(features, features, device=device)
        self.curves = zeros(nodes, BUMPS, features, device=device)
        self.bends = Bends(features, rows, device)
        self.intercepts = zeros(features, device=device)

    def restrict(self, allowed: Tensor) -> None:
        """`allowed` is causes × effects: 1 where an edge may be."""
        self.is_allowed_line, self.is_allowed_curve = self._masks(allowed)

    def forward(self, features: Tensor, bumps: Tensor) -> Tensor:
        """Each feature as the other nodes predict it. `bumps` is rows × nodes × `BUMPS`."""
        lines, curves = self._weights()
        index = features @ lines
        curved = bumps.flatten(1) @ curves.flatten(0, 1)
        return self.bends(index) + curved + self.intercepts

    def squared_sizes(self) -> Tensor:
        """Causes × effects: the variance of what each edge adds, for features of variance 1."""
        lines, curves = self._weights()
        # Where a curve is steep, a small weight in its index does much.
        through_index = lines.square() * self.bends.steepness
        by_cause = self.owners.T @ through_index + curves.square().sum(1)
        return by_cause @ self.owners

    @torch.no_grad()
    def keep_only(self, is_kept: Tensor) -> None:
        """Set the other edges to 0. They may grow again."""
        is_kept_line, is_kept_curve = self._masks(is_kept)
        self.lines.mul_(is_kept_line)
        self.curves.mul_(is_kept_curve)

    def _masks(self, is_edge: Tensor) -> tuple[Tensor, Tensor]:
        """Which of the lines' and the curves' weights belong to these edges."""
        into_features = is_edge @ self.owners.T
        return self.owners @ into_features, into_features[:, None]

    def _weights(self) -> tuple[Tensor, Tensor]:
        return self.lines * self.is_allowed_line, CURVE_PACE * self.curves * self.is_allowed_curve
