"""Rules that no single row shows: on a person, a cluster, or a parent with its children."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.breaks import Breaks
from causynth.data.columns import Column
from causynth.data.compositions import Composition
from causynth.data.dataset import Dataset
from causynth.data.nesting import first_of_units_with
from causynth.data.standings import Standing
from causynth.data.summaries import Summary
from causynth.logic.compositions import find_compositions
from causynth.logic.evidence import Evidence, exact_values
from causynth.logic.search import find_rules
from causynth.logic.siblings import find_sibling_rules, milestones_of
from causynth.logic.summaries import missed
from causynth.records import Array, Name
from causynth.synthesis.nested.helpers import helper_name, level_column

FLAG = helper_name("flag")

Ignored: TypeAlias = Collection[frozenset[Name]]


def breaks_of_units(comparison: Comparison, ignored: Ignored) -> Iterator[Breaks]:
    for child in comparison.sample_as_observed.linked:
        yield from _of_having_rows(child, comparison, ignored)
    yield from _between_siblings(comparison)
    whole = comparison.sample_of_whole_units
    if whole.absent_ids:
        return
    yield from _of_single_rows(comparison, ignored)
    yield from _of_compositions(comparison.real, whole, ignored)
    for summary in comparison.schema.computed_in_units:
        yield Breaks(summary.columns, _untrue(summary, comparison.real), _untrue(summary, whole))


def _of_having_rows(child: str, comparison: Comparison, ignored: Ignored) -> Iterator[Breaks]:
    """So a total is 0 without rows to add up, and only those who died have a cause of death."""
    tables = (comparison.real, comparison.sample_as_observed)
    own = [column for column in comparison.schema.columns if column.varies]
    flags = [table.has_rows_in(child) for table in tables]
    remedy = "Leave that column out, and compute it from the linked table."
    for breaks in _beside_a_flag(own, tables, flags, ignored, comparison.declared.min_people):
        yield replace(breaks, remedy=remedy, beside=f'who has rows in "{child}"')


def _of_single_rows(comparison: Comparison, ignored: Ignored) -> Iterator[Breaks]:
    """The empty row that a join leaves for someone without events is their only one."""
    schema = comparison.schema
    if not schema.nesting.has_visits:
        return
    tables = (comparison.real, comparison.sample_of_whole_units)
    own = [schema.named[name] for name in schema.nesting.of_members(schema.nodes)]
    own = [column for column in own if column.gaps]
    flags = [np.bincount(table.owners)[table.owners] == 1 for table in tables]
    remedy = 'Give the events as a table of their own, under "linked".'
    for breaks in _beside_a_flag(own, tables, flags, ignored, comparison.declared.min_people):
        yield replace(breaks, remedy=remedy, beside="a person's number of rows")


def _beside_a_flag(
    columns: Sequence[Column],
    tables: tuple[Dataset, Dataset],
    flags: Sequence[Array],
    ignored: Ignored,
    min_people: int,
) -> Iterator[Breaks]:
    """Of the rules between the columns and a fact about each row. The real table comes first."""

    def values_of(table: Dataset, flag: Array) -> dict[Name, Array]:
        values = {column.name: exact_values(column, table.frame[column.name]) for column in columns}
        return values | {FLAG: flag.astype(float)}

    def others(names: Iterable[Name]) -> tuple[Name, ...]:
        return tuple(name for name in names if name != FLAG)

    def is_sought(names: Sequence[Name]) -> bool:
        return FLAG in names and frozenset(others(names)) not in ignored

    of_real, synthetic = map(values_of, tables, flags)
    with_flag = [*columns, level_column(FLAG, [0, 1])]
    real = Evidence.of_values(with_flag, of_real, tables[0].people, min_people)
    for rule in find_rules(real, is_sought):
        yield Breaks(others(rule.columns), rule.broken(real.values), rule.broken(synthetic))


def _between_siblings(comparison: Comparison) -> Iterator[Breaks]:
    real, synthetic = comparison.real, comparison.sample_as_observed
    for rule in find_sibling_rules(real, comparison.declared):
        first, second = pair = rule.first, rule.second
        if not {first.table, second.table} <= synthetic.linked.keys():
            continue
        own, other = pair if first.columns else (second, first)
        broken = [rule.broken(milestones_of(table, pair)) for table in (real, synthetic)]
        remedy = "Join the two tables, or leave one out."
        beside = f'the rows of "{other.table}"'
        yield Breaks(own.columns, broken[0], broken[1], remedy, beside, own.table)


def _of_compositions(real: Dataset, synthetic: Dataset, ignored: Ignored) -> Iterator[Breaks]:
    schema = real.schema
    nodes = {name: schema.named[name] for name in schema.nodes}
    for each in find_compositions(nodes, real.values, schema.nesting, real.innermost_units):
        if frozenset(each.columns) not in ignored:
            broken = _ill_composed(each, real), _ill_composed(each, synthetic)
            yield Breaks(each.columns, *broken, 'Check "person", "time" and "cluster".')


def _ill_composed(composition: Composition, table: Dataset) -> Array:
    units = table.innermost_units
    return first_of_units_with(composition.broken(table.values, units), units)


def _untrue(summary: Summary | Standing, table: Dataset) -> Array:
    schema = table.schema
    names = [name for name in (*summary.columns, schema.nesting.time) if name is not None]
    names = [name for name in names if schema.named[name].is_numeric]
    numbers = table.values | {name: schema.named[name].numbers(table.frame[name]) for name in names}
    units = summary.units(schema.nesting, table.units, table.owners)
    computed = summary.compute(numbers, units)
    is_missed = missed(schema.named[summary.column], numbers[summary.column], computed)
    return first_of_units_with(is_missed, units)
