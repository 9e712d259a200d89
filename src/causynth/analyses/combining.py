"""Honest intervals from synthetic tables."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t as student

from causynth.checks.findings import Interval
from causynth.errors import InputError


def combine(
    estimates: Sequence[float],
    standard_errors: Sequence[float],
    synthetic_rows: int,
    real_rows: int,
) -> Interval:
    """A 95% interval for the population's value, from one analysis of each of m tables drawn from one model.

    Synthetic rows add no knowledge, so each table's variance is rescaled to the real table's size, and
    the noise of drawing is added (Raab, Nowok and Dibben 2016): T = v̄ · synthetic_rows / real_rows + b / m.
    One table cannot show that noise, so it is taken as v̄, which is on the safe side.
    """
    values, variances = np.asarray(estimates, dtype=float), np.square(standard_errors)
    if not len(values) or len(values) != len(variances) or min(synthetic_rows, real_rows) < 3:
        raise InputError(
            "combine needs one standard error for each estimate, and the rows of both tables."
        )
    m, sampling = len(values), variances.mean() * synthetic_rows / real_rows
    drawing = values.var(ddof=1) / m if m > 1 else variances.mean()
    # Satterthwaite's degrees of freedom.
    freedom = (sampling + drawing) ** 2 / (
        sampling**2 / (real_rows - 2) + drawing**2 / (m - 1 or synthetic_rows - 2)
    )
    margin = student.ppf(0.975, freedom) * np.sqrt(sampling + drawing)
    return Interval(value=values.mean(), low=values.mean() - margin, high=values.mean() + margin)
