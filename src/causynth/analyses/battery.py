"""Regressions that nobody declared, as a sample of those that analysts will run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from causynth.analyses.contrasts import Exposure
from causynth.analyses.models import Sample, fit_model, sandwich_errors, scores
from causynth.analyses.terms import numbers_of
from causynth.arrays import codes_of, frequent_levels, less_group_means, stack
from causynth.data.dataset import Dataset
from causynth.records import Array, Name

REGRESSIONS = 40
"""Their 200 slopes give a share to within a few points, in about a second."""
MAX_REGRESSORS = 5
"""As many as a first model of an outcome commonly has."""
MIN_VARIED_PEOPLE = 15
"""Off a column's commonest value. A slope that rests on fewer has no trustworthy error."""
MAX_LEVERAGE = 0.8
"""Such a row all but fixes a slope, as a typing error does among columns that add up."""
MIN_RESIDUAL_SHARE = 1e-6
"""Of the variance. A fit that leaves less is an identity, and no finding."""


@dataclass(frozen=True)
class Slope:
    """Both estimates are in standard errors of the real one, which is clustered by person."""

    response: Name
    regressor: Name
    real: float
    synthetic: float
    """0 if the synthetic table cannot give it."""
    is_within: bool
    """Whether the regression has fixed effects."""


@dataclass(frozen=True)
class _Fit:
    slopes: Array
    errors: Array
    is_telling: bool
    """Not if it is an identity, or rests on one row. Only the real table's fit has to be."""


@dataclass(frozen=True)
class _Table:
    numbers: Array
    """Rows × compared columns."""
    people: Array
    units: Array
    """Errors are clustered by these."""
    fixed_effects: tuple[Array, ...] = ()
    """Groupings of the rows, whose means are taken out."""

    def within_groups(self, dataset: Dataset) -> Self:
        """Within people or clusters; or within the states and the years of a grid."""
        if not dataset.schema.nesting.is_flat:
            return replace(self, fixed_effects=(dataset.innermost_units,))
        groupings = tuple(codes_of(dataset.cells(name)) for name in dataset.schema.grid)
        return replace(self, fixed_effects=groupings, units=max(groupings, key=np.max))

    def fit(self, chosen: Array) -> _Fit | None:
        """The slopes of the first column on the others, and their errors."""
        is_complete = self.has_all(chosen)
        rows = self.numbers[is_complete][:, chosen]
        if self.fixed_effects and len(rows):
            within = less_group_means(rows, [each[is_complete] for each in self.fixed_effects])
            if (within.var(axis=0) <= MIN_RESIDUAL_SHARE * rows.var(axis=0)).any():
                return None
            rows = within
        return _fit(rows, self.units[is_complete])

    def has_all(self, chosen: Array) -> Array:
        return np.asarray(~np.isnan(self.numbers[:, chosen]).any(axis=1))


def battery(real: Dataset, synthetic: Dataset, rng: np.random.Generator) -> list[Slope]:
    """Least-squares fits of a random column on a few others, on the rows that have them all.

    If the rows come in groups, as many again have fixed effects.
    """
    of_real, of_synthetic = (
        _Table(_as_numbers(table, real), table.people, table.units) for table in (real, synthetic)
    )
    names = real.compared.names
    varied = [j for j, cells in enumerate(of_real.numbers.T) if _is_varied(cells, real.people)]
    slopes = list(_slopes(of_real, of_synthetic, varied, names, rng))
    has_groups = bool(real.schema.grid) or not real.schema.nesting.is_flat
    if has_groups and not synthetic.absent_ids:
        of_real = of_real.within_groups(real)
        changing = [j for j in varied if _changes_within_groups(of_real, j)]
        slopes += _slopes(of_real, of_synthetic.within_groups(synthetic), changing, names, rng)
    return slopes


