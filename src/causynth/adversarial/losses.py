"""The thesis's loss terms, other than the critic's."""

import torch
from torch import Tensor

MAX_MMD_ROWS = 128
"""Of each side. MMD's time is quadratic in rows; fewer rows give a noisier estimate."""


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


def exponential_acyclicity(squared_adjacency: Tensor) -> Tensor:
    """h(A) = tr exp(A∘A) − d, which is 0 exactly for a DAG (Zheng et al. 2018)."""
    nodes = len(squared_adjacency)
    walks = torch.matrix_exp(squared_adjacency.double())
    return walks.trace() - nodes


def polynomial_acyclicity(squared_adjacency: Tensor) -> Tensor:
    """h(A) = tr (I + αA∘A)^d − d, the constraint of equation 3.10, with α = 1 / d."""
    nodes = len(squared_adjacency)
    identity = torch.eye(nodes, device=squared_adjacency.device)
    walks = torch.matrix_power(identity + squared_adjacency.double() / nodes, nodes)
    return walks.trace() - nodes
