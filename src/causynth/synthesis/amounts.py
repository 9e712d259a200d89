"""How much to draw, in how many parts, and under which ids."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from causynth.data.limits import MAX_SAMPLE_ROWS
from causynth.errors import InputError
from causynth.synthesis.model import Model
from causynth.synthesis.sampling import part_rows

MAX_NESTED_PART_ROWS = 30_000
"""Whole people are chosen from one pool of several times as many rows."""
FIRST_IDS = range(10**9, 9 * 10**9, 1_000)
"""Each sample's ids begin at one of these. Two of 10,000 rows overlap once in 400,000 times."""
IDS_OF_A_NESTED_PART = 10**8
"""The rows of a part, or of its linked tables, are not known before it is drawn."""


@dataclass(frozen=True)
class Amount:
    count: int
    is_people: bool = False
    """Whether whole people are counted, or rows."""

    @classmethod
    def of(cls, rows: int | None, people: int | None) -> Self:
        if (rows is None) == (people is None):
            raise InputError('Ask for a number of "rows" or of "people", and not for both.')
        what, count = ("rows", rows) if people is None else ("people", people)
        if not isinstance(count, int | np.integer) or not 0 <= count <= MAX_SAMPLE_ROWS:
            raise InputError(
                f"The number of {what} must be a whole number from 0 to {MAX_SAMPLE_ROWS:,}."
            )
        return cls(int(count), is_people=people is not None)

    def parts(self, model: Model) -> int:
        return max(math.ceil(self.count / self._part_size(model)), 1)

    def part(self, index: int, model: Model) -> tuple[Self, int]:
        """The part's own amount, and how far into the sample's ids it begins."""
        size = self._part_size(model)
        if model.hierarchy is not None:  # A short last part could not be steered.
            size = math.ceil(self.count / self.parts(model))
        own = type(self)(min(size, self.count - index * size), self.is_people)
        is_nested = model.hierarchy is not None or bool(model.linked)
        return own, index * (IDS_OF_A_NESTED_PART if is_nested else size)

    def _part_size(self, model: Model) -> int:
        if model.hierarchy is None:
            return part_rows(model)
        rows = min(part_rows(model), MAX_NESTED_PART_ROWS)
        rows = max(rows, math.ceil(model.rows / model.hierarchy.units))
        return max(rows * model.people // model.rows, 1) if self.is_people else rows


def first_id(model: Model, request: Any) -> int:
    """Far from that of any other model or request, so that separate samples do not join."""
    if model.id_salt is None:
        return 0
    digest = hashlib.sha256(repr([model.id_salt, request]).encode()).digest()
    return FIRST_IDS[int.from_bytes(digest) % len(FIRST_IDS)]