def between_arms(
    real: Dataset, synthetic: Dataset, treatment: Name, exposure: Exposure
) -> Iterator[Slope]:
    """How each column differs between two arms, or with a dose, and how often it is empty."""
    columns = real.compared.names

    def as_table(dataset: Dataset) -> _Table:
        dose = exposure.of(dataset.cells(treatment))
        gaps = dataset.frame[columns].isna().to_numpy(float)
        numbers = np.column_stack([dose, _as_numbers(dataset, real), gaps])
        return _Table(numbers, dataset.people, dataset.units)

    tables = as_table(real), as_table(synthetic)
    names = [treatment, *columns, *columns]
    for position, name in enumerate(names):
        if name != treatment:
            yield from _regression(*tables, np.array([position, 0]), names)


def _slopes(
    real: _Table, synthetic: _Table, usable: list[int], names: list[Name], rng: np.random.Generator
) -> Iterator[Slope]:
    if len(usable) < 2:
        return
    for _ in range(REGRESSIONS):
        count = rng.integers(1, min(MAX_REGRESSORS, len(usable) - 1), endpoint=True)
        chosen = rng.choice(usable, 1 + count, replace=False)
        yield from _regression(real, synthetic, chosen, names)


def _regression(
    real: _Table, synthetic: _Table, chosen: Array, names: list[Name]
) -> Iterator[Slope]:
    """Of the first chosen column on the others, if the real table can tell."""
    is_complete = real.has_all(chosen)
    people = real.people[is_complete]
    if not all(_is_varied(real.numbers[is_complete, j], people) for j in chosen):
        return
    in_real = real.fit(chosen)
    if in_real is None or not in_real.is_telling:
        return
    estimates, errors = in_real.slopes, in_real.errors
    in_synthetic = synthetic.fit(chosen)
    found = in_synthetic.slopes if in_synthetic else np.zeros(len(errors))
    is_within = bool(real.fixed_effects)
    for j, real_z, z in zip(chosen[1:], estimates / errors, found / errors, strict=True):
        yield Slope(names[chosen[0]], names[j], real_z, z, is_within)


def _changes_within_groups(table: _Table, column: int) -> bool:
    """In enough people, under each of the groupings."""
    cells = pd.Series(table.numbers[:, column])
    for groups in table.fixed_effects:
        is_changing = cells.groupby(groups).transform("nunique").to_numpy() > 1
        if len(np.unique(table.people[is_changing])) < MIN_VARIED_PEOPLE:
            return False
    return True


def _as_numbers(dataset: Dataset, real: Dataset) -> Array:
    """A label counts as whether it is the real table's commonest."""
    columns = []
    for column in real.compared.columns:
        if column.is_numeric:
            columns.append(numbers_of(dataset, column))
        else:
            commonest = frequent_levels(real.cells(column.name), most=1)
            columns.append((dataset.cells(column.name) == commonest).astype(float))
    return stack(columns, dataset.n_rows)


def _is_varied(cells: Array, people: Array) -> bool:
    is_present = ~np.isnan(cells)
    if not is_present.any():
        return False
    is_unusual = is_present & (cells != frequent_levels(cells[is_present], most=1))
    return len(np.unique(people[is_unusual])) >= MIN_VARIED_PEOPLE


def _fit(rows: Array, people: Array) -> _Fit | None:
    """Of the first column on the others, with robust errors."""
    if len(rows) <= rows.shape[1]:
        return None
    centred = rows - rows.mean(axis=0)
    y = centred[:, 0]
    x = np.column_stack([np.ones(len(rows)), centred[:, 1:]])
    sample = Sample(x, y, happened=np.ones(len(y)), instruments=x)
    fit = fit_model("linear", sample)
    if fit is None:
        return None
    weights, inverse_information = fit
    residual_variance = np.var(y - x @ weights)
    is_identity = residual_variance <= MIN_RESIDUAL_SHARE * y.var()
    leverages = np.square(np.linalg.qr(x).Q).sum(axis=1)
    errors = sandwich_errors(scores("linear", weights, sample, sample), inverse_information, people)
    # A small group without events adds nothing to a robust error, and so would look certain.
    pooled_errors = np.sqrt(residual_variance * inverse_information.diagonal())
    errors = np.maximum(errors, pooled_errors)
    return _Fit(weights[1:], errors[1:], bool(not is_identity and leverages.max() < MAX_LEVERAGE))
