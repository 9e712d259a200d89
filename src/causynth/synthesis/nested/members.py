"""Choosing the members of drawn clusters.

Clusters are few and large, so a choice among whole ones cannot undo many faults of the model.
"""

import math

import numpy as np

from causynth.data.nesting import PERSON, UNIT
from causynth.synthesis.calibration.choosing import Tilt, meeting_targets
from causynth.synthesis.calibration.rival_pools import MemberPool
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, concatenated, length, take
from causynth.synthesis.nested.stage import Drawing

RIVALS = 3
"""For each place. Two could hardly move 70 statistics by two clustered errors each."""
MAX_BLOCK_ROWS = 100_000
"""Of the rivals that are weighed at once, which bounds the memory."""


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
        pool = MemberPool(model, of_lines, values | {UNIT: draws}, rows_per_person, rivals)
        is_chosen = meeting_targets(Tilt.of(pool, len(block)), drawing.rng)
        chosen.append(take(values | {PERSON: rivals[draws]}, is_chosen[draws]))
    return concatenated(chosen)
