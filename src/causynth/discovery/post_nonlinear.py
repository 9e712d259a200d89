"""DAGAF's post-non-linear model, X = g(f(parents) + noise) (equation 5.5 of the thesis).

It is fitted as g⁻¹(X) = f(parents) + noise (equation 5.6). Here g⁻¹ takes a column's normal scores,
and bends them along a rising broken line.
"""

import torch
from torch import Generator, Tensor, nn

from causynth.adversarial.curves import OUTER_SCORE, broken_line, normal_scores
from causynth.adversarial.layers import zeros

LINE_PIECES = 24
"""Each has a learned slope. More follow g⁻¹ more closely, but each then rests on fewer rows."""
TAIL_START = 2
"""Inputs keep nearly their values within this many mean deviations, and then grow as a log."""
MIN_DEVIATION = 1e-6
"""Keeps a division by a constant column's deviation finite."""


class InverseMaps(nn.Module):
    """g⁻¹ of each column."""

    def __init__(self, columns: Tensor, rng: Generator) -> None:
        super().__init__()
        ranks = torch.stack([_ranks(values, rng) for values in columns.T], 1)
        self.scores = normal_scores(ranks)
        self.log_rises = zeros(LINE_PIECES, columns.shape[1], device=rng.device)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """These rows' standardised g⁻¹, and each column's mean log slope there, less a constant."""
        heights = nn.functional.pad(self.log_rises.exp().cumsum(0), (0, 0, 1, 0))
        mapped, piece = broken_line(heights, self.scores.index_select(0, batch), OUTER_SCORE)
        centred = mapped - mapped.mean(0)
        spread = centred.square().mean(0).sqrt()
        log_slopes = self.log_rises.gather(0, piece).mean(0) - spread.log()
        return centred / spread, log_slopes


def shortened_tails(data: Tensor) -> Tensor:
    """The columns as inputs of f, where the long tails that g may give would swamp the rest."""
    deviations = data - data.median(0).values
    mean_deviation = deviations.abs().mean(0) + MIN_DEVIATION
    return TAIL_START * torch.asinh(deviations / mean_deviation / TAIL_START)


def _ranks(values: Tensor, rng: Generator) -> Tensor:
    """Ties are broken at random. The rows' order would make any two tied columns dependent."""
    shuffled = torch.randperm(len(values), generator=rng, device=rng.device)
    order = shuffled[values[shuffled].argsort(stable=True)]
    return order.argsort()
