"""Each node's noise: what the real rows leave of it, and what the generator draws."""

import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import RUNNING_STEP, UNIFORM_LIMITS, normal, uniform

MIN_NOISE_VARIANCE = 1e-4
"""Of a column's. Without it, one that others determine would have a likelihood without bound."""
SHAPE_PACE = 0.1
"""Adam moves all weights alike, and small weights already change a shape much."""


class NoiseVariances(nn.Module):
    """The variances of greatest likelihood: one for each node, or one for all in raw units."""

    running: Tensor
    """Of each node, over the last batches."""

    def __init__(self, is_number: Tensor, raw_variances: Tensor | None) -> None:
        """With `raw_variances`, numbers share one noise variance. That is least squares."""
        super().__init__()
        self.is_number = is_number
        self.raw_variances = raw_variances
        self.register_buffer("running", torch.ones(len(is_number), device=is_number.device))

    def forward(self, mean_squares: Tensor) -> Tensor:
        """From the mean squares of one batch's standardised residuals."""
        variances = mean_squares + MIN_NOISE_VARIANCE
        if self.raw_variances is not None and self.is_number.any():
            shared = (mean_squares * self.raw_variances)[self.is_number].mean()
            in_own_units = shared / self.raw_variances + MIN_NOISE_VARIANCE**2
            variances = torch.where(self.is_number, in_own_units, variances)
        self.running = torch.lerp(self.running, variances.detach(), RUNNING_STEP)
        return variances


class NoiseGenerator(nn.Module):
    """Standardised noise for each node from `size` normal draws, with learned skew and tails."""

    def __init__(self, nodes: int, size: int, rng: Generator) -> None:
        super().__init__()
        self.rng = rng
        self.skews = nn.Parameter(torch.zeros(nodes, size, device=rng.device))
        self.tails = nn.Parameter(torch.zeros(nodes, size, device=rng.device))

    def forward(self, rows: int) -> Tensor:
        draws = normal((rows, *self.skews.shape), self.rng)
        bends = draws.abs() * (self.skews + self.tails * draws)
        return standardised((draws + SHAPE_PACE * bends).sum(-1))


def standardised(noise: Tensor) -> Tensor:
    """Each column with mean 0 and variance 1."""
    centred = noise - noise.mean(0)
    return centred / (centred.square().mean(0) + MIN_NOISE_VARIANCE**2).sqrt()


def category_noise(logits: Tensor, one_hot: Tensor, rng: Generator) -> Tensor:
    """A normal score that would have drawn each cell's level. The last dimension holds the levels.

    If the chances are right, it is standard normal whatever the causes (Dunn and Smyth 1996).
    """
    chances = logits.softmax(-1)
    own = (chances * one_hot).sum(-1)
    up_to_own = (chances.cumsum(-1) * one_hot).sum(-1)
    shares = up_to_own - own * uniform(own.shape, rng)
    return torch.special.ndtri(shares.clamp(*UNIFORM_LIMITS))
