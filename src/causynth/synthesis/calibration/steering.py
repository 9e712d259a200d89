"""Drawing spare rows, a pool at a time, and keeping those that meet the targets."""

import math
from collections.abc import Sequence

import numpy as np

from causynth.analyses.kept_effect import KeptEffect
from causynth.logic.grids import cells_of, repeats
from causynth.records import Array, Name
from causynth.synthesis.calibration.choosing import (
    MIN_ROWS_PER_EQUATION,
    Tilt,
    like_plain_rows,
    meeting_targets,
)
from causynth.synthesis.calibration.pool import GridPool, Pool, kept_analyses
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.calibration.tilting import draw_by_chances
from causynth.synthesis.conditions import Condition
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import concatenated, length, take
from causynth.synthesis.noise import MAX_BALANCED_ROWS
from causynth.synthesis.sampling import sample_values

MAX_POOL_ROWS = MAX_BALANCED_ROWS
"""So many are drawn with balanced noise and weighed in about a second, in 250 MB at most."""
LEAST_MULTIPLE = 3
USUAL_MULTIPLE = 8
"""Rows drawn for each one kept. No kind of row can become more times as common as the model has
it. A long sample, and one by rejection, take the least, since they take long."""
BLURRED_MULTIPLE_TIMES_PEOPLE = 2_000
GREATEST_MULTIPLE = 40
"""A blur is in standard errors, so the fewer the people, the further from the model it leads, and
the more rows it takes to get there."""
GRID_MULTIPLE = 30
"""Even a combination that the model draws a third as often as others is then all but sure."""
MAX_GRID_POOL_ROWS = 60_000
"""A grid's rows are all chosen from one pool, which must fit in memory."""
MIN_STEERED_ROWS = 100
"""Fewer come nearest to the targets by being all alike, so they are cut from a longer sample."""


def calibrated_values(
    model: Model,
    count: int,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
) -> dict[Name, Array]:
    """Encoded rows. Plain ones meet the model's targets.

    Rows under `do` or `given` must differ from those. They are tilted as plain rows would be, and
    so agree with them.
    """
    calibration = model.calibration
    fits_grid = 0 < count <= min(model.rows, MAX_GRID_POOL_ROWS // LEAST_MULTIPLE)
    if model.table_schema.grid and fits_grid and not (do or conditions):
        return _one_of_each_cell(model, count, rng)
    if calibration is None or not (count and calibration.equations):
        return sample_values(model, count, rng, do, conditions)
    calibration = to_keep_under(do, calibration, model)
    steered_count = max(count, min(MIN_STEERED_ROWS, model.people))
    values = _steered(model, calibration, steered_count, rng, do, conditions)
    return {name: column[:count] for name, column in values.items()}


def _one_of_each_cell(model: Model, count: int, rng: np.random.Generator) -> dict[Name, Array]:
    """Rows that repeat no combination of the grid, in its order."""
    values = _filling_the_grid(model, count, rng)
    cells = cells_of(values, model.table_schema.grid)
    calibration = model.calibration
    if calibration and calibration.equations and count >= min(MIN_STEERED_ROWS, model.people):
        tilted = Tilt.of(GridPool(model, calibration, values), count)
        is_chosen = meeting_targets(tilted, rng)
    else:
        is_chosen = draw_by_chances(np.full(len(cells), count / len(cells)), count, rng, cells)
    rows = np.flatnonzero(is_chosen)
    rows = rows[np.argsort(cells[rows])]
    return {name: column[rows] for name, column in values.items()}


def _filling_the_grid(model: Model, count: int, rng: np.random.Generator) -> dict[Name, Array]:
    """A pool with so many combinations. Of later draws it takes only the new ones."""
    grid = model.table_schema.grid
    multiple = min(GRID_MULTIPLE, MAX_GRID_POOL_ROWS // count)
    values = sample_values(model, multiple * count, rng, do={})
    for _ in range(GRID_MULTIPLE - multiple):
        if cells_of(values, grid).max() + 1 >= count:
            break
        both = concatenated([values, sample_values(model, count, rng, do={})])
        is_kept = ~repeats(both, grid)
        is_kept[: length(values)] = True
        values = take(both, is_kept)
    return values


def _steered(
    model: Model,
    calibration: Calibration,
    count: int,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
) -> dict[Name, Array]:
    multiple = _multiple(calibration, model.people, count, bool(conditions))
    most_kept = MAX_POOL_ROWS // multiple

    def pool_for(kept: int, do: Intervention, conditions: Sequence[Condition]) -> Pool:
        values = sample_values(model, multiple * kept, rng, do, conditions, asked_rows=count)
        return Pool(model, calibration, values)

    is_short = multiple * count < MIN_ROWS_PER_EQUATION * calibration.equations
    plain = None
    if do or conditions or is_short:
        plain = Tilt.of(pool_for(most_kept, {}, ()), most_kept)

    blocks = []
    tilted = None
    for rows in np.array_split(np.arange(count), math.ceil(count / most_kept)):
        pool = pool_for(len(rows), do, conditions)
        if plain is None:
            tilted = Tilt.of(pool, len(rows), like=tilted)
            is_chosen = meeting_targets(tilted, rng)
        else:
            is_chosen = like_plain_rows(pool, len(rows), plain, do, not conditions, rng)
        blocks.append(pool.take(is_chosen).values)
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def to_keep_under(do: Intervention, calibration: Calibration, model: Model) -> Calibration:
    """Setting a column that was not randomised makes common the rows that are rare in the real
    table. Statistics that lean on those few would hand their luck on to all."""
    if set(do) <= set(model.design.roots):
        return calibration
    weighted = [
        analysis.title
        for analysis in kept_analyses(model)
        if isinstance(analysis, KeptEffect) and analysis.is_weighted
    ]
    declared = {
        title: kept for title, kept in calibration.declared.items() if title not in weighted
    }
    return calibration.model_copy(update={"declared": declared, "variances": {}, "contrasts": []})


def _multiple(calibration: Calibration, people: int, count: int, by_rejection: bool) -> int:
    if calibration.blur.noise:
        wanted = BLURRED_MULTIPLE_TIMES_PEOPLE // people
        return int(np.clip(wanted, USUAL_MULTIPLE, GREATEST_MULTIPLE))
    if by_rejection:
        return LEAST_MULTIPLE
    return int(np.clip(MAX_POOL_ROWS // count, LEAST_MULTIPLE, USUAL_MULTIPLE))
