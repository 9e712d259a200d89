"""DAGAF's first step (chapter 5 of the thesis): a network for each node, whose first layer is the graph."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from causynth.adversarial.layers import normal, one_hot_draw, one_torch_thread, xavier, zeros
from causynth.adversarial.losses import exponential_cycles, kl_of_means, mmd
from causynth.adversarial.training import GraphLearner, Rounds, Trainer, augmented_lagrangian
from causynth.data.dataset import Dataset
from causynth.discovery.neural import GraphOptions, Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph

HIDDEN = 10
STEEPNESS, HEIGHT = 4.0, 3.0
"""With these, a sigmoid unit bends within the range of a standardised column while its weights are still small."""
BENDS = 8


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


def find(
    dataset: Dataset, design: CausalDesign, options: Options, rng: np.random.Generator
) -> CausalGraph:
    nodes = Nodes.of(dataset, design, options, {}, rng)
    with one_torch_thread():
        learner = NodeNetworks(nodes, options)
        rounds = Rounds(
            Trainer(learner, learner.data, options, nodes.rng, "DAGAF"), options.checkpoint
        )
        augmented_lagrangian(learner, rounds, options.threshold)
    return graph_of(learner, nodes, options, rng)


class NodeNetworks(GraphLearner):
    """All the nodes' networks as one matrix product. A node's own column is masked out of its input.

    Beside its sigmoid units, each node has a linear unit for each of its slots.
    """

    def __init__(self, nodes: Nodes, options: Options) -> None:
        super().__init__(nodes.allowed)
        self.nodes, self.options, rng = nodes, options, nodes.rng
        self.count, self.slots = nodes.slots.shape
        self.features = int(nodes.slots.sum())
        self.hidden = 0 if options.model == "lingam" else HIDDEN
        self.owner = nodes.slots.nonzero()[:, 0]
        self.first = nn.Parameter(
            0.02 * normal((self.features, self.count, self.hidden + self.slots), rng)
        )
        # The steepest slope that a unit gives its weight, so that strengths compare across units.
        self.reach = torch.tensor(
            [STEEPNESS * HEIGHT / 4] * self.hidden + [1.0] * self.slots, device=rng.device
        )
        self.bias = nn.Parameter(2 * normal((self.count, self.hidden), rng))
        self.second = xavier(self.count, self.hidden, self.slots, rng=rng)
        self.last_bias, self.log_scale = (
            zeros(self.count, self.slots, rng=rng),
            zeros(self.count, rng=rng),
        )
        self.noise_mix = nn.Parameter(torch.ones(self.count, options.noise_size, device=rng.device))
        self.log_slopes = zeros(self.count, BENDS, rng=rng)
        self.is_likelihood = options.reconstruction == "nll" or (
            options.reconstruction != "mse" and (options.standardize or options.model == "pnl")
        )
        self.data = self._inputs_and_targets()

    def strengths(self) -> Tensor:
        return self._squared().sqrt()

    def cycles(self) -> Tensor:
        return exponential_cycles(self._squared())

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        options, nodes, is_category = self.options, self.nodes, self.nodes.categorical
        first = self._first()
        layer = (batch[:, 0].flatten(1)[:, nodes.slots.flatten() > 0] @ first.flatten(1)).view(
            len(batch), self.count, -1
        )
        units = torch.sigmoid(STEEPNESS * layer[..., : self.hidden] + self.bias) - torch.sigmoid(
            self.bias
        )
        # With a fixed norm, the second layer cannot grow to hide an edge that the first one shrinks.
        second = HEIGHT * nn.functional.normalize(self.second, dim=1)
        out = (units[..., None] * second).sum(2) + layer[..., self.hidden :] + self.last_bias
        target, log_slope = self._inverse_map(batch[:, 1, :, 0])
        rest, logits = target - out[..., 0], out - 1e6 * (1 - nodes.slots)
        errors = self._errors(rest) - log_slope
        if is_category.any():
            errors = torch.where(
                is_category, -(logits.log_softmax(-1) * batch[:, 1]).sum(-1), errors
            )
        loss = errors.mean(0).sum() * (options.reconstruction != "none")
        loss = loss + options.sparsity * (self._squared() + 1e-8).sqrt().sum()
        if not (generate or (not options.adversarial and (options.kl or options.mmd))):
            return loss, None
        # Equation 5.2's rows: each node's prediction from the real others, plus noise.
        noise = (
            normal((*rest.shape, options.noise_size), nodes.rng)
            * nn.functional.normalize(self.noise_mix)
        ).sum(-1)
        spread = target.detach().std(0) + 1e-6
        real, fake = (
            nn.functional.pad((x / spread)[..., None], (0, self.slots - 1))
            for x in (target.detach(), out[..., 0] + noise * rest.detach().std(0))
        )
        if is_category.any():
            real, fake = (
                torch.where(is_category[:, None], *x)
                for x in ((batch[:, 1], real), (one_hot_draw(logits, nodes.rng), fake))
            )
        real, fake = (x.flatten(1)[:, nodes.slots.flatten() > 0] for x in (real, fake))
        loss = (
            loss
            + options.mmd * mmd(real, fake)
            + options.kl * (options.model != "lingam") * kl_of_means(real, fake)
        )
        return loss, (real, fake) if generate else None

    def _first(self) -> Tensor:
        return self.first * self.allowed[self.owner, :, None]

    def _squared(self) -> Tensor:
        return torch.zeros_like(self.allowed).index_add(
            0, self.owner, self._first().square() @ self.reach.square()
        )

    def _errors(self, rest: Tensor) -> Tensor:
        if not self.is_likelihood:
            return rest.square() / 2
        scaled = rest / (self.log_scale.exp() + 0.01)
        # LiNGAM's noise is not Gaussian, so its likelihood is Laplace's.
        return (scaled.abs() if self.options.model == "lingam" else scaled.square() / 2) + (
            self.log_scale.exp() + 0.01
        ).log()

    def _inverse_map(self, x: Tensor) -> tuple[Tensor, Tensor | float]:
        """g⁻¹ of the post-non-linear model and its log slope: a rising broken line of each column alone."""
        if self.options.model != "pnl":
            return x, 0.0
        knots = torch.linspace(-2, 2, BENDS - 1, device=x.device)
        slopes = self.log_slopes - self.log_slopes.mean(1, keepdim=True)
        pieces = x[..., None].clamp(
            nn.functional.pad(knots, (1, 0), value=-10), nn.functional.pad(knots, (0, 1), value=10)
        )
        mapped = ((pieces - pieces.mean(0)) * slopes.exp()).sum(-1)
        return mapped, slopes.T.gather(0, torch.bucketize(x.contiguous(), knots))

    def _inputs_and_targets(self) -> Tensor:
        """Rows × 2 × nodes × slots. g⁻¹ starts from normal scores, and then the inputs' long tails are shortened."""
        inputs = targets = self.nodes.data
        if self.options.model == "pnl":
            ranks = inputs.argsort(dim=0, stable=True).argsort(0)
            is_number = ~self.nodes.categorical[:, None] & (self.nodes.slots > 0)
            targets = torch.where(
                is_number, torch.special.ndtri((ranks + 0.5) / len(inputs)), inputs
            )
            typical = (inputs - inputs.median(0).values).abs().mean(0) + 1e-6
            inputs = torch.where(
                is_number, 2 * torch.asinh((inputs - inputs.median(0).values) / typical / 2), inputs
            )
        return torch.stack([inputs, targets], 1)
