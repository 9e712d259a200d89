"""Regressions that nobody declared, as a sample of those that analysts will run."""

from dataclasses import dataclass

import numpy as np

from causynth.analyses.models import Sample, fit_model, sandwich_errors, scores
from causynth.analyses.terms import numbers_of
from causynth.arrays import frequent_levels, stack
from causynth.data.dataset import Dataset
from causynth.records import Array, Name

REGRESSIONS = 40
"""Their 200 slopes give a share to within a few points, in about a second."""
MAX_REGRESSORS = 5
"""As many as a first model of an outcome commonly has."""
MIN_VARIED_PEOPLE = 15
"""Off a column's commonest value. A slope that rests on fewer has no trustworthy error."""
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


def battery(real: Dataset, synthetic: Dataset, rng: np.random.Generator) -> list[Slope]:
    """Least-squares fits of a random column on a few others, on the rows that have them all."""
    real_columns = _as_numbers(real, real)
    synthetic_columns = _as_numbers(synthetic, real)
    names = real.compared.names
    usable = [j for j, cells in enumerate(real_columns.T) if _is_varied(cells, real.people)]
    if len(usable) < 2:
        return []
    slopes = []
    for _ in range(REGRESSIONS):
        count = rng.integers(1, min(MAX_REGRESSORS, len(usable) - 1), endpoint=True)
        chosen = rng.choice(usable, 1 + count, replace=False)
        is_complete = ~np.isnan(real_columns[:, chosen]).any(axis=1)
        rows = real_columns[is_complete][:, chosen]
        people = real.people[is_complete]
        units = real.units[is_complete]
        if not all(_is_varied(cells, people) for cells in rows.T):
            continue
        in_real = _fit(rows, units)
        if in_real is None:
            continue
        estimates, errors = in_real
        drawn = synthetic_columns[:, chosen]
        drawn = drawn[~np.isnan(drawn).any(axis=1)]
        in_synthetic = _fit(drawn, np.arange(len(drawn)))
        found = in_synthetic[0] if in_synthetic else np.zeros(count)
        for j, real_z, z in zip(chosen[1:], estimates / errors, found / errors, strict=True):
            slopes.append(Slope(names[chosen[0]], names[j], real_z, z))
    return slopes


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


def _fit(rows: Array, people: Array) -> tuple[Array, Array] | None:
    """The slopes of the first column on the others, and their robust errors."""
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
    if np.var(y - x @ weights) <= MIN_RESIDUAL_SHARE * y.var():
        return None
    errors = sandwich_errors(scores("linear", weights, sample, sample), inverse_information, people)
    return weights[1:], errors[1:]
