"""Keeping the schema's rules, by drawing again the rows that break one."""

from collections.abc import Callable

import numpy as np

from causynth.data.rules import Rule
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.plans import Plan
from causynth.synthesis.rows import Rows
from causynth.text import quoted

MAX_ATTEMPTS = 300
"""A rule that a row still breaks after so many draws is taken as impossible to keep."""
MAX_ATTEMPTS_FOR_FOUND_RULES = 60
"""Nobody asked for these, so they never stop a run. The gate judges the rows that break one.
A computed column's real range gets every attempt, since a row outside it may be absurd."""
ATTEMPTS_PER_REACH = 8
"""A redraw reaches back to the rule's last column, then to its first, and then over the whole row.
A short reach disturbs the distribution least, so each is tried this often before the next."""

Draw = Callable[[Array, Array, int], Rows]
"""Takes the rows' numbers, the step from which to draw each of them, and the attempt."""


def keep_rules(rows: Rows, plan: Plan, do: Intervention, draw: Draw) -> None:
    """Fill `rows` with draws that break no rule."""
    schema = rows.schema
    rules = [rule for rule in schema.rules if not _may_be_broken(rule, schema, plan, do)]
    no_redraw = len(plan.steps)
    pending = np.arange(rows.count)
    first_steps = np.zeros(rows.count, dtype=int)
    for attempt in range(MAX_ATTEMPTS):
        drawn = draw(pending, first_steps, attempt)
        for name, values in drawn.values.items():
            rows.put(name, values, pending)

        if attempt == MAX_ATTEMPTS_FOR_FOUND_RULES:
            rules = [rule for rule in rules if not (rule.observed and len(rule.columns) > 1)]
        if attempt == MAX_ATTEMPTS - 1:
            rules = [rule for rule in rules if not rule.observed]
        complete = schema.exact(schema.complete(drawn.values, drawn.count, do))
        first_steps = np.full(drawn.count, no_redraw)
        broken_rules = []
        for rule in rules:
            is_broken = rule.broken(complete)
            if is_broken.any():
                first_step = _first_step_to_redraw(rule, schema, plan, do, attempt)
                first_steps[is_broken] = np.minimum(first_steps[is_broken], first_step)
                broken_rules.append(rule)
        if not broken_rules:
            return
        is_pending = first_steps < no_redraw
        pending = pending[is_pending]
        first_steps = first_steps[is_pending]
    raise _impossible(broken_rules[-1], do)


def _may_be_broken(rule: Rule, schema: Schema, plan: Plan, do: Intervention) -> bool:
    """By an intervention: a real range, or a found rule whose last column cannot answer it.

    That column is then set itself, or is no effect of what is set. None turns round an order of
    dates.
    """
    if not (do and rule.observed) or schema.orders_dates(rule):
        return False
    if len(rule.columns) == 1:
        return True
    nodes = _nodes_of(rule, schema)
    reached = plan.downstream(do)
    last = [name for name in plan.order if name in nodes][-1:]
    return not reached.isdisjoint(nodes) and reached.difference(do).isdisjoint(last)


def _first_step_to_redraw(
    rule: Rule, schema: Schema, plan: Plan, do: Intervention, attempt: int
) -> int:
    """The rule's last column; if that keeps failing, its first; and in the end, the whole row."""
    involved = _steps_of(_nodes_of(rule, schema), plan)
    if attempt < ATTEMPTS_PER_REACH:
        first_step = max(involved, default=0)
    elif attempt < 2 * ATTEMPTS_PER_REACH:
        first_step = min(involved, default=0)
    else:
        first_step = 0
    # Redrawing what comes before a set column would turn the intervention into a condition.
    set_steps = [step for step in _steps_of(set(do), plan) if step <= max(involved, default=0)]
    if not rule.observed and attempt >= MAX_ATTEMPTS_FOR_FOUND_RULES:
        # It must hold, and its earlier columns may have left no room.
        set_steps = [step for step in set_steps if step in involved]
    return max([first_step, *set_steps])


def _nodes_of(rule: Rule, schema: Schema) -> set[Name]:
    return {node for name in rule.columns for node in schema.sources[name]}


def _steps_of(nodes: set[Name], plan: Plan) -> list[int]:
    return [index for index, step in enumerate(plan.steps) if nodes.intersection(step.columns)]


def _impossible(rule: Rule, do: Intervention) -> InputError:
    advice = "Check the rule, and the columns' kinds."
    if do:
        advice = "Choose an intervention that the rule allows."
    return InputError(
        f"No rows could be drawn that keep the rule on {quoted(rule.columns)}. {advice}"
    )
