"""DAGAF's post-non-linear model, X = g(f(parents) + noise) (equation 5.5 of the thesis).

It is fitted as g⁻¹(X) = f(parents) + noise (equation 5.6). Here g⁻¹ takes a column's normal scores,
and bends them along a rising broken line.
"""

import torch
from torch import Tensor, nn

from causynth.discovery.neural import MIN_SPREAD

LINE_PIECES = 8
"""Each has a learned slope. More follow g⁻¹ more closely, but each then rests on fewer rows."""
OUTER_KNOT = 2
"""The knots are evenly spaced within ± this, which holds 95% of the normal scores."""
LINE_END = 10
"""The outer pieces end at ± this, which no normal score reaches."""
TAIL_START = 2
"""Inputs keep nearly their values within this many mean deviations, and then grow as a log."""


def inverse_map(scores: Tensor, log_slopes: Tensor) -> tuple[Tensor, Tensor]:
    """g⁻¹ of the normal scores, centred, and the log of its slope at each.

    `scores` and both results are rows × nodes. `log_slopes` is nodes × pieces.
    """
    # With a mean log slope of 0, the line can bend but cannot shrink as a whole.
    log_slopes = log_slopes - log_slopes.mean(1, keepdim=True)
    knots = torch.linspace(-OUTER_KNOT, OUTER_KNOT, LINE_PIECES - 1, device=scores.device)
    starts = nn.functional.pad(knots, (1, 0), value=-LINE_END)
    ends = nn.functional.pad(knots, (0, 1), value=LINE_END)

    within_pieces = scores[..., None].clamp(starts, ends)
    centred = within_pieces - within_pieces.mean(0)
    rises = centred * log_slopes.exp()
    mapped = rises.sum(-1)

    piece = torch.bucketize(scores.contiguous(), knots)
    log_slope_at_scores = log_slopes.T.gather(0, piece)
    return mapped, log_slope_at_scores


def normal_scores(data: Tensor) -> Tensor:
    """Of each column's ranks. Ties are ranked in the order of their rows."""
    ranks = data.argsort(dim=0, stable=True).argsort(0)
    return torch.special.ndtri((ranks + 0.5) / len(data))


def shortened_tails(data: Tensor) -> Tensor:
    """The columns as inputs of f, where the long tails that g may give would swamp the rest."""
    deviations = data - data.median(0).values
    mean_deviation = deviations.abs().mean(0) + MIN_SPREAD
    return TAIL_START * torch.asinh(deviations / mean_deviation / TAIL_START)
