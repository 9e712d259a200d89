"""Curves of one variable: fixed bumps to weigh, and broken lines to learn."""

import torch
from torch import Tensor, nn

from causynth.adversarial.layers import RUNNING_STEP

BUMPS = 10
"""For each number. More follow a cause's curve more finely, at more time for a step."""
OUTER_SCORE = 2.5
"""Bumps and knots that follow ranks lie within ± this normal score, which holds 99% of the rows."""
BUMP_RIDGE = 1e-3
"""Keeps the whitening finite where a column has fewer values than there are bumps."""
MIN_SQUARE = 1e-8
"""Keeps a division by the size of a column of zeros finite."""

PIECES = (8, 32, 128)
"""A curve is the sum of lines of so many pieces. A fine one alone learns broad bends slowly."""
MIN_ROWS_PER_PIECE = 30
"""A finer line would follow the noise."""
OUTER_INDEX = 3
"""A line's knots are evenly spaced within ± this, in the effect's standard deviations."""
LINE_PACE = 0.2
"""Adam moves all weights alike. A knot has few rows in a batch, so it should move more slowly."""


def normal_scores(ranks: Tensor) -> Tensor:
    """Of ranks that count from 0 along the first dimension."""
    return torch.special.ndtri((ranks + 0.5) / len(ranks))


def bumps(columns: Tensor) -> Tensor:
    """Rows × columns × `BUMPS`: features of which any smooth curve of a column is a weighted sum.

    They follow the ranks, so outliers do not draw them away. They are uncorrelated with the column
    and with each other, and have variance 1, so the norm of a curve's weights is its spread.
    """
    centres = torch.linspace(-OUTER_SCORE, OUTER_SCORE, BUMPS, device=columns.device)
    width = centres[1] - centres[0]
    scores = normal_scores(_mid_ranks(columns))
    distances = (scores[..., None] - centres) / width
    heights = torch.exp(-distances.square() / 2)
    centred = heights - heights.mean(0)
    directions = (columns / _size(columns))[..., None]
    bends = centred - (centred * directions).mean(0) * directions

    covariances = torch.einsum("nck,ncl->ckl", bends, bends) / len(columns)
    variances, axes = torch.linalg.eigh(covariances)
    scaled_axes = axes / (variances[:, None] + BUMP_RIDGE).sqrt()
    # Turning the axes back gives columns of one distribution the same features.
    return torch.einsum("nck,ckl->ncl", bends, scaled_axes @ axes.mT)


def broken_line(heights: Tensor, points: Tensor, outer_knot: float) -> tuple[Tensor, Tensor]:
    """The lines' values at the points, and the piece in which each lies.

    `heights` is knots × lines, for knots evenly spaced within ± `outer_knot`. The others are
    rows × lines. The outer pieces run straight on.
    """
    pieces = len(heights) - 1
    position = (points + outer_knot) * (pieces / (2 * outer_knot))
    piece = position.long().clamp(0, pieces - 1)
    left = heights.gather(0, piece)
    right = heights.gather(0, piece + 1)
    return torch.lerp(left, right, position - piece), piece


class Bends(nn.Module):
    """A learned curve of each column of an index. It starts as the identity."""

    steepness: Tensor
    """Each curve's mean squared slope over the last batches, or 1 if that is more."""

    def __init__(self, columns: int, rows: int, device: torch.device) -> None:
        super().__init__()
        coarsest, *finer = PIECES
        pieces = [coarsest] + [count for count in finer if count * MIN_ROWS_PER_PIECE <= rows]
        spreaders = [_spreader(count, pieces[-1]) for count in pieces]
        self.to_finest = LINE_PACE * torch.cat(spreaders, 1).to(device)
        self.heights = nn.Parameter(torch.zeros(self.to_finest.shape[1], columns, device=device))
        self.register_buffer("steepness", torch.ones(columns, device=device))

    def forward(self, index: Tensor) -> Tensor:
        heights = self.to_finest @ self.heights
        within_knots = index.clamp(-OUTER_INDEX, OUTER_INDEX)
        bends, piece = broken_line(heights, within_knots, OUTER_INDEX)
        bent = index + bends - bends.mean(0)
        # A curve that could widen the index would hide the edges whose weights shrink.
        shrinkage = _size(index) / _size(bent)
        self._track_slopes(heights, piece, shrinkage)
        return shrinkage * bent

    @torch.no_grad()
    def _track_slopes(self, heights: Tensor, piece: Tensor, shrinkage: Tensor) -> None:
        rises = heights.diff(dim=0)
        slopes = 1 + rises * len(rises) / (2 * OUTER_INDEX)
        mean_squares = (shrinkage * slopes.gather(0, piece)).square().mean(0)
        self.steepness = torch.lerp(self.steepness, mean_squares.clamp(min=1), RUNNING_STEP)


def _mid_ranks(columns: Tensor) -> Tensor:
    by_column = columns.T.contiguous()
    ordered = by_column.sort().values
    first = torch.searchsorted(ordered, by_column)
    last = torch.searchsorted(ordered, by_column, right=True) - 1
    return (first + last).T / 2


def _size(columns: Tensor) -> Tensor:
    """Each one's root mean square."""
    return (columns.square().mean(0) + MIN_SQUARE).sqrt()


def _spreader(pieces: int, finest: int) -> Tensor:
    """The matrix that takes a line's heights to those at the knots of the finest one."""
    fine_knots = torch.linspace(0, pieces, finest + 1)
    distances = (fine_knots[:, None] - torch.arange(pieces + 1)).abs()
    return (1 - distances).clamp(min=0)
