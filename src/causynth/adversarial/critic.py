"""The packed Wasserstein critic with gradient penalty (equations 3.4 and 3.9 of the thesis)."""

import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.layers import uniform, xavier, zeros

PACK = 10
HIDDEN = 256
PENALTY = 10.0


class Critic(nn.Module):
    """Judges ten rows at a time, so that a generator which has lost variety is seen."""

    def __init__(self, features: int, dropout: float, rng: Generator) -> None:
        super().__init__()
        self.dropout, self.rng = dropout, rng
        sizes = [(features * PACK, HIDDEN), (HIDDEN, HIDDEN)]
        self.weights = nn.ParameterList(xavier(*size, rng=rng) for size in sizes)
        self.biases = nn.ParameterList(zeros(HIDDEN, rng=rng) for _ in sizes)
        self.last = xavier(HIDDEN, 1, rng=rng)

    def forward(self, packs: Tensor) -> Tensor:
        for weight, bias in zip(self.weights, self.biases, strict=True):
            packs = nn.functional.leaky_relu(torch.addmm(bias, packs, weight))
            packs = packs * (uniform(packs.shape, self.rng) >= self.dropout) / (1 - self.dropout)
        return packs @ self.last

    def own_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        real, fake = _packed(real), _packed(fake.detach())
        between = torch.lerp(real, fake, uniform((len(real), 1), self.rng)).requires_grad_()
        (slope,) = torch.autograd.grad(self(between).sum(), between, create_graph=True)
        on_fake, on_real = self(torch.cat([fake, real])).chunk(2)
        return on_fake.mean() - on_real.mean() + PENALTY * (slope.norm(dim=1) - 1).square().mean()

    def generator_loss(self, fake: Tensor) -> Tensor:
        """`fake` keeps its history, so this loss moves the generator and its graph."""
        return -self(_packed(fake)).mean()


def _packed(rows: Tensor) -> Tensor:
    return rows[: len(rows) // PACK * PACK].reshape(-1, PACK * rows.shape[1])
