"""Follow-up, cut into pieces within which every hazard is constant.

A *position* counts pieces: 2.5 is halfway through the third. An *atom* is a piece that is a single
time, which many people share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import nearest_point
from causynth.records import Array, Record

USUAL_PIECES = 30
"""At most this many atoms, and about as many other pieces. More would follow a curve no better."""
PEOPLE_PER_PIECE = 2
"""Times `min_people`, at least. A piece's people are shared out among the causes."""
OPEN_LENGTH = 9.0
"""Unless the last piece is an atom, everybody must leave within it. So its positions run this far,
while its times only approach the end: to within e⁻⁹ of its width."""


class Timeline(Record):
    starts: Array
    ends: Array
    """Of each piece. They are equal for an atom."""

    @classmethod
    def fit(cls, times: "Times") -> Self:
        atoms = times.atoms()
        is_spread = ~np.isin(times.values, atoms)
        piece_rows = max(times.least_piece_rows, count_true(is_spread) // USUAL_PIECES)
        pieces = [(atom, atom) for atom in atoms]
        for before, after in pairwise([-np.inf, *atoms, np.inf]):
            stretch = times.between(before, after)
            # The people of a stretch that is left out count at the nearest piece.
            if stretch.count_people() >= times.min_people:
                pieces += pairwise([stretch.start, *stretch.knots(piece_rows), stretch.end])
        starts, ends = np.array(sorted(pieces)).T
        return cls(starts=starts, ends=ends)

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def is_atom(self) -> Array:
        return self.starts == self.ends

    @property
    def has_cut_off(self) -> bool:
        return bool(self.is_atom[-1])

    @property
    def lengths(self) -> Array:
        """Of each piece, in positions."""
        lengths = np.ones(self.size)
        if not self.has_cut_off:
            lengths[-1] = OPEN_LENGTH
        return lengths

    def is_cut_off(self, pieces: Array) -> Array:
        return (pieces == self.size - 1) & self.has_cut_off

    def locate(self, times: Array) -> tuple[Array, Array]:
        """Each time's piece, and how far into it the time lies. An atom counts whole."""
        edges = np.column_stack([self.starts, self.ends]).ravel()
        pieces = nearest_point(edges, times) // 2
        # An atom may share its edge with the pieces beside it.
        for atom in np.flatnonzero(self.is_atom):
            pieces[times == self.starts[atom]] = atom

        widths = np.where(self.is_atom, 1.0, self.ends - self.starts)
        shares = ((times - self.starts[pieces]) / widths[pieces]).clip(0, 1)
        stretched = -np.log(np.maximum(1 - shares, np.exp(-OPEN_LENGTH)))
        depths = np.where(pieces == self.size - 1, stretched, shares)
        return pieces, np.where(self.is_atom[pieces], 1.0, depths)

    def times_at(self, positions: Array) -> Array:
        pieces = np.minimum(positions, self.size - 1).astype(int)
        depths = np.minimum(positions - pieces, self.lengths[pieces])
        shares = np.where(pieces == self.size - 1, -np.expm1(-depths), depths)
        return self.starts[pieces] + shares * (self.ends - self.starts)[pieces]

    def brought_within(self, times: Array) -> Array:
        """Late times are reflected at the end, unless real rows pile up there too."""
        end = self.ends[-1]
        if not self.has_cut_off:
            times = np.where(np.isfinite(times) & (times > end), 2 * end - times, times)
        return times.clip(self.starts[0], end)

    def exposures(self, positions: Array) -> Array:
        """Rows × pieces: how much of each piece lies before the row's position."""
        return (positions[:, None] - np.arange(self.size)).clip(0, self.lengths)


@dataclass(frozen=True)
class Times:
    """Real times, and what a timeline may show of them."""

    values: Array
    """Sorted."""
    people: Array
    min_people: int
    start: float
    end: float
    step: float
    """Of the times' grid, or 0. Pieces meet halfway between its points."""
    exact: Array
    """The times that may be drawn as they are."""
    levels: Array
    """Those of them that are atoms, however few rows they have."""

    @property
    def least_piece_rows(self) -> int:
        rows_per_person = len(self.values) / self.count_people()
        return round(PEOPLE_PER_PIECE * self.min_people * rows_per_person)

    def count_people(self, rows: slice = slice(None)) -> int:
        return len(np.unique(self.people[rows]))

    def atoms(self) -> Array:
        """The times that would fill a piece, and any pile at which follow-up ends."""
        values, first_rows, counts = np.unique(self.values, return_index=True, return_counts=True)
        fills_piece = counts >= max(self.least_piece_rows, len(self.values) / USUAL_PIECES)
        later_rows = len(self.values) - first_rows - counts
        is_last = later_rows < np.minimum(self.min_people, counts)
        is_atom = (fills_piece | is_last) & np.isin(values, self.exact)
        return values[is_atom | np.isin(values, self.levels)]

    def between(self, before: float, after: float) -> "Times":
        """Those strictly between two atoms."""
        inside = (self.values > before) & (self.values < after)
        start = max(self.start, before + self.step / 2)
        end = min(self.end, after - self.step / 2)
        return replace(
            self, values=self.values[inside], people=self.people[inside], start=start, end=end
        )

    def knots(self, piece_rows: int) -> Iterator[float]:
        """Each is the mean time of `min_people` or more, and has as many on either side."""
        n_pieces = len(self.values) // piece_rows
        middles = ((np.arange(n_pieces) + 0.5) * len(self.values) / max(n_pieces, 1)).astype(int)
        piece_start = 0
        for first, last in pairwise(middles):
            knot = self._between_grid_points(self.values[first:last].mean())
            cut = int(np.searchsorted(self.values, knot))
            runs = [slice(first, last), slice(piece_start, cut), slice(cut, None)]
            is_inside = self.start < knot < self.end
            if is_inside and min(map(self.count_people, runs)) >= self.min_people:
                piece_start = cut
                yield knot

    def _between_grid_points(self, time: float) -> float:
        if not self.step:
            return time
        grid_point = self.values[0]
        return grid_point + self.step * (np.floor((time - grid_point) / self.step) + 0.5)
