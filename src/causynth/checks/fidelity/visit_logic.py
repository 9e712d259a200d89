"""Rules from one visit to the next: a stage never falls, and nothing follows a death."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.breaks import Breaks
from causynth.data.columns import Column
from causynth.data.compositions import Once
from causynth.data.dataset import Dataset
from causynth.data.nesting import OF_ROW, first_of_units_with, occasions_of, places_within
from causynth.logic.evidence import Evidence, exact_values
from causynth.logic.occasions import Shared, find_within_occasions
from causynth.logic.search import find_rules
from causynth.records import Array, Name
from causynth.synthesis.nested.helpers import Cells, helper_name, level_column, take
from causynth.synthesis.nested.history import previous

GOES_ON = helper_name("has a later visit")
REMEDY = 'Check "person" and "time".'


def breaks_between_visits(
    comparison: Comparison, ignored: Collection[frozenset[Name]]
) -> Iterator[Breaks]:
    schema = comparison.schema
    nesting = schema.nesting
    judged = comparison.sample_of_whole_units
    if nesting.time is None or judged.absent_ids:
        return
    names = [name for name in schema.nodes if nesting.depth(name) == OF_ROW]
    names = [name for name in names if name not in (nesting.time, *nesting.series)]
    columns = [schema.named[name] for name in names if frozenset([name]) not in ignored]
    min_people = comparison.declared.min_people
    in_order = comparison.real_sample.in_order()
    real, is_later = _with_neighbours(in_order, columns)
    synthetic, is_later_synthetic = _with_neighbours(judged.in_order(), columns)

    flag = level_column(GOES_ON, [0, 1])
    everyone = Evidence.of_values([*columns, flag], real, in_order.people, min_people)
    for rule in find_rules(everyone, lambda names: GOES_ON in names):
        own = tuple(name for name in rule.columns if name != GOES_ON)
        yield Breaks(own, rule.broken(real), rule.broken(synthetic), REMEDY, "the last visit")

    for column in columns:
        earlier = column.model_copy(update={"name": previous(column.name)})
        pair = {name: real[name][is_later] for name in (column.name, earlier.name)}
        later = Evidence.of_values([column, earlier], pair, in_order.people[is_later], min_people)
        for rule in find_rules(later, lambda names: True):
            broken = rule.broken(real) & is_later, rule.broken(synthetic) & is_later_synthetic
            yield Breaks((column.name,), *broken, REMEDY, "the visit before")

    time = nesting.time
    for each in find_within_occasions(columns, in_order.values, _occasions(in_order, time)):
        broken = _broken_occasions(each, in_order, time), _broken_occasions(each, judged, time)
        yield Breaks((each.column,), *broken, REMEDY, "the other rows at that time")


def _occasions(table: Dataset, time: Name) -> Array:
    return occasions_of(table.owners, table.values[time])


def _broken_occasions(rule: Shared | Once, table: Dataset, time: Name) -> Array:
    occasions = _occasions(table, time)
    return first_of_units_with(rule.broken(table.values, occasions), occasions)


def _with_neighbours(table: Dataset, columns: Sequence[Column]) -> tuple[Cells, Array]:
    """The sorted rows with the cells of those before, and which follow one of their own person."""
    values = {column.name: exact_values(column, table.frame[column.name]) for column in columns}
    before = take(values, np.arange(table.n_rows) - 1)
    is_later = places_within(table.owners) > 0
    values |= {previous(name): cells for name, cells in before.items()}
    return values | {GOES_ON: np.append(is_later[1:], False).astype(float)}, is_later
