"""DAG-WGAN (chapter 3 of the thesis).

A structural autoencoder and a critic, trained under the augmented Lagrangian.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import (
    gaussian,
    normal,
    one_hot_draw,
    one_torch_thread,
    xavier,
    zeros,
)
from causynth.adversarial.learners import CriticRows, GraphLearner
from causynth.adversarial.losses import cross_entropy, mmd, polynomial_acyclicity
from causynth.adversarial.rounds import Rounds, augmented_lagrangian
from causynth.adversarial.training import Trainer
from causynth.data.dataset import Dataset
from causynth.discovery.neural import GraphOptions, Nodes, graph_of
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Name

AUTOENCODER_UNITS = 64
"""Of the encoder, and of the decoder. More bend a column more finely, at more time for a step."""
AUTOENCODER_BIAS_SPREAD = 0.3
"""At the start. With no biases, all the hidden units would bend at 0."""
POSTERIOR_SPREAD = 0.2
"""The standard deviation of the posterior, and of the decoder's output, in the data's units.

A wider one blurs the dependence between columns. A narrower one lets reconstruction outweigh the
other terms.
"""
MAX_FAKE_DEVIATIONS = 10
"""Fake cells are clipped to this many standard deviations, since (I − Aᵀ)⁻¹ can be huge."""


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
        trainer = Trainer(learner, nodes.data, options, nodes.rng, "DAG-WGAN")
        rounds = Rounds(trainer, options.checkpoint)
        augmented_lagrangian(learner, rounds, options.threshold)
    return graph_of(learner, nodes, options, rng)


class SharedNetwork(nn.Module):
    """One small network for all nodes, beside a skip connection. It starts as the identity."""

    def __init__(self, width: int, rng: Generator) -> None:
        super().__init__()
        self.first = xavier(width, AUTOENCODER_UNITS, rng=rng)
        self.bias = gaussian(AUTOENCODER_UNITS, spread=AUTOENCODER_BIAS_SPREAD, rng=rng)
        self.second = zeros(AUTOENCODER_UNITS, width, device=rng.device)

    def forward(self, x: Tensor) -> Tensor:
        units = torch.relu(x @ self.first + self.bias)
        return x + units @ self.second / AUTOENCODER_UNITS**0.5


class Autoencoder(GraphLearner):
    """Equation 3.3: Z = (I − Aᵀ) encode(X), and X = decode((I − Aᵀ)⁻¹ Z).

    encode(X) is called the codes, and Z the noise. Both are rows × nodes × `width`.
    The noise's prior is Gaussian, with mean `shift` and standard deviation exp(`log_scale`).
    """

    def __init__(
        self, nodes: Nodes, options: GraphOptions, mmd_weight: float = 0.0, learn_maps: bool = True
    ) -> None:
        """Unless `learn_maps`, the encoder and the decoder stay the identity."""
        super().__init__(nodes.allowed)
        self.nodes = nodes
        self.options = options
        self.mmd_weight = mmd_weight
        self.features = nodes.features
        rng = nodes.rng
        count, slots = nodes.is_used.shape

        # A code is as wide as the widest node of numbers. A category's code fills that width.
        number_widths = nodes.is_used[~nodes.is_category].sum(1).tolist()
        self.width = max(number_widths, default=1)
        is_code = nodes.is_category[:, None] | nodes.is_used[:, : self.width]
        self.code_mask = is_code.float()

        self.edges = zeros(count, count, device=rng.device)
        self.shift = zeros(count, self.width, device=rng.device)
        self.log_scale = zeros(count, 1, device=rng.device)
        self.encoder = SharedNetwork(self.width, rng).requires_grad_(learn_maps)
        self.decoder = SharedNetwork(self.width, rng).requires_grad_(learn_maps)
        # Each level of a category is a point among the codes, and is read back by its distance.
        self.levels = nn.Parameter(normal((count, slots, self.width), rng))

    def adjacency(self) -> Tensor:
        return self.edges * self.allowed

    def strengths(self) -> Tensor:
        return self.adjacency().abs()

    def acyclicity(self) -> Tensor:
        return polynomial_acyclicity(self.adjacency().square())

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """Equation 3.7, with an L1 penalty on A and the log-determinant of I − Aᵀ."""
        adjacency = self.adjacency()
        identity = torch.eye(len(adjacency), device=batch.device)
        codes_to_noise = identity - adjacency.T
        log_scale = self._prior_log_scale()

        codes = self._encode(batch)
        posterior_draw = codes + POSTERIOR_SPREAD * normal(codes.shape, self.nodes.rng)
        centred_noise = self._unpadded(_across_nodes(codes_to_noise, codes) - self.shift)

        divergence = self._divergence(centred_noise, log_scale)
        reconstruction = self._reconstruction(batch, posterior_draw)
        l1_penalty = self.options.sparsity * adjacency.abs().sum()
        log_jacobian = self.width * torch.linalg.slogdet(codes_to_noise).logabsdet
        loss = reconstruction + divergence + l1_penalty - log_jacobian
        if self.mmd_weight:
            loss = loss + self.mmd_weight * self._mmd_from_prior(centred_noise, log_scale)
        if not generate:
            return loss, None

        fake = self._generate(len(batch), codes_to_noise, log_scale)
        return loss, self._for_critic(batch, fake)

    def _prior_log_scale(self) -> Tensor:
        """On raw columns all nodes share one scale, as in the thesis."""
        if self.options.standardize:
            return self.log_scale
        return self.log_scale.mean().expand_as(self.log_scale)

    def _divergence(self, centred_noise: Tensor, log_scale: Tensor) -> Tensor:
        """Equation 3.6: the posterior's KL divergence from the prior, less a constant.

        The posterior's spread is counted as if A were 0, so that it does not shrink the edges.
        """
        mean_square = centred_noise.square().mean(0) + POSTERIOR_SPREAD**2
        precision = torch.exp(-2 * log_scale)
        return self._unpadded(mean_square / 2 * precision + log_scale).sum()

    def _reconstruction(self, rows: Tensor, codes: Tensor) -> Tensor:
        """The negative log-likelihood of numbers (equation 3.5) and of categories (3.8)."""
        decoded = self.decoder(self._unpadded(codes))
        residuals = decoded - rows[..., : self.width]
        squares = self._unpadded(residuals.square()).sum(-1)
        errors = squares / (2 * POSTERIOR_SPREAD**2)
        if self.nodes.has_categories:
            category_errors = cross_entropy(self._logits(codes), rows)
            errors = torch.where(self.nodes.is_category, category_errors, errors)
        return errors.mean(0).sum()

    def _mmd_from_prior(self, centred_noise: Tensor, log_scale: Tensor) -> Tensor:
        """DAG-WGAN+'s mutual information term (equation 4.1)."""
        prior_draw = self._unpadded(normal(centred_noise.shape, self.nodes.rng))
        standard_noise = centred_noise / log_scale.exp()
        return mmd(standard_noise.flatten(1), prior_draw.flatten(1))

    def _generate(self, rows: int, codes_to_noise: Tensor, log_scale: Tensor) -> Tensor:
        """Rows decoded from the prior. A reconstruction would not depend on A at all."""
        standard_noise = normal((rows, *self.shift.shape), self.nodes.rng)
        noise = self._unpadded(standard_noise * log_scale.exp() + self.shift)
        codes = _across_nodes(torch.linalg.inv(codes_to_noise), noise)
        return self._decode(codes)

    def _for_critic(self, real: Tensor, fake: Tensor) -> CriticRows:
        """Both in the real columns' standard deviations."""
        real = self.nodes.flattened(real / self.nodes.spread)
        fake = self.nodes.flattened(fake / self.nodes.spread)
        return CriticRows(real, fake.clamp(-MAX_FAKE_DEVIATIONS, MAX_FAKE_DEVIATIONS))

    def _encode(self, rows: Tensor) -> Tensor:
        codes = self.encoder(rows[..., : self.width])
        if self.nodes.has_categories:
            level_points = torch.einsum("nds,dsk->ndk", rows, self.levels)
            codes = self.nodes.by_kind(categories=level_points, numbers=codes)
        return self._unpadded(codes)

    def _decode(self, codes: Tensor) -> Tensor:
        slots = self.nodes.is_used.shape[1]
        rows = nn.functional.pad(self.decoder(codes), (0, slots - self.width))
        if self.nodes.has_categories:
            levels = one_hot_draw(self._logits(codes), self.nodes.rng)
            rows = self.nodes.by_kind(categories=levels, numbers=rows)
        return rows

    def _logits(self, codes: Tensor) -> Tensor:
        """Rows × nodes × slots: the Gaussian log density of the code around each level's point."""
        squared_distances = (codes[:, :, None] - self.levels).square().sum(-1)
        return self.nodes.level_logits(-squared_distances / (2 * POSTERIOR_SPREAD**2))

    def _unpadded(self, codes: Tensor) -> Tensor:
        """With 0 wherever a node's code is narrower than `width`."""
        return codes * self.code_mask


def _across_nodes(matrix: Tensor, rows: Tensor) -> Tensor:
    """`matrix` times each row, which is nodes × width."""
    return torch.einsum("ij,njk->nik", matrix, rows)
