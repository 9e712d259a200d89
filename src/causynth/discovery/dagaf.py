"""DAGAF's first step (section 5.1.1 of the thesis).

Each node has a network that predicts it from the others. Their first layer, L₀, is the graph.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from causynth.adversarial.layers import (
    gaussian,
    normal,
    one_hot_draw,
    one_torch_thread,
    xavier,
    zeros,
)
from causynth.adversarial.learners import CriticRows, GraphLearner
from causynth.adversarial.losses import cross_entropy, exponential_acyclicity, kl_of_means, mmd
from causynth.adversarial.rounds import Rounds, augmented_lagrangian
from causynth.adversarial.training import Trainer
from causynth.data.dataset import Dataset
from causynth.discovery import post_nonlinear
from causynth.discovery.neural import MIN_SPREAD, GraphOptions, Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph

SIGMOID_UNITS = 10
"""For each node. More fit finer curves, at more time for a step."""
SIGMOID_STEEPNESS = 4.0
SIGMOID_HEIGHT = 3.0
"""With these, a unit bends within a standardised column's range while its weights are small."""
INITIAL_WEIGHT_SPREAD = 0.02
"""Small, so that training starts near the empty graph."""
STRUCTURE_BIAS_SPREAD = 2
"""Wide, so that the units start at different parts of the sigmoid."""
MIN_NOISE_SCALE = 0.01
"""Without it, a column that others determine would have a likelihood without bound."""
L1_SMOOTHING = 1e-8
"""Added under the root of an edge's squared strength, whose gradient is infinite at 0."""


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
    noise_size: int = Field(1, ge=1, description="Normal draws behind each generated cell.")

    @property
    def learns_variances(self) -> bool:
        """Whether reconstruction is judged by a likelihood, and not by squared errors."""
        if self.reconstruction in ("nll", "mse"):
            return self.reconstruction == "nll"
        return self.standardize or self.model == "pnl"


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    nodes = Nodes.of(dataset, design, options, {}, rng)
    with one_torch_thread():
        learner = NodeNetworks(nodes, options)
        trainer = Trainer(learner, inputs_and_targets(nodes, options), options, nodes.rng, "DAGAF")
        rounds = Rounds(trainer, options.checkpoint)
        augmented_lagrangian(learner, rounds, options.threshold)
    return graph_of(learner, nodes, options, rng)


def inputs_and_targets(nodes: Nodes, options: Options) -> Tensor:
    """Rows × 2 × nodes × slots: each node as a cause, and as an effect. They differ under PNL."""
    inputs = targets = nodes.data
    if options.model == "pnl":
        is_number = nodes.is_used & ~nodes.is_category[:, None]
        inputs = torch.where(is_number, post_nonlinear.shortened_tails(nodes.data), nodes.data)
        targets = torch.where(is_number, post_nonlinear.normal_scores(nodes.data), nodes.data)
    return torch.stack([inputs, targets], 1)


