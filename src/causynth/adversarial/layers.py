"""Parameters and noise that come from an explicit generator, never from torch's global one."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Generator, Tensor, nn

UNIFORM_LIMITS = (1e-9, 1 - 1e-6)
"""Gumbel noise is infinite where its uniform draw is 0 or 1, so the draw is kept inside these."""
RUNNING_STEP = 0.1
"""The weight of each batch in a running mean, which thus spans about ten of them."""


def xavier(*shape: int, rng: Generator) -> nn.Parameter:
    """Normal weights of variance 2 / (inputs + outputs), which are the last two dimensions."""
    inputs, outputs = shape[-2:]
    spread = (2 / (inputs + outputs)) ** 0.5
    return nn.Parameter(spread * normal(shape, rng))


def gaussian(*shape: int, spread: float, rng: Generator) -> nn.Parameter:
    return nn.Parameter(spread * normal(shape, rng))


def zeros(*shape: int, device: torch.device) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape, device=device))


def normal(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)


def uniform(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device)


def one_hot_draw(logits: Tensor, rng: Generator) -> Tensor:
    """A draw that is exactly one-hot, with the gradient of its Gumbel-softmax relaxation."""
    uniforms = uniform(logits.shape, rng).clamp(*UNIFORM_LIMITS)
    exponentials = -torch.log(uniforms)
    gumbel_noise = -torch.log(exponentials)
    relaxed = (logits + gumbel_noise).softmax(-1)

    level = relaxed.argmax(-1, keepdim=True)
    one_hot = torch.zeros_like(relaxed).scatter(-1, level, 1.0)
    # The last two terms cancel in value, but only the first of them has a gradient.
    return one_hot + relaxed - relaxed.detach()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and results must not depend on the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
