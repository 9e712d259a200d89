"""The packed Wasserstein critic with gradient penalty (equations 3.4 and 3.9 of the thesis)."""

import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import uniform, xavier, zeros

ROWS_PER_PACK = 10
"""Rows that are judged together (PacGAN), so that a generator which has lost variety is seen.

Larger packs leave fewer of them in a batch.
"""
CRITIC_UNITS = 256
"""In each of the two hidden layers. More could see finer differences, at more time for a step."""
GRADIENT_PENALTY_WEIGHT = 10.0
"""λ of equation 3.9, at WGAN-GP's usual value. The penalty keeps the critic's slope near 1.

Without it, the critic could widen the gap between real and fake rows by scaling its scores.
"""


class Critic(nn.Module):
    """D: a score for each pack of rows, which it learns to make higher for real ones."""

    def __init__(self, features: int, dropout: float, rng: Generator) -> None:
        super().__init__()
        self.dropout = dropout
        self.rng = rng
        layer_inputs = [features * ROWS_PER_PACK, CRITIC_UNITS]
        self.weights = nn.ParameterList(
            xavier(inputs, CRITIC_UNITS, rng=rng) for inputs in layer_inputs
        )
        self.biases = nn.ParameterList(zeros(CRITIC_UNITS, device=rng.device) for _ in layer_inputs)
        self.last = xavier(CRITIC_UNITS, 1, rng=rng)

    def forward(self, packs: Tensor) -> Tensor:
        units = packs
        for weight, bias in zip(self.weights, self.biases, strict=True):
            linear = torch.addmm(bias, units, weight)
            units = self._drop_out(nn.functional.leaky_relu(linear))
        return units @ self.last

    def discriminator_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """Equation 3.9: E D(fake) − E D(real) + λ × the gradient penalty."""
        real_packs = _packed(real.detach())
        fake_packs = _packed(fake.detach())
        penalty = self._gradient_penalty(real_packs, fake_packs)
        return GRADIENT_PENALTY_WEIGHT * penalty - self._gap(real_packs, fake_packs)

    def generator_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """E D(real) − E D(fake). Both keep their history, so this loss moves the graph too."""
        return self._gap(_packed(real), _packed(fake))

    def _gap(self, real_packs: Tensor, fake_packs: Tensor) -> Tensor:
        scores = self(torch.cat([real_packs, fake_packs]))
        real_scores, fake_scores = scores.chunk(2)
        return real_scores.mean() - fake_scores.mean()

    def _gradient_penalty(self, real_packs: Tensor, fake_packs: Tensor) -> Tensor:
        """E (‖∇D‖ − 1)², at a random point on the line from each real pack to a fake one."""
        shares = uniform((len(real_packs), 1), self.rng)
        between = torch.lerp(real_packs, fake_packs, shares).requires_grad_()
        # Each score depends on its own pack alone, so the gradient of the sum holds every pack's.
        total_score = self(between).sum()
        (gradient,) = torch.autograd.grad(total_score, between, create_graph=True)
        slopes = gradient.norm(dim=1)
        return (slopes - 1).square().mean()

    def _drop_out(self, units: Tensor) -> Tensor:
        """torch's own dropout would draw from the global generator."""
        is_kept = uniform(units.shape, self.rng) >= self.dropout
        return units * is_kept / (1 - self.dropout)


def _packed(rows: Tensor) -> Tensor:
    """Each pack's rows side by side. Rows that do not fill a last pack are left out."""
    packs = len(rows) // ROWS_PER_PACK
    return rows[: packs * ROWS_PER_PACK].reshape(packs, -1)
