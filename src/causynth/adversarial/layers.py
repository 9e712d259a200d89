"""Parameters and noise that come from an explicit generator, never from torch's global one."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Generator, Tensor, nn


def xavier(*shape: int, rng: Generator, gain: float = 1.0) -> nn.Parameter:
    """Xavier-normal, with the last two dimensions as inputs and outputs."""
    return nn.Parameter(normal(shape, rng) * gain * (2 / (shape[-2] + shape[-1])) ** 0.5)


def zeros(*shape: int, rng: Generator) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape, device=rng.device))


def normal(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)


def uniform(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device)


def one_hot_draw(logits: Tensor, rng: Generator) -> Tensor:
    """A draw that is exactly one-hot, with the gradient of its Gumbel-softmax relaxation."""
    soft = (logits - (-uniform(logits.shape, rng).clamp(1e-9, 1 - 1e-6).log()).log()).softmax(-1)
    return (
        torch.zeros_like(soft).scatter(-1, soft.argmax(-1, keepdim=True), 1.0)
        + soft
        - soft.detach()
    )


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and results must not depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
