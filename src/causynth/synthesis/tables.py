"""One part of a sample: the main table's rows, and those of its linked tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.data.links import MAIN_TABLE
from causynth.data.schema import Schema
from causynth.records import Array, Name
from causynth.synthesis.amounts import Amount
from causynth.synthesis.calibration.steering import calibrated_values
from causynth.synthesis.conditions import Condition
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.linked import DrawnTable
from causynth.synthesis.nested.sampling import Sampler
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing
from causynth.synthesis.sampling import sample_values


def sample_tables(
    model: Model,
    amount: Amount,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
    first_id: int = 0,
    with_linked: bool = True,
) -> dict[str, pd.DataFrame]:
    schema = model.table_schema
    if model.hierarchy is None:
        values = calibrated_values(model, amount.count, rng, do, conditions)
    else:
        values = Sampler.of(model, rng, do).sample(amount, conditions)
    linked = model.linked if with_linked or _sums_up_children(schema) else {}
    summing = Summing(schema, do, bool(do), conditions)
    drawn = DrawnTable.of(values, linked, summing, Drawing(rng, model.recipe.balanced))
    main = schema.decode(drawn.values, first_id)
    return {MAIN_TABLE: main, **dict(drawn.linked_frames(schema, main, first_id))}


def _sums_up_children(schema: Schema) -> bool:
    return any(link.table.summaries for link in schema.linked.values())


def plain_values(
    model: Model, rows: int, rng: np.random.Generator, do: Intervention
) -> dict[Name, Array]:
    """Encoded rows of the main table, without calibration."""
    if model.hierarchy is None:
        return sample_values(model, rows, rng, do)
    return Sampler.of(model, rng, do).plain(Amount(rows))
