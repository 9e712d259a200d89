"""What given rows would have been under an intervention: each keeps its own noise (Pearl's three steps).

A number keeps its quantile among rows with its parents. A category keeps its Gumbel noise (Oberst and
Sontag 2019), so it changes only towards a level that became relatively more likely.
"""

from typing import Any

import numpy as np
import pandas as pd

from causynth.data.columns import Column
from causynth.errors import InputError
from causynth.records import Array
from causynth.synthesis.model import Model, Node, parent_matrix
from causynth.synthesis.plans import Plan
from causynth.synthesis.questions import Fixed
from causynth.synthesis.sampling import LOCAL_REDRAWS, Rows, keep_rules, part_rows, shares_of
from causynth.text import quoted


def counterfactual(
    model: Model[Any, Any], frame: pd.DataFrame, fixed: Fixed, rng: np.random.Generator
) -> pd.DataFrame:
    """Cells that the intervention does not change stay exactly as they were, ids and rare labels included."""
    schema, plans = model.table, model.structure.plans
    if absent := [
        name
        for name, column in schema.named.items()
        if name not in frame and not column.is_replaced
    ]:
        raise InputError(f"The rows lack the column(s) {quoted(absent)}.")
    try:
        actual = schema.encode(frame.reindex(columns=list(schema.named)), clip=False)
    except (TypeError, ValueError):
        raise InputError("The rows hold text where the real table has numbers or dates.") from None
    for name in schema.nodes:
        if name in frame and not schema.named[name].gaps and np.isnan(actual[name]).any():
            raise InputError(f'"{name}" has an empty cell or a level that the model has not seen.')
    result = {name: values.copy() for name, values in actual.items()}
    groups = np.split(
        rng.permutation(len(frame)), np.cumsum(shares_of(plans, len(frame), rng))[:-1]
    )
    for plan, group in zip(plans, groups, strict=True):
        for rows in np.array_split(group, len(group) // part_rows(model) + 1):
            before = {name: actual[name][rows] for name in plan.order}
            old, new = (
                schema.complete(nodes, len(rows), fixed)
                for nodes in (before, _replay(model, plan, before, fixed, rng))
            )
            for name in result:
                result[name][rows] = np.where(
                    _differ(old[name], new[name]), new[name], actual[name][rows]
                )
    changed = frame.copy()
    for name in frame.columns.intersection(list(result)):
        if (where := _differ(actual[name], result[name])).any():
            cells = schema.named[name].decode(np.where(where, result[name], result[name][where][0]))
            changed[name] = _merged(frame[name], cells.set_axis(frame.index), where)
    return changed


def _merged(old: pd.Series, new: pd.Series, where: Array) -> pd.Series:
    if not isinstance(old.dtype, pd.CategoricalDtype):
        return new.where(where, old)
    levels = old.cat.categories.union(pd.Index(new.dropna().unique().tolist()), sort=False)
    return (
        new.astype(object)
        .where(where, old.astype(object))
        .astype(pd.CategoricalDtype(levels, old.cat.ordered))
    )


def _replay(
    model: Model[Any, Any], plan: Plan, actual: Rows, fixed: Fixed, rng: np.random.Generator
) -> Rows:
    schema = model.table

    def walk(pending: Array, start: Array, attempt: int) -> Rows:
        before = {name: values[pending] for name, values in actual.items()}
        after = {name: values.copy() for name, values in before.items()}
        for step in plan.steps:
            name, column = step.column, schema.named[step.column]
            if len(fixed.get(name, ())) == 1:
                after[name][:] = fixed[name][0]
                continue
            old, new = (
                parent_matrix(schema, step.parents, values, len(pending))
                for values in (before, after)
            )
            moved = (old != new).any(axis=1) | (name in fixed)
            if moved.any():
                # A row whose own noise keeps breaking a rule gets fresh noise.
                known = before[name][moved] if attempt < 4 * LOCAL_REDRAWS else None
                after[name][moved] = _transport(
                    model.node_of[step], column, old[moved], new[moved], known, fixed.get(name), rng
                )
        return after

    return keep_rules(
        schema, plan, {name: values.copy() for name, values in actual.items()}, fixed, walk
    )


def _transport(
    node: Node[Any, Any],
    column: Column,
    old: Array,
    new: Array,
    actual: Array | None,
    allowed: Array | None,
    rng: np.random.Generator,
) -> Array:
    was = None if actual is None else column.states(actual)
    states = np.zeros(len(new), dtype=int)
    if node.state:
        chances = node.state.probabilities(new) + 1e-12
        if allowed is not None:
            chances *= np.isin(np.arange(column.n_states), column.states(allowed))
        states = (chances / _waiting_times(node.state.probabilities(old) + 1e-12, was, rng)).argmax(
            axis=1
        )
    values, inside = column.from_states(states), column.in_span(states)
    if column.span and node.number and inside.any():
        noise, misfit = rng.random(len(new)), np.zeros(len(new))
        if actual is not None and was is not None and (kept := inside & column.in_span(was)).any():
            least, greatest = node.number.noise_range(old[kept], actual[kept])
            noise[kept] = (least + noise[kept] * (greatest - least)).clip(1e-9, 1 - 1e-9)
            misfit[kept] = actual[kept] - node.number.draw(old[kept], noise[kept])
        values[inside] = column.span.settle(
            node.number.draw(new[inside], noise[inside]) + misfit[inside], unseen=True
        )
    return values


def _waiting_times(chances: Array, winners: Array | None, rng: np.random.Generator) -> Array:
    """exp(−Gumbel noise), given that the winners had the largest chance / time."""
    times = rng.exponential(size=chances.shape)
    if winners is not None:
        times[np.arange(len(winners)), winners] = 0
        times += chances * rng.exponential(size=(len(winners), 1))
    return times


def _differ(a: Array, b: Array) -> Array:
    return ~np.isclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
