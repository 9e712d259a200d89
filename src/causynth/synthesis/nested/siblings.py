"""Keeping the rules between a linked table and the earlier ones of its parent.

What can be said of a single row is kept as that is drawn. For the rest, a parent's rows are drawn
again.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from causynth.data.columns import Column
from causynth.data.milestones import Milestone, SiblingRule
from causynth.data.nesting import UNIT
from causynth.data.relations import Values
from causynth.data.rules import Among, Clause, IfThen, Rule, Within
from causynth.data.schema import Schema
from causynth.records import Array
from causynth.synthesis.nested.helpers import input_column, length


def in_drawing_order(tables: Iterable[str], rules: Sequence[SiblingRule]) -> list[str]:
    """As they are declared, but those first that could keep their rules only by chance."""

    def left_to_chance(table: str) -> int:
        own = [rule for rule in rules if table in (rule.first.table, rule.second.table)]
        return sum(_demand_on_each_row(rule, *rule.seen_from(table)) is None for rule in own)

    return sorted(tables, key=left_to_chance, reverse=True)


def awaited_by(table: str, rules: Sequence[SiblingRule]) -> list[Milestone]:
    """The other tables' milestones."""
    others = [rule.seen_from(table)[1] for rule in rules]
    return list({each.name: each for each in others}.values())


def milestone_column(milestone: Milestone, cells: Array, parent: Schema) -> Column:
    """A date stays one, so that a later date may be tied to it."""
    column = input_column(milestone.name, cells)
    if milestone.time is None:
        return column
    dtype = parent.linked[milestone.table].table.named[milestone.time].dtype
    return column.model_copy(update={"dtype": dtype}) if dtype.is_time else column


def rules_on_rows(table: str, rules: Sequence[SiblingRule]) -> Iterator[Rule]:
    for rule in rules:
        own, other = rule.seen_from(table)
        then = _demand_on_each_row(rule, own, other)
        if then is None:
            continue
        if own.category is not None:
            has_level = Among.values_of(own.category, np.array([own.level]))
            yield IfThen(when=[has_level], then=then, observed=True)
        elif isinstance(then, Within):  # Whether there are any rows is drawn before them.
            yield then


def break_a_rule(table: str, rules: Sequence[SiblingRule], parents: Values, rows: Values) -> Array:
    """For each parent. A row's unit is its parent's place."""
    count = length(parents)
    is_broken = np.zeros(count, dtype=bool)
    for rule in rules:
        own, _ = rule.seen_from(table)
        is_broken |= rule.broken({**parents, own.name: own.compute(rows, rows[UNIT], count)})
    return is_broken


def _demand_on_each_row(rule: SiblingRule, own: Milestone, other: Milestone) -> Clause | None:
    """None if the rule only asks that some row be there, or be early or late enough."""
    comes_first = rule.first.table == own.table
    if rule.form == "excludes" or (rule.form == "needs" and comes_first):
        return Among.values_of(other.name, np.array([np.nan]), negated=rule.form == "needs")
    if rule.form == "precedes" and own.time is not None and own.is_last == comes_first:
        in_order = (own.time, other.name) if comes_first else (other.name, own.time)
        return Within.ordering(*in_order, low=0, observed=True)
    return None
