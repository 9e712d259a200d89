"""The thesis's loss terms, other than the critic's."""

import torch
from torch import Tensor

MAX_MMD_ROWS = 128
"""Of each side. MMD's time is quadratic in rows; fewer rows give a noisier estimate."""
CYCLE_RADIUS = 1.2
"""DAGMA's s. Nearer to 1, a cycle of nearly determined columns would be cut too abruptly."""


def mmd(first: Tensor, second: Tensor) -> Tensor:
    """The squared maximum mean discrepancy (equation 5.4) of two tables of the same shape.

    The kernel is k(x, y) = exp(−‖x − y‖² / 2d), for d columns. Each row is also paired with itself.
    """
    rows = min(len(first), MAX_MMD_ROWS)
    columns = first.shape[1]
    both = torch.cat([first[:rows], second[:rows]])

    # −‖x − y‖² = 2 x·y − ‖x‖² − ‖y‖²
    squared_norms = both.square().sum(1)
    doubled_products = 2 * both @ both.T
    closeness = doubled_products - squared_norms - squared_norms[:, None]
    kernel = torch.exp(closeness / (2 * columns))

    # Pairs within a table are added, and pairs across the two are subtracted.
    signs = torch.ones(2 * rows, device=both.device)
    signs[rows:] = -1
    return signs @ kernel @ signs / rows**2


def kl_of_means(real: Tensor, fake: Tensor) -> Tensor:
    """Equation 5.3: the divergence of two unit Gaussians at the columns' means."""
    gaps = fake.mean(0) - real.mean(0)
    return gaps.square().sum() / 2


def cross_entropy(logits: Tensor, one_hot: Tensor) -> Tensor:
    """Equation 3.8, for each cell. The last dimension holds the levels."""
    log_chances = logits.log_softmax(-1)
    return -(log_chances * one_hot).sum(-1)


def acyclicity(squared_strengths: Tensor) -> Tensor:
    """h(A) = −log det(I − S / s), which is 0 exactly for a DAG (DAGMA, Bello et al. 2022).

    S holds each edge's share of its effect's variance, of which the noise has the rest. Its
    columns sum to less than 1, so the determinant is always positive.
    """
    variances = 1 + squared_strengths.detach().sum(0)
    shares = squared_strengths / variances
    identity = torch.eye(len(shares), device=shares.device)
    return -torch.linalg.slogdet(identity - shares / CYCLE_RADIUS).logabsdet
