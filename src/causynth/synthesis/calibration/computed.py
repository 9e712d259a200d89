"""Computed columns have no model of their own, so their shape may come out wrong.

A ratio of two large numbers is far off when either is a little off. Where that clearly happens,
samples are steered to a few of the column's real quantiles.
"""

import numpy as np
from scipy.stats import ks_2samp

from causynth.data.dataset import Dataset
from causynth.data.relations import Calculation
from causynth.records import Array
from causynth.synthesis.calibration.targets import Calibration, Line, Variable
from causynth.synthesis.model import Model
from causynth.synthesis.sampling import sample_values

STEERED_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
PILOT_ROWS = 2_000
MIN_DISTANCE = 0.08
MAX_P_VALUE = 0.001
"""Kolmogorov's. Each quantile costs some of the budget, so the miss must be large and clear."""
MAX_SHARE_OF_BUDGET = 0.25


def missed_quantiles(
    model: Model, real: Dataset, budget: float, rng: np.random.Generator
) -> list[Variable]:
    """Indicators of lying under each, for the columns that the model misses most."""
    relations = model.table_schema.derivations
    names = [name for name, relation in relations.items() if isinstance(relation, Calculation)]
    most = int(MAX_SHARE_OF_BUDGET * budget / len(STEERED_SHARES))
    if not names or most < 1:
        return []
    drawn = sample_values(model, PILOT_ROWS, rng, do={})
    distances = {name: _clear_distance(real.values[name], drawn[name]) for name in names}
    missed = [name for name in names if distances[name] >= MIN_DISTANCE]
    variables = []
    for name in sorted(missed, key=lambda name: -distances[name])[:most]:
        cells = real.values[name]
        for cut in np.unique(np.nanquantile(cells, STEERED_SHARES)):
            share = float(np.mean(cells < cut))
            if share:
                fields = {"level": cut, "mean": share, "spread": np.sqrt(share * (1 - share))}
                variables.append(Variable(column=name, reads="below", **fields))
    return variables


def with_quantiles(calibration: Calibration, variables: list[Variable]) -> Calibration:
    lines = [Line(inputs=[], slopes=[], intercept=0, spread=1, margins=1)] * len(variables)
    return calibration.model_copy(
        update={"variables": calibration.variables + variables, "lines": calibration.lines + lines}
    )


def _clear_distance(real: Array, drawn: Array) -> float:
    # Single precision hides the error of computing, which would part equal values.
    real, drawn = (cells[~np.isnan(cells)].astype(np.float32) for cells in (real, drawn))
    if not (len(real) and len(drawn)):
        return 0.0
    test = ks_2samp(real, drawn, method="asymp")
    return float(test.statistic) if test.pvalue < MAX_P_VALUE else 0.0
