"""What given rows would have been under an intervention, each keeping its own noise."""

import math

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.redrawing import ATTEMPTS_PER_REACH, keep_rules
from causynth.synthesis.rows import Rows
from causynth.synthesis.sampling import part_rows
from causynth.text import quoted

ATTEMPTS_WITH_OWN_NOISE = 4 * ATTEMPTS_PER_REACH
"""A row's own noise is only partly known, so another try may keep a rule. After so many failures
the row gets fresh noise."""
ROUNDING = 1e-12
"""Two values that differ by less than this share of their size are the same value."""


def counterfactual(
    model: Model, frame: pd.DataFrame, do: Intervention, rng: np.random.Generator
) -> pd.DataFrame:
    """Cells that the intervention does not change stay as they were, ids and rare labels too."""
    schema = model.table_schema
    actual = _encoded(frame, schema)
    results = {name: values.copy() for name, values in actual.items()}
    nodes = Rows(schema, {name: actual[name] for name in schema.nodes}, len(frame))
    part_count = max(math.ceil(len(frame) / part_rows(model)), 1)
    for rows in np.array_split(np.arange(len(frame)), part_count):
        before = nodes.take(rows)
        after = _replay(model, before, do, rng)
        # A derived cell that is a little off its formula stays so, unless its sources change.
        old = schema.complete(before.values, len(rows), do)
        new = schema.complete(after.values, len(rows), do)
        for name, values in results.items():
            values[rows] = np.where(_differ(old[name], new[name]), new[name], values[rows])

    changed = frame.copy()
    for name in frame.columns.intersection(list(results)):
        is_new = _differ(actual[name], results[name])
        if is_new.any():
            changed[name] = _with_new_cells(frame[name], schema.named[name], results[name], is_new)
    return changed


def _encoded(frame: pd.DataFrame, schema: Schema) -> dict[Name, Array]:
    learned = [column.name for column in schema.columns if not column.is_replaced]
    absent = [name for name in learned if name not in frame]
    if absent:
        raise InputError(f"The rows lack the column(s) {quoted(absent)}.")
    try:
        values = schema.encode(frame.reindex(columns=list(schema.named)), clip=False)
    except (TypeError, ValueError):
        raise InputError("The rows hold text where the real table has numbers or dates.") from None
    for name in schema.nodes:
        if name in frame and not schema.named[name].gaps and np.isnan(values[name]).any():
            raise InputError(f'"{name}" has an empty cell or a level that the model has not seen.')
    return values


def _replay(model: Model, actual: Rows, do: Intervention, rng: np.random.Generator) -> Rows:
    def walk(pending: Array, first_steps: Array, attempt: int) -> Rows:
        """Every step is replayed, since one that `do` does not reach stays as it is anyway."""
        before = actual.take(pending)
        after = actual.take(pending)
        keep_noise = attempt < ATTEMPTS_WITH_OWN_NOISE
        for mechanism in model.mechanisms:
            mechanism.replay(before, after, do, keep_noise, rng)
        return after

    rows = actual.take(np.arange(actual.count))
    keep_rules(rows, model.structure.plan, do, walk)
    return rows


def _with_new_cells(old: pd.Series, column: Column, values: Array, is_new: Array) -> pd.Series:
    # The other rows may hold values that the column cannot spell, so a new one stands in for them.
    stand_in = values[is_new][0]
    new = column.decode(np.where(is_new, values, stand_in)).set_axis(old.index)
    if not isinstance(old.dtype, pd.CategoricalDtype):
        return new.where(is_new, old)
    new_levels = pd.Index(new.dropna().unique().tolist())
    levels = old.cat.categories.union(new_levels, sort=False)
    cells = new.astype(object).where(is_new, old.astype(object))
    return cells.astype(pd.CategoricalDtype(levels, old.cat.ordered))


def _differ(a: Array, b: Array) -> Array:
    return ~np.isclose(a, b, rtol=ROUNDING, atol=0, equal_nan=True)
