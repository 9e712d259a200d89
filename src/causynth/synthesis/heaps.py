"""Putting an anchored number back on the values that many people share."""

import math

import numpy as np

from causynth.synthesis.confinement import Confinement
from causynth.synthesis.engines.base import FitRequest, FittedModel, NumberMechanism
from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.noise import UniformNoise
from causynth.synthesis.options import Options
from causynth.synthesis.positions import Ruler

MIN_HEAPED_SHARE = 0.5
MIN_STEPS_BETWEEN_HEAPS = 1.5
"""On average. Where every point of the grid is shared, rounding alone gives the values back."""
MIN_SIMULATED_ROWS = 8_000
"""Fewer draws would put their luck into the heaps."""


def has_heaps_to_restore(options: Options) -> bool:
    """Whether an anchored number lies mostly on shared values, with empty points between them."""
    confinement = options.confinement
    if confinement.anchor is None or confinement.week:
        return False
    span = options.span
    values = options.rows.values[options.column.name]
    in_span = options.column.in_span(options.column.states(values))
    if np.isin(values[in_span], span.shared).mean() < MIN_HEAPED_SHARE:
        return False
    return bool(np.ptp(span.shared) > MIN_STEPS_BETWEEN_HEAPS * len(span.shared) * span.step)


def with_heaps(
    options: Options, request: FitRequest, model: FittedModel, rng: np.random.Generator
) -> Confinement:
    """With the map from the model's draws, for the real inputs, onto the real numbers."""
    assert isinstance(model, NumberMechanism)
    name = options.column.name
    copies = math.ceil(MIN_SIMULATED_ROWS / len(request.rows))
    rows = options.rows.take(np.tile(request.rows, copies))
    copied = Options(options.confinement, options.column, rows)
    x = np.tile(request.x, (copies, 1))
    ruler = Ruler(copied, copied.states_of(rows.values[name]))
    drawn = ruler.unsettled(model.draw(x, UniformNoise(rng).draw(x)))
    marginal = Marginal.fit(options.rows.values[name][request.rows], options.span.shared)
    heaps = np.quantile(drawn, marginal.shares), marginal.values
    return options.confinement.model_copy(update={"heaps": heaps})
