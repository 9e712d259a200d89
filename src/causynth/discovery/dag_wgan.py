"""DAG-WGAN (chapter 3 of the thesis): a structural autoencoder and a critic, under the augmented Lagrangian."""

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import normal, one_hot_draw, one_torch_thread, xavier, zeros
from causynth.adversarial.losses import mmd, polynomial_cycles
from causynth.adversarial.training import GraphLearner, Rounds, Trainer, augmented_lagrangian
from causynth.data.dataset import Dataset
from causynth.discovery.neural import GraphOptions, Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Name

HIDDEN = 64
BLUR = 0.2
"""The standard deviation of the posterior, and of the decoder's output, in the data's units."""


class Options(GraphOptions):
    groups: dict[str, list[Name]] = Field(
        {}, description="Columns that form one vector-valued variable, by name."
    )


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    nodes = Nodes.of(dataset, design, options, options.groups, rng)
    with one_torch_thread():
        learner = Autoencoder(nodes, options)
        rounds = Rounds(
            Trainer(learner, nodes.data, options, nodes.rng, "DAG-WGAN"), options.checkpoint
        )
        augmented_lagrangian(learner, rounds, options.threshold)
    return graph_of(learner, nodes, options, rng)


class SharedNetwork(nn.Module):
    """One small network for all variables, beside a skip connection."""

    def __init__(self, width: int, rng: Generator) -> None:
        super().__init__()
        self.first, self.bias = (
            xavier(width, HIDDEN, rng=rng),
            nn.Parameter(0.3 * normal((HIDDEN,), rng)),
        )
        self.second = zeros(HIDDEN, width, rng=rng)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.relu(x @ self.first + self.bias) @ self.second / HIDDEN**0.5


class Autoencoder(GraphLearner):
    """Equation 3.3: Z = (I − Aᵀ) encode(X), and X = decode((I − Aᵀ)⁻¹ Z)."""

    def __init__(
        self, nodes: Nodes, options: GraphOptions, mmd_weight: float = 0.0, learn_maps: bool = True
    ) -> None:
        super().__init__(nodes.allowed)
        self.nodes, self.options, self.mmd_weight, rng = nodes, options, mmd_weight, nodes.rng
        count, slots = nodes.slots.shape
        numbers = nodes.slots * ~nodes.categorical[:, None]
        self.width = max(int(numbers.sum(1).max()), 1)
        self.latent = torch.where(nodes.categorical[:, None], 1, numbers)[:, : self.width]
        self.features = int(nodes.slots.sum())
        self.edges = zeros(count, count, rng=rng)
        self.shift, self.log_scale = zeros(count, self.width, rng=rng), zeros(count, 1, rng=rng)
        self.encoder, self.decoder = SharedNetwork(self.width, rng), SharedNetwork(self.width, rng)
        self.encoder.requires_grad_(learn_maps), self.decoder.requires_grad_(learn_maps)
        # A category's levels are points in its latent space, and are read back by their distance.
        self.levels = nn.Parameter(normal((count, slots, self.width), rng))

    def adjacency(self) -> Tensor:
        return self.edges * self.allowed

    def strengths(self) -> Tensor:
        return self.adjacency().abs()

    def cycles(self) -> Tensor:
        return polynomial_cycles(self.adjacency().square())

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        nodes, adjacency = self.nodes, self.adjacency()
        structure = torch.eye(len(adjacency), device=batch.device) - adjacency.T
        # Without standardizing, all variables share one noise scale, as in the thesis.
        log_scale = (
            self.log_scale
            if self.options.standardize
            else self.log_scale.mean().expand_as(self.log_scale)
        )
        encoded = self._encode(batch)
        drawn = encoded + BLUR * normal(encoded.shape, nodes.rng)
        z = (torch.einsum("ij,njk->nik", structure, encoded) - self.shift) * self.latent
        # Equation 3.6. The posterior's spread is counted as if A were 0, so that it does not shrink the edges.
        divergence = (
            (z.square().mean(0) + BLUR**2) / 2 * (-2 * log_scale).exp() + log_scale
        ) * self.latent
        loss = (
            self._reconstruction(batch, drawn)
            + divergence.sum()
            + self.options.sparsity * adjacency.abs().sum()
        )
        loss = loss - self.width * torch.linalg.slogdet(structure)[1]
        if self.mmd_weight:
            prior = normal(z.shape, nodes.rng) * self.latent
            loss = loss + self.mmd_weight * mmd((z / log_scale.exp()).flatten(1), prior.flatten(1))
        if not generate:
            return loss, None
        # The critic sees rows decoded from the prior. A reconstruction would not depend on A at all.
        prior = normal(z.shape, nodes.rng) * log_scale.exp() + self.shift
        fake = self._decode(
            torch.einsum("ij,njk->nik", torch.linalg.inv(structure), prior * self.latent)
        )
        return loss, (nodes.for_critic(batch), nodes.for_critic(fake).clamp(-10, 10))

    def _encode(self, x: Tensor) -> Tensor:
        encoded = self.encoder(x[..., : self.width])
        if self.nodes.categorical.any():
            encoded = torch.where(
                self.nodes.categorical[:, None],
                torch.einsum("nds,dsk->ndk", x, self.levels),
                encoded,
            )
        return encoded * self.latent

    def _logits(self, latent: Tensor) -> Tensor:
        distances = (latent[:, :, None] - self.levels).square().sum(-1)
        return -distances / (2 * BLUR**2) - 1e6 * (1 - self.nodes.slots)

    def _reconstruction(self, x: Tensor, latent: Tensor) -> Tensor:
        """Equations 3.5 and 3.8."""
        is_category = self.nodes.categorical
        errors = (
            (self.decoder(latent * self.latent) - x[..., : self.width]).square() * self.latent
        ).sum(-1) / (2 * BLUR**2)
        if is_category.any():
            errors = torch.where(
                is_category, -(self._logits(latent).log_softmax(-1) * x).sum(-1), errors
            )
        return errors.mean(0).sum()

    def _decode(self, latent: Tensor) -> Tensor:
        rows = nn.functional.pad(self.decoder(latent), (0, self.nodes.slots.shape[1] - self.width))
        if self.nodes.categorical.any():
            rows = torch.where(
                self.nodes.categorical[:, None],
                one_hot_draw(self._logits(latent), self.nodes.rng),
                rows,
            )
        return rows
