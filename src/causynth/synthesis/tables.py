"""One part of a sample: the main table's rows, and those of its linked tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causynth.data.links import MAIN_TABLE
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.records import Array, Name
from causynth.synthesis.amounts import Amount
from causynth.synthesis.calibration.steering import calibrated_values
from causynth.synthesis.conditions import Condition
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.drawn import DrawnTable
from causynth.synthesis.nested.helpers import length
from causynth.synthesis.nested.sampling import Sampler
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing
from causynth.synthesis.sampling import sample_values

PLAIN_ROWS = 2_000
"""Of the main table. The children of so many show how calibration tilts a linked table."""
MIN_STEERED_SHARE = 0.5
"""Of those, or of the real rows. The children of fewer could meet the targets only by being odd."""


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
    drawn = DrawnTable(_main_values(model, amount, rng, do, conditions), linked={})
    if model.linked and (with_linked or _sums_up_children(schema)):
        drawing = Drawing(rng, model.recipe.balanced)
        plain = None
        if do or conditions or _is_short(model, drawn.values):
            plain = _plain_tables(model, drawing)
        summing = Summing.under(model, do, conditions)
        drawn = DrawnTable.of(model, drawn.values, model.linked, summing, drawing, plain)
    main = schema.decode(drawn.values, first_id)
    return {MAIN_TABLE: main, **dict(drawn.linked_frames(schema, main, first_id))}


def _main_values(
    model: Model,
    amount: Amount,
    rng: np.random.Generator,
    do: Intervention,
    conditions: Sequence[Condition],
) -> dict[Name, Array]:
    if model.hierarchy is None:
        return calibrated_values(model, amount.count, rng, do, conditions)
    return Sampler.of(model, rng, do).sample(amount, conditions)


def _is_short(model: Model, values: Values) -> bool:
    return length(values) < MIN_STEERED_SHARE * min(model.rows, PLAIN_ROWS)


def _plain_tables(model: Model, drawing: Drawing) -> DrawnTable | None:
    """If the linked tables have targets."""
    if model.calibration is None or not model.calibration.linked:
        return None
    values = _main_values(model, Amount(min(model.rows, PLAIN_ROWS)), drawing.rng, {}, ())
    return DrawnTable.of(model, values, model.linked, Summing(model.table_schema), drawing)


def _sums_up_children(schema: Schema) -> bool:
    return any(link.table.summaries for link in schema.linked.values())


def plain_values(
    model: Model, rows: int, rng: np.random.Generator, do: Intervention
) -> dict[Name, Array]:
    """Encoded rows of the main table, without calibration."""
    if model.hierarchy is None:
        return sample_values(model, rows, rng, do)
    return Sampler.of(model, rng, do).plain(Amount(rows))
