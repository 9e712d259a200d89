"""The generator of one node, G_j in section 5.1.3 of the thesis."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from torch import Generator, Tensor, nn

from causynth.adversarial.curves import broken_line
from causynth.adversarial.layers import gaussian, normal, one_hot_draw, xavier, zeros
from causynth.data.encoding import Encoder
from causynth.records import Array, Name
from causynth.synthesis.engines.base import FitRequest, Variable
from causynth.synthesis.engines.shapes import NORMAL_SCORES, noise_shape

SIGMOID_UNITS = 10
"""As in step 1. More fit finer curves, at more time for a step."""
LINEAR_UNITS = 2
"""Enough for a number's mean and its log scale each to follow a straight line."""
GENERATOR_BIAS_SPREAD = 0.5
"""At the start. With no biases, all the sigmoid units would bend at the same place."""
LOG_SCALE_LIMITS = (-7.0, 2.0)
"""The noise is 0.001 to 7 times the column's spread, so the likelihood and draws stay finite."""
PSEUDO_COUNT = 1e-6
"""Keeps the logit of a level without rows finite."""


class ColumnPart(NamedTuple):
    """Names a variable: a column's state, which is a category, or its number."""

    column: Name
    is_state: bool

    @classmethod
    def of(cls, variable: Variable) -> Self:
        return cls(variable.column, is_state=variable.levels > 0)


Features = dict[ColumnPart, Tensor]
"""Encoded variables, each rows × its encoder's width."""


