"""What given rows would have been under an intervention, each keeping its own noise."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.data.nesting import PERSON, UNIT
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.logic.summaries import missed
from causynth.records import Array, Name
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.course import IS_LOST
from causynth.synthesis.nested.helpers import Cells
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing
from causynth.synthesis.rows import Rows
from causynth.synthesis.sampling import part_rows
from causynth.synthesis.walking import replayed
from causynth.text import quoted

ROUNDING = 1e-12
"""Two values that differ by less than this share of their size are the same value."""


def counterfactual(
    model: Model, frame: pd.DataFrame, do: Intervention, rng: np.random.Generator
) -> pd.DataFrame:
    """Cells that the intervention does not change stay as they were, ids and rare labels too."""
    schema = model.table_schema
    actual = _encoded(frame, schema)
    results = {name: values.copy() for name, values in actual.items()}
    is_lost = np.zeros(len(frame), dtype=bool)
    for rows, before, after in _replays(model, frame, actual, do, rng):
        is_lost[rows] = after.get(IS_LOST, False)
        # A derived cell that is a little off its formula stays so, unless its sources change.
        old = schema.complete(before, len(rows), do)
        new = schema.complete(after, len(rows), do)
        if schema.computed_in_units and len(rows):
            new = _summed_up(old, new, is_lost[rows], Summing.under(model, do))
        for name, values in results.items():
            values[rows] = np.where(_differ(old[name], new[name]), new[name], values[rows])

    changed = frame.copy()
    for name in frame.columns.intersection(list(results)):
        is_new = _differ(actual[name], results[name])
        if is_new.any():
            changed[name] = _with_new_cells(frame[name], schema.named[name], results[name], is_new)
    return changed[~is_lost] if is_lost.any() else changed


def _summed_up(old: Values, new: Values, is_lost: Array, summing: Summing) -> Cells:
    """A summary follows its rows if all of them were given, as its actual value shows."""
    without_lost: Cells = {name: np.where(is_lost, -1, old[name]) for name in (UNIT, PERSON)}
    of_old = summing.statistics(old)
    statistics = {}
    schema = summing.schema
    units = {
        each.column: each.units(schema.nesting, old[UNIT], old[PERSON]) for each in schema.standings
    }
    for name, of_new in summing.statistics({**new, **without_lost}).items():
        is_whole = ~missed(schema.named[name], old[name], of_old[name])
        if name in units:  # A lone row is always the first of those that were given.
            of_units = pd.Series(is_whole).groupby(units[name])
            is_whole = (of_units.transform("all") & (of_units.transform("size") > 1)).to_numpy()
        by_rows = np.where(of_new == of_old[name], old[name], of_new)
        statistics[name] = np.where(is_whole, by_rows, new[name])
    return summing.overwritten(new, statistics)


def _encoded(frame: pd.DataFrame, schema: Schema) -> dict[Name, Array]:
    learned = [column.name for column in schema.columns if not column.is_replaced]
    absent = [name for name in dict.fromkeys([*learned, *schema.unit_ids]) if name not in frame]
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


def _replays(
    model: Model, frame: pd.DataFrame, actual: Values, do: Intervention, rng: np.random.Generator
) -> Iterator[tuple[Array, Values, Values]]:
    """Some rows' numbers, and their nodes as they are and under `do`."""
    schema = model.table_schema
    nodes = Rows(schema, {name: actual[name] for name in schema.nodes}, len(frame))
    if model.hierarchy is not None and len(frame):
        whole = frame.reindex(columns=list(schema.named)).reset_index(drop=True)
        ordered = Dataset.of_synthetic(whole, schema).in_order()
        rows = ordered.frame.index.to_numpy()
        numbers = {name: ordered.numbered_values[name] for name in (UNIT, PERSON)}
        visits = nodes.take(rows).values | numbers
        yield rows, visits, model.hierarchy.replay(visits, Drawing(rng, False, do))
        return
    part_count = max(math.ceil(len(frame) / part_rows(model)), 1)
    for rows in np.array_split(np.arange(len(frame)), part_count):
        before = nodes.take(rows)
        yield rows, before.values, replayed(before, before, model.mechanisms, do, rng).values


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
