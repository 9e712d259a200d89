"""DAG-WGAN (chapter 3 of the thesis).

A structural autoencoder and a critic, trained under a rising price on cycles.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from causynth.adversarial.curves import bumps
from causynth.adversarial.equations import Equations
from causynth.adversarial.layers import gaussian, normal, one_torch_thread, xavier, zeros
from causynth.adversarial.learners import CriticRows, GraphLearner
from causynth.adversarial.losses import cross_entropy, mmd
from causynth.adversarial.noise import MIN_NOISE_VARIANCE, NoiseGenerator, standardised
from causynth.data.dataset import Dataset
from causynth.discovery.neural import GraphOptions, Nodes, graph_of
from causynth.discovery.rounds import CYCLE_PRICES, Rounds
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Name

AUTOENCODER_UNITS = 16
"""Of the encoder, and of the decoder. More bend a column more finely, at more time for a step."""
AUTOENCODER_BIAS_SPREAD = 0.3
"""At the start. With no biases, all the hidden units would bend at 0."""
POSTERIOR_SPREAD = 0.2
"""The standard deviation of the posterior, and of the decoder's output, in a column's own.

A wider one blurs the dependence between columns. A narrower one lets reconstruction outweigh the
other terms.
"""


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
        Rounds(learner, nodes, options, "DAG-WGAN").train_up_to(CYCLE_PRICES)
    return graph_of(learner.strengths(), nodes, options, rng)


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
    """Equation 3.3, Z = (I − Aᵀ) encode(X), with `Equations` in place of the product with Aᵀ.

    encode(X) is called the codes, and Z the noise. Both are rows × nodes × `width`.
    """

    def __init__(
        self, nodes: Nodes, options: GraphOptions, mmd_weight: float = 0.0, learn_maps: bool = True
    ) -> None:
        """Unless `learn_maps`, the encoder and the decoder stay the identity."""
        super().__init__()
        self.nodes = nodes
        self.mmd_weight = mmd_weight
        rng = nodes.rng
        self.rows, count, slots = nodes.data.shape

        # A code is as wide as the widest node of numbers. A category's code fills that width.
        number_widths = nodes.is_used[~nodes.is_category].sum(1).tolist()
        self.width = max(number_widths, default=1)
        self.is_code = nodes.is_category[:, None] | nodes.is_used[:, : self.width]
        self.features = int(self.is_code.sum())

        numbers = nodes.by_kind(categories=0.0, numbers=nodes.data[..., : self.width])
        self.bumps = torch.stack([bumps(columns) for columns in numbers.unbind(-1)], 1)
        self.equations = Equations(nodes.allowed, torch.arange(count, device=rng.device), self.rows)
        self.variances = nodes.noise_variances(is_shared=not options.standardize)
        self.prior = NoiseGenerator(self.features, 1, rng)
        self.encoder = SharedNetwork(self.width, rng).requires_grad_(learn_maps)
        self.decoder = SharedNetwork(self.width, rng).requires_grad_(learn_maps)
        # Each level of a category is a point among the codes, and is read back by its distance.
        self.levels = nn.Parameter(normal((count, slots, self.width), rng))

    def squared_strengths(self) -> Tensor:
        return self.equations.squared_sizes() / self.variances.running

    def losses(self, batch: Tensor, generate: bool) -> tuple[Tensor, CriticRows | None]:
        """Equation 3.7, and DAG-WGAN+'s mutual information term (equation 4.1)."""
        real = self.nodes.data.index_select(0, batch)
        codes = self._encode(real)
        posterior_draw = codes + POSTERIOR_SPREAD * normal(codes.shape, self.nodes.rng)
        noise, divergence = self._noise_and_divergence(codes, batch)
        loss = self._reconstruction(real, posterior_draw) + divergence
        if not generate:
            return loss, None

        rows = CriticRows(real=standardised(noise[:, self.is_code]), fake=self.prior(len(batch)))
        if self.mmd_weight:
            loss = loss + self.mmd_weight * mmd(rows.real, rows.fake)
        return loss, rows

    def _noise_and_divergence(self, codes: Tensor, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Z, and equation 3.6 at the prior's best variances, less a constant.

        The posterior's spread is left out. It would hide the noise of a nearly determined column.
        """
        widths = self.is_code.sum(1)
        centred = codes - codes.mean(0)
        code_variances = centred.square().mean(0).sum(1) / widths + MIN_NOISE_VARIANCE
        standard_codes = centred / code_variances.sqrt()[:, None]

        # A vector's columns follow the same equations, as if they were further rows.
        causes = standard_codes.mT.flatten(0, 1)
        their_bumps = self.bumps.index_select(0, batch).flatten(0, 1)
        means = self.equations(causes, their_bumps)
        noise = self._unpadded(standard_codes - means.unflatten(0, (-1, self.width)).mT)
        mean_squares = noise.square().mean(0).sum(1) / widths
        variances = self.variances(mean_squares) * code_variances
        return noise, (widths * variances.log()).sum() / 2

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

    def _encode(self, rows: Tensor) -> Tensor:
        codes = self.encoder(rows[..., : self.width])
        if self.nodes.has_categories:
            level_points = torch.einsum("nds,dsk->ndk", rows, self.levels)
            codes = self.nodes.by_kind(categories=level_points, numbers=codes)
        return self._unpadded(codes)

    def _logits(self, codes: Tensor) -> Tensor:
        """Rows × nodes × slots: the Gaussian log density of the code around each level's point."""
        squared_distances = (codes[:, :, None] - self.levels).square().sum(-1)
        return self.nodes.level_logits(-squared_distances / (2 * POSTERIOR_SPREAD**2))

    def _unpadded(self, codes: Tensor) -> Tensor:
        """With 0 wherever a node's code is narrower than `width`."""
        return codes * self.is_code
