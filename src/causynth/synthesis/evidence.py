"""How much real evidence stands behind a synthetic table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causynth.data.cells import learned_column
from causynth.records import Name
from causynth.synthesis.conditions import conditions_of, meets_all
from causynth.synthesis.interventions import checked_intervention
from causynth.synthesis.model import Model
from causynth.synthesis.sampling import PILOT_ROWS, part_rows
from causynth.synthesis.tables import plain_values

FEWEST_PEOPLE = 3
"""The least from which an interval can be had. It is then very wide, as it should be."""


def people_behind_answer(
    model: Model,
    do: Mapping[Name, Any],
    given: Mapping[Name, Any],
    is_undeclared: bool,
    rng: np.random.Generator,
) -> int:
    """The people that the model learned from, times the share of them that the question is about.

    Those are the people who meet the condition, and who had the level that is set. The shares are
    the model's own, since exact counts under two close conditions could be subtracted. A blur
    makes them worth fewer, if the answer `is_undeclared`.
    """
    checked_intervention(model, do)
    schema = model.table_schema
    pilot_rows = min(PILOT_ROWS, part_rows(model))

    def share_meeting(wanted: Mapping[Name, Any], under: Mapping[Name, Any]) -> float:
        if not wanted:
            return 1.0
        values = plain_values(model, pilot_rows, rng, checked_intervention(model, under))
        return float(meets_all(conditions_of(schema, wanted), values, pilot_rows).mean())

    # Nobody has exactly the dose that is set, and its answer rests on the whole curve.
    set_levels = {
        name: value for name, value in do.items() if learned_column(schema, name, "do").span is None
    }
    share = share_meeting(set_levels, under={}) * share_meeting(given, under=do)
    if model.calibration is not None and is_undeclared:
        share /= model.calibration.variance_ratio
    return max(round(model.learned_people * share), FEWEST_PEOPLE)
