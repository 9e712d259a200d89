"""Drawing rows by walking a model's plans."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from causynth.arrays import stack
from causynth.data.columns import Column
from causynth.data.relations import Within
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.synthesis.engines.base import Variable, choose_by
from causynth.synthesis.model import Model, Node, variables
from causynth.synthesis.noise import BalancedNoise, Noise
from causynth.synthesis.plans import Plan
from causynth.synthesis.questions import Condition, Fixed
from causynth.text import quoted

PART_CELLS = 2_000_000
MAX_REDRAWS = 300
LOCAL_REDRAWS = 8
PILOT_ROWS = 20_000
MAX_DRAWN_CELLS = 200_000_000

Rows = dict[Name, Array]


def part_rows(model: Model[Any, Any]) -> int:
    """Rows are drawn in parts of this size, each from its own seed, so parts can be drawn anywhere."""
    return min(100_000, PART_CELLS // len(model.table.columns))


def sample_values(
    model: Model[Any, Any], rows: int, rng: np.random.Generator, fixed: Fixed
) -> Rows:
    """Encoded rows that keep every rule."""
    plans = [_root_categories_first(plan, model.table) for plan in model.structure.plans]
    parts = [
        _sample_plan(model, plan, count, rng, fixed)
        for plan, count in zip(plans, shares_of(plans, rows, rng), strict=True)
    ]
    return _joined(parts, rng.permutation(rows))


def sample_given(
    model: Model[Any, Any],
    rows: int,
    rng: np.random.Generator,
    fixed: Fixed,
    given: Sequence[Condition],
) -> Rows:
    """Rows that meet the conditions, by rejection. That is exact wherever the columns stand in the plan."""
    parts: list[Rows] = []
    drawn = kept = 0
    while kept < rows or not parts:
        size = min(
            int(1.2 * (rows - kept) * drawn / kept) + 100 if kept else PILOT_ROWS, part_rows(model)
        )
        values = sample_values(model, size, rng, fixed)
        meets = np.all([condition.holds(values) for condition in given], axis=0)
        parts.append({name: column[meets] for name, column in values.items()})
        drawn, kept = drawn + size, kept + int(meets.sum())
        if len(parts) == 1:
            _refuse_rare(model, given, kept / drawn, rows)
    return _joined(parts, np.arange(rows))


def shares_of(plans: Sequence[Plan], rows: int, rng: np.random.Generator) -> Array:
    reached = np.cumsum([0, *(plan.weight for plan in plans)])
    return np.diff(np.floor(reached / reached[-1] * rows + rng.random()).astype(int))


def keep_rules(
    schema: Schema, plan: Plan, nodes: Rows, fixed: Fixed, draw: Callable[[Array, Array, int], Rows]
) -> Rows:
    """Fill `nodes` with rows that keep the rules.

    `draw` takes row numbers, the step from which to draw each, and the attempt. A row that breaks a rule
    is redrawn from the rule's last column on, and if that keeps failing, from earlier.
    """
    position, rows = (
        {name: i for i, name in enumerate(plan.order)},
        len(next(iter(nodes.values()), ())),
    )
    rules = [
        rule for rule in schema.rules if not (fixed and isinstance(rule, Within) and rule.observed)
    ]
    pending, start = np.arange(rows), np.zeros(rows, dtype=int)
    for attempt in range(MAX_REDRAWS):
        drawn = draw(pending, start, attempt)
        for name, values in drawn.items():
            nodes[name][pending] = values
        complete = schema.complete(drawn, len(pending), fixed)
        start, broken = np.full(len(pending), len(position)), None
        for rule in rules:
            if (where := rule.broken(complete)).any():
                steps = [
                    position[node] for name in rule.columns for node in schema.sources[name]
                ] or [0]
                reach = (max(steps), min(steps), 0)[min(attempt // LOCAL_REDRAWS, 2)]
                # Redrawing what comes before a set column would turn the intervention into a condition.
                reach = max([reach, *(step for step in steps if plan.order[step] in fixed)])
                start[where], broken = np.minimum(start[where], reach), rule.columns
        if broken is None:
            return nodes
        pending, start = pending[start < len(position)], start[start < len(position)]
    advice = (
        "Choose an intervention that the rule allows."
        if fixed
        else "Check the rule, and the columns' kinds."
    )
    raise InputError(
        f"No rows could be drawn that keep the rule on {quoted(broken or ())}. {advice}"
    )


def _refuse_rare(
    model: Model[Any, Any], given: Sequence[Condition], share: float, rows: int
) -> None:
    names, people = quoted(condition.column for condition in given), model.recipe.min_people
    if share * model.people < people:
        raise InputError(
            f"given: the condition on {names} is too rare: it describes fewer than {people} real people, or "
            'almost no drawn row. Widen it; a number takes a range, such as {"min": 60, "max": 70}.'
        )
    if rows / share * len(model.table.nodes) > MAX_DRAWN_CELLS:
        raise InputError(
            f"given: only {share:.2%} of rows meet the condition on {names}. Ask for fewer rows."
        )


def _joined(parts: list[Rows], order: Array) -> Rows:
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _root_categories_first(plan: Plan, schema: Schema) -> Plan:
    """Noise balances a number across categories far better than a category across numbers."""
    steps = sorted(
        plan.steps, key=lambda step: bool(step.parents or schema.named[step.column].span)
    )
    return plan.model_copy(update={"steps": tuple(steps)})


def _sample_plan(
    model: Model[Any, Any], plan: Plan, rows: int, rng: np.random.Generator, fixed: Fixed
) -> Rows:
    schema, nodes = model.table, {name: np.full(rows, np.nan) for name in plan.order}
    affected = plan.downstream(fixed)

    def walk(pending: Array, start: Array, attempt: int) -> Rows:
        noise = (BalancedNoise if model.recipe.balanced and not attempt else Noise)(
            len(pending), rng
        )
        values, told = (
            {name: column[pending] for name, column in nodes.items()},
            dict[Name, list[Variable]](),
        )
        for i, step in enumerate(plan.steps):
            name, at = step.column, np.flatnonzero(start <= i)
            if len(at):
                x = stack(
                    [each.values[at] for parent in step.parents for each in told[parent]], len(at)
                )
                uniform = partial(
                    noise.draw, x[:, :0] if set(step.parents) == set(step.doubtful) else x
                )
                node, column = model.node_of[step], schema.named[name]
                values[name][at] = (
                    _set(node, column, x, uniform, fixed[name])
                    if name in fixed
                    else _draw(node, column, x, uniform, name in affected)
                )
            told[name] = variables(schema, name, values)
            for each in told[name]:
                noise.observe(each.values, each.levels)
        return values

    return schema.complete(keep_rules(schema, plan, nodes, fixed, walk), rows, fixed)


def _draw(
    node: Node[Any, Any], column: Column, x: Array, uniform: Callable[[], Array], is_affected: bool
) -> Array:
    states = node.state.draw(x, uniform()) if node.state else np.zeros(len(x), dtype=int)
    values, inside = column.from_states(states), column.in_span(states)
    if column.span and inside.any():
        drawn = (
            node.number.draw(x[inside], uniform()[inside])
            if node.number
            else np.array(column.span.centre)
        )
        values[inside] = column.span.settle(drawn, unseen=is_affected)
    return values


def _set(
    node: Node[Any, Any], column: Column, x: Array, uniform: Callable[[], Array], allowed: Array
) -> Array:
    """Among several allowed levels, the column's own mechanism chooses."""
    if len(allowed) == 1 or node.state is None:
        return np.full(len(x), allowed[0])
    return allowed[
        choose_by(node.state.probabilities(x)[:, column.states(allowed)] + 1e-12, uniform())
    ]
