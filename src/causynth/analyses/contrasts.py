"""The comparisons that make up a treatment's effect: each pair of arms, on each result."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causynth.analyses.events import Event
from causynth.analyses.hazards import Hazard
from causynth.analyses.terms import numbers_of
from causynth.arrays import frequent_levels
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.records import Array

MAX_COMPARED_LEVELS = 6
"""Of a treatment, an outcome or a subgroup. Every comparison must pass, and with many more some
would fail by chance."""
HORIZON_QUANTILE = 0.9
"""A restricted mean ends where a tenth of the shortest arm is still followed."""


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
    """A number, whether a category has one level, or a censored time."""

    description: str
    column: Column
    level: int | None = None
    event: Event | None = None
    horizon: float | None = None
    """A censored time is compared by its mean up to here, or without a horizon by its hazard."""

    @property
    def is_hazard(self) -> bool:
        return self.event is not None and self.horizon is None

    @property
    def estimand(self) -> str:
        if self.event is not None:
            return "hazard ratio" if self.is_hazard else "difference in restricted means"
        return "difference in means" if self.level is None else "difference in risk"

    @property
    def unit(self) -> str:
        if self.is_hazard:
            return "1 means no difference"
        if self.level is not None:
            return "0.01 is one percentage point"
        return f"in {self.column.dtype.unit or f'the units of {self.column.name}'}"

    def of(self, dataset: Dataset, exposure: Exposure, dose: Array) -> Array:
        """NaN where the outcome is missing."""
        if self.level is not None:
            return Event(self.column, self.level).happened(dataset)
        y = numbers_of(dataset, self.column)
        if self.event is None:
            return y
        happened = self.event.happened(dataset)
        y = np.where(np.isnan(happened), np.nan, y)
        if self.horizon is None:
            return y
        # Censoring may differ between the arms, so each has its own curve.
        strata = [dose == 0, dose == 1] if exposure.arms else [~np.isnan(dose)]
        pseudo_values = np.full(len(y), np.nan)
        for stratum in strata:
            rows = stratum & ~np.isnan(y)
            hazard = Hazard.of(y[rows], happened[rows])
            pseudo_values[rows] = hazard.pseudo_values(y[rows], happened[rows], self.horizon)
        return pseudo_values


def compared_levels(real: Dataset, column: Column) -> list[int]:
    """The states of a category's commonest levels, in their own order."""
    states = real.cells(column.name)
    present = states[states < len(column.points)]
    return frequent_levels(present, MAX_COMPARED_LEVELS).astype(int).tolist()


def exposures(real: Dataset, treatment: Column, control: int | None) -> list[Exposure]:
    """Each arm against the control arm, or without one, all pairs."""
    if treatment.span:
        return [Exposure(f"one unit of {treatment.name}")]
    arms = compared_levels(real, treatment)
    pairs = list(combinations(arms, 2))
    if control is not None:
        pairs = [(control, arm) for arm in arms if arm != control]
    return [
        Exposure(
            f"{treatment.name} = {treatment.label(arm)} against {treatment.label(reference)}",
            arms=(reference, arm),
        )
        for reference, arm in pairs
    ]


def responses(real: Dataset, outcome: Column) -> list[Response]:
    if outcome.span or (outcome.is_numeric and len(outcome.points) > 2):
        return [Response(f"mean {outcome.name}", outcome)]
    return [
        Response(f"the share with {outcome.name} = {outcome.label(level)}", outcome, level)
        for level in compared_levels(real, outcome)[1:]
    ]


def survival_responses(
    real: Dataset, treatment: Column, outcome: Column, event: Event
) -> list[Response]:
    """The hazard ratio, and the restricted mean, which needs no proportional hazards."""
    horizon = follow_up(real, treatment, outcome)
    return [
        Response(f"the hazard of {event.column.name}", outcome, event=event),
        Response(f"mean {outcome.name} up to {horizon:g}", outcome, event=event, horizon=horizon),
    ]


def follow_up(real: Dataset, treatment: Column, outcome: Column) -> float:
    """How long all arms are followed. It is rounded to two digits, and so is nobody's own time."""
    time = numbers_of(real, outcome)
    arms = [np.ones(real.n_rows, dtype=bool)]
    if treatment.span is None:
        arms = [real.cells(treatment.name) == arm for arm in compared_levels(real, treatment)]
    followed = [time[arm & ~np.isnan(time)] for arm in arms]
    ends = [np.quantile(times, HORIZON_QUANTILE) for times in followed if len(times)]
    return float(f"{min(ends, default=0):.2g}")
