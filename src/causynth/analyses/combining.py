"""Honest intervals from synthetic tables."""

from collections.abc import Sequence

import numpy as np

from causynth.analyses.intervals import Interval
from causynth.errors import InputError

FITTED_PARAMETERS = 2
"""An analysis is taken to fit at least an intercept and a slope, each at a degree of freedom."""


def combine(
    estimates: Sequence[float],
    standard_errors: Sequence[float],
    synthetic_rows: int,
    real_rows: int,
) -> Interval:
    """A 95% interval for the population's value, from one analysis of m tables of one model.

    Synthetic rows add no knowledge, so each table's variance is rescaled to the real table's size,
    and the noise of drawing is added (Raab, Nowok and Dibben 2016):

        T = v̄ · synthetic_rows / real_rows + b / m

    One table cannot show that noise, so it is then taken as v̄, which is on the safe side.
    """
    values = np.asarray(estimates, dtype=float)
    variances = np.square(standard_errors)
    tables = len(values)
    has_rows = min(synthetic_rows, real_rows) > FITTED_PARAMETERS
    if not (tables and tables == len(variances) and has_rows):
        raise InputError(
            "combine needs one standard error for each estimate, and the rows of both tables."
        )
    sampling_variance = variances.mean() * synthetic_rows / real_rows
    sampling_freedom = real_rows - FITTED_PARAMETERS
    if tables > 1:
        drawing_variance = values.var(ddof=1) / tables
        drawing_freedom = tables - 1
    else:
        drawing_variance = variances.mean()
        drawing_freedom = synthetic_rows - FITTED_PARAMETERS
    variance = sampling_variance + drawing_variance
    # Satterthwaite's degrees of freedom of a sum of two variances.
    unsteadiness = sampling_variance**2 / sampling_freedom + drawing_variance**2 / drawing_freedom
    return Interval.around(values.mean(), np.sqrt(variance), variance**2 / unsteadiness)
