"""DAGAF's networks. Each predicts one node from the others, and their first layer is the graph."""

import math
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from causynth.adversarial.curves import bumps
from causynth.adversarial.equations import Equations
from causynth.adversarial.layers import gaussian
from causynth.adversarial.learners import CriticRows, GraphLearner, edge_counts
from causynth.adversarial.losses import cross_entropy, kl_of_means, mmd
from causynth.adversarial.noise import NoiseGenerator, category_noise, standardised
from causynth.discovery.neural import GraphOptions, Nodes
from causynth.discovery.post_nonlinear import InverseMaps, shortened_tails
from causynth.records import Array

SIGMOID_UNITS = 10
"""For each node. More fit finer interactions, at more time for a step."""
SIGMOID_STEEPNESS = 1.2
SIGMOID_HEIGHT = 3.0
"""With these a unit's steepest slope is nearly its weight, so its weights compare with a line's."""
INITIAL_WEIGHT_SPREAD = 0.02
"""Small, so that training starts near the empty graph."""
STRUCTURE_BIAS_SPREAD = 2
"""Wide, so that the units start at different parts of the sigmoid."""
MAX_JUDGED_ROWS = 5_000
"""Both directions of an edge are judged on the same rows, so more would add little."""
MIN_LEVEL_SHARE = 1e-3
"""Keeps the logit of padding, and the noise of a constant category, finite."""


class Options(GraphOptions):
    model: Literal["lingam", "anm", "pnl"] = Field(
        "anm", description="Linear non-Gaussian, additive noise or post-non-linear."
    )
    reconstruction: Literal["auto", "mse", "nll", "none"] = Field(
        "auto",
        description="auto is nll, with a learned variance for each column, or mse on raw columns.",
    )
    kl: float = Field(1.0, ge=0, description="The weight of the KL term. LiNGAM has none.")
    mmd: float = Field(1.0, ge=0, description="The weight of the MMD term.")
    noise_size: int = Field(1, ge=1, description="Normal draws behind each node's noise.")
    turns: int = Field(4, ge=0, description="Rounds in which edges are tried the other way round.")

    @property
    def learns_variances(self) -> bool:
        """Whether reconstruction is judged by a likelihood, and not by squared errors."""
        if self.reconstruction in ("nll", "mse"):
            return self.reconstruction == "nll"
        return self.standardize or self.model == "pnl"


class SigmoidUnits(nn.Module):
    """The thesis's hidden layer of every node, as one matrix product."""

    def __init__(self, nodes: Nodes, node_of_feature: Tensor) -> None:
        super().__init__()
        rng = nodes.rng
        count = len(nodes.allowed)
        features = len(node_of_feature)
        self.node_of_feature = node_of_feature
        self.restrict(nodes.allowed)
        self.first = gaussian(features, count, SIGMOID_UNITS, spread=INITIAL_WEIGHT_SPREAD, rng=rng)
        self.bias = gaussian(count, SIGMOID_UNITS, spread=STRUCTURE_BIAS_SPREAD, rng=rng)
        self.second = gaussian(features, SIGMOID_UNITS, spread=1.0, rng=rng)

    def restrict(self, allowed: Tensor) -> None:
        self.is_allowed = allowed[self.node_of_feature, :, None]

    def forward(self, features: Tensor) -> Tensor:
        first = SIGMOID_STEEPNESS * self.first * self.is_allowed
        layer = torch.addmm(self.bias.flatten(), features, first.flatten(1))
        units = torch.sigmoid(layer).unflatten(1, self.bias.shape) - torch.sigmoid(self.bias)
        # With a fixed norm, the second layer cannot grow to hide an edge that the first shrinks.
        second = SIGMOID_HEIGHT * nn.functional.normalize(self.second)
        return (units.index_select(1, self.node_of_feature) * second).sum(-1)

    def squared_sizes(self) -> Tensor:
        """Features × effects: the sum of the squared weights of L₀ (section 5.1.4)."""
        steepest_slope = SIGMOID_STEEPNESS * SIGMOID_HEIGHT / 4
        return steepest_slope**2 * (self.first * self.is_allowed).square().sum(-1)