class NodeGenerator(nn.Module):
    """A network of the parents. It gives a category's logits, or a number's mean and log scale.

    A number is learned as its normal scores. That is the post-non-linear model, whose g is then the
    number's quantile function.
    """

    shape: Tensor
    """The quantiles of a number's noise, at the normal scores `NORMAL_SCORES`."""

    def __init__(
        self,
        request: FitRequest,
        encoders: dict[ColumnPart, Encoder],
        rng: Generator,
    ) -> None:
        super().__init__()
        device = rng.device
        self.part = ColumnPart.of(request.target)
        self.parents = [ColumnPart.of(parent) for parent in request.parents]
        self.encoder = encoders[self.part]
        self.parent_encoders = [encoders[parent] for parent in self.parents]

        # Over all the table's rows: the codes or normal scores, and whether each is learned from.
        if self.part.is_state:
            self.target = float_tensor(request.target.values, device).long()
        else:
            scores = np.zeros(len(request.target.values))
            scores[request.rows] = ndtri((rankdata(request.y) - 0.5) / len(request.y))
            self.target = float_tensor(scores, device)
            quantiles = np.quantile(request.y, ndtr(NORMAL_SCORES))
            self.quantiles = float_tensor(self.encoder.standard_scores(quantiles), device)
        is_learned = np.isin(np.arange(len(self.target)), request.rows)
        self.is_learned = torch.tensor(is_learned, device=device)

        inputs = sum(encoder.width for encoder in self.parent_encoders)
        units = SIGMOID_UNITS + LINEAR_UNITS
        initial_outputs = _outputs_without_parents(request)
        self.first = xavier(inputs, units, rng=rng)
        self.bias = gaussian(units, spread=GENERATOR_BIAS_SPREAD, rng=rng)
        self.second = zeros(units, len(initial_outputs), device=device)
        self.last_bias = nn.Parameter(float_tensor(initial_outputs, device))
        self.register_buffer("shape", float_tensor(NORMAL_SCORES, device))
        self.stretch = zeros(1, device=device)  # The log of a factor on the noise.

    def forward(self, features: Features) -> Tensor:
        if not self.parents:
            rows = len(features[self.part])
            return self.last_bias.expand(rows, -1)
        inputs = torch.cat([features[parent] for parent in self.parents], 1)
        layer = torch.addmm(self.bias, inputs, self.first)
        sigmoids = torch.sigmoid(layer[:, :SIGMOID_UNITS]) - 0.5
        linear_units = layer[:, SIGMOID_UNITS:]
        units = torch.cat([sigmoids, linear_units], 1)
        return torch.addmm(self.last_bias, units, self.second)

    def noise_quantiles(self) -> Tensor:
        return self.shape * self.stretch.exp()

    def draw(self, features: Features, rng: Generator) -> Tensor:
        """Rows × levels, one-hot, or rows × 1 of a number's standard scores."""
        outputs = self(features)
        if self.part.is_state:
            return one_hot_draw(outputs, rng)
        mean, log_scale = _mean_and_log_scale(outputs)
        scores = normal((len(outputs),), rng)
        noise = self.noise_quantiles()[_nearest_score(scores)]
        drawn = mean + log_scale.exp() * noise
        values, _ = broken_line(self.quantiles, drawn[:, None], outer_knot=NORMAL_SCORES[-1])
        return values

    def likelihood_loss(self, real: Features, rows: Tensor) -> Tensor:
        """The mean negative log-likelihood of these rows given their `real` parents, with a ridge.

        The ridge is that of a fixed Gaussian prior, so it fades as the table grows.
        """
        outputs = self(real)
        target = self.target[rows]
        if self.part.is_state:
            errors = nn.functional.cross_entropy(outputs, target, reduction="none")
        else:
            mean, log_scale = _mean_and_log_scale(outputs)
            scaled = (target - mean) / log_scale.exp()
            errors = scaled.square() / 2 + log_scale
        loss = torch.where(self.is_learned[rows], errors, 0.0).mean()
        if not self.parents:
            return loss
        squared_weights = self.first.square().sum() + self.second.square().sum()
        return loss + squared_weights / len(self.target)

    @torch.no_grad()
    def transfer(self, real: Features) -> None:
        """End step 1: freeze the first layer, and fit the intercept and noise to all the rows."""
        self.first.requires_grad_(False)
        self.bias.requires_grad_(False)
        if not self.parents:
            self.second.requires_grad_(False)
        outputs = self(real)[self.is_learned]
        if self.part.is_state:
            self._match_shares(outputs)
        else:
            self._match_residuals(outputs)

    def _match_shares(self, logits: Tensor) -> None:
        """Move the mean chances to the real shares. Batches leave those of rare levels noisy."""
        observed = self.target.bincount(minlength=logits.shape[1]) + PSEUDO_COUNT
        expected = logits.softmax(1).sum(0) + PSEUDO_COUNT
        self.last_bias.add_(torch.log(observed / expected))

    def _match_residuals(self, outputs: Tensor) -> None:
        """Move the residuals' mean into the intercept, and give the noise their shape and size."""
        mean, log_scale = _mean_and_log_scale(outputs)
        residuals = self.target[self.is_learned] - mean
        self.last_bias[0] += residuals.mean()

        centred = residuals - residuals.mean()
        scaled = (centred / log_scale.exp()).cpu().numpy()
        quantiles = noise_shape(scaled.astype(float)) * scaled.std()
        self.shape.copy_(float_tensor(quantiles, self.shape.device))


def float_tensor(values: Array, device: torch.device) -> Tensor:
    return torch.as_tensor(values.copy(), dtype=torch.float32, device=device)


def _outputs_without_parents(request: FitRequest) -> Array:
    """A category's log counts, or a normal score's mean and log scale."""
    levels = request.target.levels
    if not levels:
        return np.zeros(2)
    counts = np.bincount(request.y.astype(int), minlength=levels)
    return np.log(counts + PSEUDO_COUNT)


def _mean_and_log_scale(outputs: Tensor) -> tuple[Tensor, Tensor]:
    return outputs[:, 0], outputs[:, 1].clamp(*LOG_SCALE_LIMITS)


def _nearest_score(scores: Tensor) -> Tensor:
    """The index of the nearest of `NORMAL_SCORES`, which are evenly spaced."""
    spacing = NORMAL_SCORES[1] - NORMAL_SCORES[0]
    position = (scores - NORMAL_SCORES[0]) / spacing
    return position.round().clamp(0, len(NORMAL_SCORES) - 1).long()
