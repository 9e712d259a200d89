"""Choosing the members of drawn clusters.

Clusters are few and large, so a choice among whole ones cannot undo many faults of the model.
"""

import math

import numpy as np

from causynth.data.nesting import PERSON, UNIT
from causynth.synthesis.calibration.choosing import Tilt
from causynth.synthesis.calibration.likeness import groups_of
from causynth.synthesis.calibration.rival_pools import GROUP, MemberPool
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.calibration.tilting import draw_by_chances
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, concatenated, length, take
from causynth.synthesis.nested.stage import Drawing

MIN_ROWS = 10_000
"""In shorter tables it gained little over whole clusters, and took several times as long."""
RIVALS = 3
"""For each place. Two could hardly move 70 statistics by two clustered errors each."""
MAX_BLOCK_ROWS = 100_000
"""Of the rivals that are weighed at once, which bounds the memory."""


def needs_steered_members(model: Model, calibration: Calibration) -> bool:
    """A blur is in errors of whole clusters, and only odd members could follow it."""
    is_clustered = model.table_schema.nesting.cluster is not None
    is_exact = bool(calibration.lines) and calibration.is_exact
    return is_clustered and is_exact and model.rows >= MIN_ROWS


def steered_members(
    model: Model, calibration: Calibration, places: Cells, drawing: Drawing
) -> Cells:
    """People for these places, who meet the lines. Declared answers are left to the clusters."""
    assert model.hierarchy is not None
    schema = model.table_schema
    of_lines = calibration.model_copy(update={"declared": {}})
    rows_per_person = model.rows / model.people
    count = length(places)
    blocks = min(math.ceil(RIVALS * count * rows_per_person / MAX_BLOCK_ROWS), count)
    chosen = []
    for block in np.array_split(np.arange(count), blocks):
        rivals = np.repeat(block, RIVALS)
        drawn = model.hierarchy.draw_people(take(places, rivals), drawing)
        nodes = {name: drawn[name] for name in (*schema.nodes, UNIT, PERSON)}
        values = schema.complete(nodes, length(nodes))
        draws = values[PERSON]
        groups = groups_of(schema.nesting, values)
        pool = MemberPool(
            model, of_lines, values | {UNIT: draws, GROUP: groups}, rows_per_person, rivals
        )
        chances = Tilt.of(pool, len(block)).chances
        is_chosen = draw_by_chances(chances, len(block), drawing.rng, pool.cells)
        chosen.append(take(values | {PERSON: rivals[draws]}, is_chosen[draws]))
    return concatenated(chosen)