class NodeNetworks(GraphLearner):
    """All the nodes' networks. A node's own column is masked out of its network."""

    def __init__(self, nodes: Nodes, options: Options) -> None:
        super().__init__()
        self.nodes = nodes
        self.options = options
        self.rows, self.features, _ = nodes.data.shape
        node_of_feature = nodes.is_used.nonzero()[:, 0]
        # Padding gets the feature before it, and is masked out later.
        self.feature_of_slot = nodes.is_used.flatten().cumsum(0).view_as(nodes.is_used) - 1

        causes = nodes.data
        self.inverse_maps = None
        if options.model == "pnl":
            causes = nodes.by_kind(categories=causes, numbers=shortened_tails(causes))
            self.inverse_maps = InverseMaps(nodes.data[..., 0], nodes.rng)
        self.causes = standardised(causes[:, nodes.is_used])
        numbers = self.causes[:, self.feature_of_slot[:, 0]]
        self.bumps = nodes.by_kind(categories=0.0, numbers=bumps(numbers))

        is_linear = options.model == "lingam"
        self.equations = Equations(nodes.allowed, node_of_feature, self.rows)
        self.equations.curves.requires_grad_(not is_linear)
        self.equations.bends.requires_grad_(not is_linear)
        self.sigmoids = None if is_linear else SigmoidUnits(nodes, node_of_feature)
        self.variances = nodes.noise_variances(is_shared=not options.learns_variances)
        self.noise = NoiseGenerator(self.features, options.noise_size, nodes.rng)

        shares = nodes.data.mean(0).clamp(MIN_LEVEL_SHARE, 1 - MIN_LEVEL_SHARE)
        self.log_shares = shares.log()
        # One row tells as much of a level's logit as of a mean under noise of this variance.
        information = (shares * (1 - shares) * nodes.is_used).sum(1) / nodes.is_used.sum(1)
        self.logit_variances = 1 / information

    def squared_strengths(self) -> Tensor:
        sizes = self.equations.squared_sizes()
        if self.sigmoids:
            sizes = sizes + self.equations.owners.T @ self.sigmoids.squared_sizes()
        noise = torch.where(self.nodes.is_category, self.logit_variances, self.variances.running)
        return sizes / noise

    def restrict(self, allowed: Array) -> None:
        """From now on, each node is predicted from these causes alone."""
        mask = torch.tensor(allowed, dtype=torch.float32, device=self.nodes.rng.device)
        self.equations.restrict(mask)
        if self.sigmoids:
            self.sigmoids.restrict(mask)

    @torch.no_grad()
    def node_costs(self) -> Array:
        """Each node's negative log-likelihood for a row, with the penalty on its edges."""
        step = math.ceil(self.rows / MAX_JUDGED_ROWS)
        rows = torch.arange(0, self.rows, step, device=self.nodes.rng.device)
        errors, _ = self._errors_and_noise(rows)
        for_edges = self.options.sparsity * edge_counts(self.squared_strengths())
        return (errors + for_edges).cpu().numpy()

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """The reconstruction, KL and MMD terms of equation 5.8."""
        options = self.options
        errors, noise = self._errors_and_noise(batch)
        reconstruction_weight = 0.0 if options.reconstruction == "none" else 1.0
        loss = reconstruction_weight * errors.sum()
        if not generate:
            return loss, None

        rows = CriticRows(real=standardised(noise), fake=self.noise(len(batch)))
        if options.mmd:
            loss = loss + options.mmd * mmd(rows.real, rows.fake)
        if options.model != "lingam":
            loss = loss + options.kl * kl_of_means(noise, rows.fake)
        return loss, rows

    def _errors_and_noise(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Each node's mean negative log-likelihood, and each cell's noise."""
        nodes = self.nodes
        real = nodes.data.index_select(0, batch)
        outputs = self._predict(batch)
        numbers, log_slopes = self.inverse_maps(batch) if self.inverse_maps else (real[..., 0], 0)
        noise = numbers - outputs[..., 0]
        errors = self._number_errors(noise) - log_slopes
        if nodes.has_categories:
            logits = nodes.level_logits(outputs + self.log_shares)
            errors = torch.where(nodes.is_category, cross_entropy(logits, real).mean(0), errors)
            noise = torch.where(nodes.is_category, category_noise(logits, real, nodes.rng), noise)
        return errors, noise

    def _predict(self, batch: Tensor) -> Tensor:
        """f, as rows × nodes × slots: a category's logits, or a number's mean in the first slot."""
        causes = self.causes.index_select(0, batch)
        outputs = self.equations(causes, self.bumps.index_select(0, batch))
        if self.sigmoids:
            outputs = outputs + self.sigmoids(causes)
        slots = self.feature_of_slot
        return outputs.index_select(1, slots.flatten()).unflatten(1, slots.shape)

    def _number_errors(self, residuals: Tensor) -> Tensor:
        """Each node's negative log-likelihood at the best scale of its noise, less a constant."""
        if self.options.model == "lingam":
            # LiNGAM's noise is not Gaussian, so its likelihood is Laplace's.
            squared_scales = residuals.abs().mean(0).square()
        else:
            squared_scales = residuals.square().mean(0)
        return self.variances(squared_scales).log() / 2
