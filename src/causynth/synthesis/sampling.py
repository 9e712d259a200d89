"""Drawing rows by walking a model's plans."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causynth.errors import InputError, quoted
from causynth.records import Array, Name
from causynth.synthesis.engines.base import stack
from causynth.synthesis.model import Model, Node, variables
from causynth.synthesis.noise import BalancedNoise, Noise
from causynth.synthesis.plans import Plan
from causynth.table.columns import Column

PART_CELLS = 2_000_000
MAX_REDRAWS = 300
LOCAL_REDRAWS = 8


def part_rows(model: Model[Any, Any]) -> int:
    """Rows are drawn in parts of this size, each from its own seed, so parts can be drawn anywhere."""
    return min(100_000, PART_CELLS // len(model.table.columns))


def sample_values(
    model: Model[Any, Any], rows: int, rng: np.random.Generator, fixed: Mapping[Name, float]
) -> dict[Name, Array]:
    """Encoded rows that keep every rule. The `fixed` nodes are set instead of drawn."""
    plans = model.structure.plans
    shares = np.cumsum([0, *(plan.weight for plan in plans)])
    counts = np.diff(np.floor(shares / shares[-1] * rows + rng.random()).astype(int))
    parts = [_sample_plan(model, plan, count, rng, fixed) for plan, count in zip(plans, counts, strict=True)]
    order = rng.permutation(rows)
    return {name: np.concatenate([part[name] for part in parts])[order] for name in model.table.named}


def _sample_plan(
    model: Model[Any, Any], plan: Plan, rows: int, rng: np.random.Generator, fixed: Mapping[Name, float]
) -> dict[Name, Array]:
    """A row that breaks a rule is redrawn from the rule's last column on; if that fails, from earlier."""
    schema, position = model.table, {name: i for i, name in enumerate(plan.order)}
    nodes = {name: np.full(rows, fixed.get(name, np.nan)) for name in position}
    noise = (BalancedNoise if model.recipe.balanced else Noise)(rows, rng)
    pending, start = np.arange(rows), np.zeros(rows, dtype=int)
    for attempt in range(MAX_REDRAWS):
        drawn = _walk(
            model, plan, {name: values[pending] for name, values in nodes.items()}, start, noise, fixed
        )
        for name, values in drawn.items():
            nodes[name][pending] = values
        complete = schema.complete(drawn, len(pending), fixed)
        start, broken = np.full(len(pending), len(position)), []
        for rule in schema.rules:
            if (where := rule.broken(complete)).any():
                steps = [
                    position[node]
                    for name in rule.columns
                    for node in schema.sources[name]
                    if node not in fixed
                ]
                reach = (max(steps, default=0), min(steps, default=0), 0)[min(attempt // LOCAL_REDRAWS, 2)]
                start[where], broken = np.minimum(start[where], reach), rule.columns
        if not broken:
            return schema.complete(nodes, rows, fixed)
        pending, start = pending[start < len(position)], start[start < len(position)]
        noise = Noise(len(pending), rng)
    raise InputError(
        f"No rows could be drawn that keep the rule on {quoted(broken)}. "
        "Join these columns in the graph, or choose an intervention that the rule allows."
    )


def _walk(
    model: Model[Any, Any],
    plan: Plan,
    values: dict[Name, Array],
    start: Array,
    noise: Noise,
    fixed: Mapping[Name, float],
) -> dict[Name, Array]:
    """Draw each row's steps from its `start` on."""
    told = {}
    for i, step in enumerate(plan.steps):
        rows = np.flatnonzero(start <= i)
        if step.column not in fixed and len(rows):
            x = stack([each.values[rows] for name in step.parents for each in told[name]], len(rows))
            values[step.column][rows] = _draw(
                model.node_of[step], model.table.named[step.column], x, noise, rows
            )
        told[step.column] = variables(model.table, step.column, values)
        for each in told[step.column]:
            noise.observe(each.values, each.levels)
    return values


def _draw(node: Node[Any, Any], column: Column, x: Array, noise: Noise, rows: Array) -> Array:
    states = node.state.draw(x, noise.draw()[rows]) if node.state else np.zeros(len(x), dtype=int)
    values, inside = column.from_states(states), column.in_span(states)
    if column.span and inside.any():
        drawn = node.number.draw(x[inside], noise.draw()[rows][inside]) if node.number else column.span.centre
        values[inside] = column.span.settle(np.asarray(drawn))
    return values
