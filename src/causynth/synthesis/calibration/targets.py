"""Every statistic of the real table to which samples are steered."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from causynth.arrays import stack
from causynth.data.relations import Values
from causynth.records import Array, Name, Record


class Variable(Record):
    """A column as one regressor: its number, or whether it is at a level, below it, or empty."""

    column: Name
    reads: Literal["number", "level", "below", "gap"]
    level: float = 0.0
    mean: float = 0.0
    spread: float = 1.0

    def standard_scores(self, values: Values) -> Array:
        """A number's gaps count as its mean."""
        cells = values[self.column]
        if self.reads == "gap":
            cells = np.isnan(cells)
        elif self.reads == "level":
            cells = cells == self.level
        elif self.reads == "below":
            cells = cells < self.level
        return np.nan_to_num((cells - self.mean) / self.spread)


def standard_scores(variables: Sequence[Variable], values: Values, rows: int) -> Array:
    """Rows × variables."""
    return stack([variable.standard_scores(values) for variable in variables], rows)


class Line(Record):
    """The least-squares regression of a variable on earlier ones.

    Between them, the lines fix the means and covariances, and so every linear regression.
    """

    inputs: list[int]
    """Positions among the variables."""
    slopes: Array
    intercept: float
    spread: float
    """Of the residuals."""
    margins: int
    """How many of the residuals' mean and spread are steered. An indicator's mean fixes both."""
    free_inputs: int = 0
    """So many of the first inputs have slopes that are not steered."""
    unrelated: list[int] = []
    """Earlier variables that the declarations keep out of it, and that must not gain a part."""

    def unsteered(self) -> Self:
        return self.model_copy(update={"margins": 0, "free_inputs": len(self.inputs)})


class Contrast(Record):
    """How a mean or a covariance of the lines' residuals differs between two subgroups."""

    split: int
    cut: float
    """The subgroups are the rows in which that variable is over the cut, and the rest."""
    share: float
    """Of the first subgroup."""
    factors: list[int]
    """The one or two variables whose residuals are multiplied."""
    target: float


class Blur(Record):
    """What the budget of disclosure leaves of the lines."""

    noise: float = 0.0
    """Its standard deviation, in standard errors of the real statistic."""
    threshold: float = 0.0
    """A slope under so many standard errors, its noise included, is set to 0."""
    noise_of_means: float = 0.0

    @property
    def is_exact(self) -> bool:
        return not (self.noise or self.threshold)


class Precedent(Record):
    """What earlier releases from much the same people ask of this one."""

    changed_people: int | None = None
    """The fewest by whom the real rows differ from those of an earlier release."""
    key: str | None = None
    """That of an earlier release of the very same people."""


class Calibration(Record):
    declared: dict[str, Array] = {}
    """The real statistics of each analysis that is kept exactly, by its title."""
    variances: dict[str, Array] = {}
    """Of those estimates, times the number of rows. NaN where there is none."""
    variables: list[Variable] = []
    lines: list[Line] = []
    """One for each variable."""
    contrasts: list[Contrast] = []
    likeness: Array = np.empty(0)
    """The real slopes and correlations within people and clusters, as far as the budget allows.
    Of the rest, a sample keeps the model's."""
    slopes_within: Array = np.empty(0)
    """Between columns, within people or clusters, as far as the budget is spare."""
    blur: Blur = Blur()
    blur_of_visits: Blur | None = None
    """A lesser one, for the lines of what changes within people."""
    favours_outcome: bool = False
    """Without visits, the lesser blur is the outcome's."""
    favours_effects: bool = False
    """Whether it is also that of the other columns' slopes on the treatment."""
    leaves_computed: bool = False
    """Whether computed columns have no lines, since the budget would not cover all."""
    dropped_slopes: int = 0
    squared_error: float = 0.0
    """The mean over the lines' statistics, in squared standard errors of the real ones."""
    is_within_budget: bool = True
    """False if the people are so few for the columns that no tolerable blur would hide them."""
    shown_share: float = 1.0
    """Of the people. Figures of more would show the statistics without their blur."""
    precedent: Precedent = Precedent()
    key: str = ""
    """The secret from which the noise is drawn."""
    linked: dict[str, "LinkedCalibration"] = {}
    """Of the linked tables at any depth."""

    @property
    def of_all_tables(self) -> list["Calibration"]:
        return [self, *(part for each in self.linked.values() for part in (each.counts, each.rows))]

    @property
    def is_exact(self) -> bool:
        return self.is_within_budget and self.blur.is_exact

    @property
    def variance_ratio(self) -> float:
        """Of an undeclared estimate from a release, to that of the real one, in any table."""
        return 1 + max(max(each.squared_error, each.blur.noise**2) for each in self.of_all_tables)

    @property
    def equations(self) -> int:
        """About how many a sample must solve."""
        of_lines = sum(2 + len(line.inputs) for line in self.lines)
        return of_lines + len(self.contrasts) + sum(map(len, self.declared.values()))


class LinkedCalibration(Record):
    """Both have the parent's columns among their variables, and steer none of those."""

    counts: Calibration
    """Of each parent's number of rows."""
    rows: Calibration
    rows_per_parent: float
