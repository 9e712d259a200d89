"""Rules that no single row shows: on a person, a cluster, or a parent with its children."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.breaks import Breaks
from causynth.data.compositions import Composition
from causynth.data.dataset import Dataset
from causynth.data.nesting import places_within
from causynth.data.standings import Standing
from causynth.data.summaries import Summary
from causynth.logic.compositions import find_compositions
from causynth.logic.evidence import Evidence, exact_values
from causynth.logic.search import find_rules
from causynth.logic.summaries import missed
from causynth.records import Array, Name
from causynth.synthesis.nested.helpers import level_column
from causynth.synthesis.nested.linked import HAS_ROWS

Ignored: TypeAlias = Collection[frozenset[Name]]


def breaks_of_units(comparison: Comparison, judged: Dataset, ignored: Ignored) -> Iterator[Breaks]:
    yield from _of_compositions(comparison, ignored)
    for child in judged.linked:
        yield from _of_having_rows(child, comparison, judged, ignored)
    whole = comparison.synthetic_sample
    for summary in [] if whole.absent_ids else comparison.schema.computed_in_units:
        yield Breaks(summary.columns, _untrue(summary, comparison.real), _untrue(summary, whole))


def _of_having_rows(
    child: str, comparison: Comparison, judged: Dataset, ignored: Ignored
) -> Iterator[Breaks]:
    """So a total is 0 without rows to add up, and only those who died have a cause of death."""
    own = [column for column in comparison.schema.columns if column.varies]

    def values_of(table: Dataset) -> dict[Name, Array]:
        values = {column.name: exact_values(column, table.frame[column.name]) for column in own}
        return values | {HAS_ROWS: table.has_rows_in(child).astype(float)}

    def others(names: Iterable[Name]) -> tuple[Name, ...]:
        return tuple(name for name in names if name != HAS_ROWS)

    def is_sought(names: Sequence[Name]) -> bool:
        return HAS_ROWS in names and frozenset(others(names)) not in ignored

    dataset = comparison.real
    columns = [*own, level_column(HAS_ROWS, [0, 1])]
    min_people = comparison.declared.min_people
    real = Evidence.of_values(columns, values_of(dataset), dataset.people, min_people)
    synthetic = values_of(judged)
    for rule in find_rules(real, is_sought):
        broken = rule.broken(real.values), rule.broken(synthetic)
        remedy = "Leave that column out, and compute it from the linked table."
        yield Breaks(others(rule.columns), *broken, remedy, f'who has rows in "{child}"')


def _of_compositions(comparison: Comparison, ignored: Ignored) -> Iterator[Breaks]:
    """In plain rows, since a condition leaves only parts of units."""
    schema = comparison.schema
    real, synthetic = comparison.real, comparison.synthetic_sample
    if synthetic.absent_ids:
        return
    nodes = {name: schema.named[name] for name in schema.nodes}
    for each in find_compositions(nodes, real.values, schema.nesting, real.innermost_units):
        if frozenset(each.columns) not in ignored:
            remedy = 'Check "person", "time" and "cluster".'
            yield Breaks(
                each.columns, _ill_composed(each, real), _ill_composed(each, synthetic), remedy
            )


def _ill_composed(composition: Composition, table: Dataset) -> Array:
    units = table.innermost_units
    return _once_for_each_unit(composition.broken(table.values, units), units)


def _untrue(summary: Summary | Standing, table: Dataset) -> Array:
    schema = table.schema
    names = [name for name in (*summary.columns, schema.nesting.time) if name is not None]
    names = [name for name in names if schema.named[name].is_numeric]
    numbers = {name: schema.named[name].numbers(table.frame[name]) for name in names}
    units = summary.units(schema.nesting, table.units, table.owners)
    computed = summary.compute(numbers, units)
    is_missed = missed(schema.named[summary.column], numbers[summary.column], computed)
    return _once_for_each_unit(is_missed, units)


def _once_for_each_unit(is_broken: Array, units: Array) -> Array:
    """By its first row."""
    return np.isin(units, units[is_broken]) & (places_within(units) == 0)
