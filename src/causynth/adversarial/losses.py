"""The thesis's loss terms, other than the critic's."""

import torch
from torch import Tensor

MMD_ROWS = 128
"""MMD is quadratic in rows, and a sample of each batch estimates it well enough."""


def mmd(a: Tensor, b: Tensor) -> Tensor:
    """Maximum mean discrepancy (equation 5.4) under a Gaussian kernel as wide as the rows are long."""
    both = torch.cat([a[:MMD_ROWS], b[:MMD_ROWS]])
    squares = both.square().sum(1)
    kernel = torch.exp((2 * both @ both.T - squares - squares[:, None]) / (2 * both.shape[1]))
    signs = torch.ones(len(both), device=both.device)
    signs[len(both) // 2 :] = -1
    return signs @ kernel @ signs / (len(both) // 2) ** 2


def kl_of_means(real: Tensor, fake: Tensor) -> Tensor:
    """Equation 5.3: the divergence of two unit Gaussians at the columns' means."""
    return (fake.mean(0) - real.mean(0)).square().sum() / 2


def exponential_cycles(squared: Tensor) -> Tensor:
    """tr exp(A∘A) − d, which is 0 exactly for a DAG (Zheng et al. 2018)."""
    return torch.matrix_exp(squared.double()).trace() - len(squared)


def polynomial_cycles(squared: Tensor) -> Tensor:
    """tr (I + A∘A / d)^d − d (equation 3.10)."""
    d = len(squared)
    return (
        torch.matrix_power(torch.eye(d, device=squared.device) + squared.double() / d, d).trace()
        - d
    )
