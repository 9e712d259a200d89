"""The comparisons that make up a treatment's effect: each arm against the first, on each result."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from causynth.arrays import frequent_levels
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.records import Array

MAX_COMPARED_LEVELS = 6
"""Of a treatment, an outcome or a subgroup. Every comparison must pass, and with many more some
would fail by chance."""


@dataclass(frozen=True)
class Exposure:
    """Two arms of a category, or a dose."""

    description: str
    arms: tuple[int, int] | None = None
    """The states of the reference arm and of the other."""

    def of(self, cells: Array) -> Array:
        """The dose, or 0 and 1 for the two arms. NaN in the rows that take no part."""
        if self.arms is None:
            return cells
        reference, other = self.arms
        return np.select([cells == reference, cells == other], [0.0, 1.0], np.nan)


@dataclass(frozen=True)
class Response:
    """A number, or whether a category has one level."""

    description: str
    by_state: Array | None = None
    """For a category, the value of each of its levels."""

    def of(self, cells: Array) -> Array:
        """NaN where the outcome is missing."""
        if self.by_state is None:
            return cells
        return np.append(self.by_state, np.nan)[cells.astype(int)]


def contrasts(real: Dataset, treatment: Column, outcome: Column) -> list[tuple[Exposure, Response]]:
    return list(product(_exposures(real, treatment), _responses(real, outcome)))


def compared_levels(real: Dataset, column: Column) -> list[int]:
    """The states of a category's commonest levels, in their own order."""
    states = real.cells(column.name)
    present = states[states < len(column.points)]
    return frequent_levels(present, MAX_COMPARED_LEVELS).astype(int).tolist()


def _exposures(real: Dataset, treatment: Column) -> list[Exposure]:
    if treatment.span:
        return [Exposure(f"one unit of {treatment.name}")]
    reference, *others = compared_levels(real, treatment)
    against = f"against {treatment.label(reference)}"
    return [
        Exposure(f"{treatment.name} = {treatment.label(arm)} {against}", (reference, arm))
        for arm in others
    ]


def _responses(real: Dataset, outcome: Column) -> list[Response]:
    if outcome.span:
        return [Response(f"mean {outcome.name}")]
    if outcome.is_numeric and len(outcome.points) > 2:
        return [Response(f"mean {outcome.name}", outcome.points)]
    indicators = np.eye(len(outcome.points))
    return [
        Response(f"the share with {outcome.name} = {outcome.label(level)}", indicators[level])
        for level in compared_levels(real, outcome)[1:]
    ]