class NodeNetworks(GraphLearner):
    """All the nodes' networks as one matrix product. A node's own column is masked out of it.

    Beside its sigmoid units, each node has a linear unit for each slot. LiNGAM has only those.
    """

    def __init__(self, nodes: Nodes, options: Options) -> None:
        super().__init__(nodes.allowed)
        self.nodes = nodes
        self.options = options
        self.features = nodes.features
        self.node_of_feature = nodes.is_used.nonzero()[:, 0]
        self.sigmoids = 0 if options.model == "lingam" else SIGMOID_UNITS
        rng = nodes.rng
        count, slots = nodes.is_used.shape
        units = self.sigmoids + slots

        self.first = gaussian(self.features, count, units, spread=INITIAL_WEIGHT_SPREAD, rng=rng)
        self.bias = gaussian(count, self.sigmoids, spread=STRUCTURE_BIAS_SPREAD, rng=rng)
        self.second = xavier(count, self.sigmoids, slots, rng=rng)
        self.last_bias = zeros(count, slots, device=rng.device)
        self.log_scale = zeros(count, device=rng.device)
        self.noise_mix = nn.Parameter(torch.ones(count, options.noise_size, device=rng.device))
        self.log_slopes = zeros(count, post_nonlinear.LINE_PIECES, device=rng.device)

        # The steepest slope that each unit can give its input. A plain sigmoid's is 1/4.
        self.unit_slopes = torch.ones(units, device=rng.device)
        self.unit_slopes[: self.sigmoids] = SIGMOID_STEEPNESS * SIGMOID_HEIGHT / 4

    def strengths(self) -> Tensor:
        return self._squared_strengths().sqrt()

    def acyclicity(self) -> Tensor:
        return exponential_acyclicity(self._squared_strengths())

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """The reconstruction, KL and MMD terms of equation 5.8, with an L1 penalty on A."""
        options = self.options
        inputs, targets = batch.unbind(1)
        outputs = self._predict(inputs)
        numbers, log_jacobian = self._inverse_map(targets[..., 0])

        errors = self._number_errors(numbers - outputs[..., 0]) - log_jacobian
        if self.nodes.has_categories:
            category_errors = cross_entropy(self.nodes.level_logits(outputs), targets)
            errors = torch.where(self.nodes.is_category, category_errors, errors)
        reconstruction_weight = 0.0 if options.reconstruction == "none" else 1.0
        l1_norm = torch.sqrt(self._squared_strengths() + L1_SMOOTHING).sum()
        loss = reconstruction_weight * errors.mean(0).sum() + options.sparsity * l1_norm

        # KL and MMD use the rows made for the critic. Without a critic, every step makes its own.
        makes_own_rows = options.adversarial == 0 and (options.kl > 0 or options.mmd > 0)
        if not (generate or makes_own_rows):
            return loss, None
        rows = self._real_and_fake(targets, numbers.detach(), outputs)
        loss = loss + options.mmd * mmd(rows.real, rows.fake)
        if options.model != "lingam":
            loss = loss + options.kl * kl_of_means(rows.real, rows.fake)
        return loss, rows if generate else None

    def _masked_first(self) -> Tensor:
        """L₀, as features × nodes × units, with 0 wherever an edge is forbidden."""
        return self.first * self.allowed[self.node_of_feature, :, None]

    def _squared_strengths(self) -> Tensor:
        """A∘A (section 5.1.4): the sum of the squared weights from a cause to an effect's units.

        Each weight is scaled by its unit's slope, so that sigmoid and linear units compare.
        """
        by_feature = self._masked_first().square() @ self.unit_slopes.square()
        return torch.zeros_like(self.allowed).index_add(0, self.node_of_feature, by_feature)

    def _predict(self, inputs: Tensor) -> Tensor:
        """f, as rows × nodes × slots: a category's logits, or a number's mean in the first slot."""
        first = self._masked_first()
        features = self.nodes.flattened(inputs)
        flat_layer = features @ first.flatten(1)
        layer = flat_layer.unflatten(1, first.shape[1:])  # Rows × nodes × units.

        activation = SIGMOID_STEEPNESS * layer[..., : self.sigmoids] + self.bias
        sigmoids = torch.sigmoid(activation) - torch.sigmoid(self.bias)
        # With a fixed norm, the second layer cannot grow to hide an edge that the first shrinks.
        second = SIGMOID_HEIGHT * nn.functional.normalize(self.second, dim=1)
        curved = (sigmoids[..., None] * second).sum(2)
        linear = layer[..., self.sigmoids :]
        return curved + linear + self.last_bias

    def _inverse_map(self, numbers: Tensor) -> tuple[Tensor, Tensor | float]:
        """g⁻¹ and the log of its slope. Outside PNL, g is the identity."""
        if self.options.model == "pnl":
            return post_nonlinear.inverse_map(numbers, self.log_slopes)
        return numbers, 0.0

    def _number_errors(self, residuals: Tensor) -> Tensor:
        """Half the squared error, or the negative log-likelihood less a constant."""
        if not self.options.learns_variances:
            return residuals.square() / 2
        scaled = residuals / self._noise_scale()
        # LiNGAM's noise is not Gaussian, so its likelihood is Laplace's.
        misfit = scaled.abs() if self.options.model == "lingam" else scaled.square() / 2
        return misfit + self._noise_scale().log()

    def _noise_scale(self) -> Tensor:
        return self.log_scale.exp() + MIN_NOISE_SCALE

    def _real_and_fake(self, targets: Tensor, numbers: Tensor, outputs: Tensor) -> CriticRows:
        """X̃ of equation 5.2 is each node's prediction from the real others, plus noise."""
        nodes = self.nodes
        means = outputs[..., 0]
        residual_spread = (numbers - means.detach()).std(0)
        fake_numbers = means + self._standard_noise(len(means)) * residual_spread

        spread = numbers.std(0) + MIN_SPREAD
        real = self._in_first_slot(numbers / spread)
        fake = self._in_first_slot(fake_numbers / spread)
        if nodes.has_categories:
            levels = one_hot_draw(nodes.level_logits(outputs), nodes.rng)
            real = nodes.by_kind(categories=targets, numbers=real)
            fake = nodes.by_kind(categories=levels, numbers=fake)
        return CriticRows(nodes.flattened(real), nodes.flattened(fake))

    def _standard_noise(self, rows: int) -> Tensor:
        """Rows × nodes: a learned mix of `noise_size` normal draws, with variance 1."""
        draws = normal((rows, *self.noise_mix.shape), self.nodes.rng)
        return (draws * nn.functional.normalize(self.noise_mix)).sum(-1)

    def _in_first_slot(self, numbers: Tensor) -> Tensor:
        """From rows × nodes to rows × nodes × slots."""
        slots = self.nodes.is_used.shape[1]
        return nn.functional.pad(numbers[..., None], (0, slots - 1))
