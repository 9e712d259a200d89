"""One table's part in a schema: its people, its columns, and the logic between them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import networkx as nx
import pandas as pd

from causynth.arrays import codes_of
from causynth.data.columns import Column
from causynth.data.nesting import OF_CLUSTER, OF_PERSON, Nesting
from causynth.data.people import People
from causynth.data.relations import Relation, Values
from causynth.data.schema import Schema
from causynth.data.settings import REPLACED_KINDS, TableSettings
from causynth.data.summaries import Summary
from causynth.errors import InputError
from causynth.logic.compositions import find_compositions
from causynth.logic.declared import declared_rules, refuse_broken_rules, struck_out
from causynth.logic.evidence import Evidence
from causynth.logic.formulas import declared_formulas, feeding
from causynth.logic.formulas_by_level import formulas_by_level
from causynth.logic.grids import find_grid
from causynth.logic.standings import find_standings
from causynth.logic.summaries import find_summaries
from causynth.profiling.cells import TypedTable
from causynth.profiling.clusters import identities_within
from causynth.profiling.columns import fit_column
from causynth.profiling.kinds import infer_kind
from causynth.profiling.nesting import constant_within, find_nesting, orders_all_visits
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities, find_identities
from causynth.profiling.relations import (
    find_relations,
    rules_of,
    usual_formulas_of,
    with_inherited_gaps,
)
from causynth.records import Array, Name


@dataclass(frozen=True)
class FittedTable:
    """A table with its fitted columns. A linked one has its parent's too."""

    frame: pd.DataFrame
    columns: dict[Name, Column]
    people: Array
    settings: TableSettings
    inherited: Collection[Name] = ()


def identities_of(
    table: TypedTable, with_roles: Collection[Name], cluster: Name | None = None
) -> Identities:
    if cluster is not None:
        return identities_within(table, cluster, with_roles)
    return find_identities(table.keys, table.declared_kinds, table.declared_person, with_roles)


def fit_columns(
    table: TypedTable,
    identities: Identities,
    of_people: Holders,
    min_people: int,
    studied: Collection[Name] = (),
    cluster: Name | None = None,
) -> dict[Name, Column]:
    """What a whole cluster shares counts as held by one, or it would give the cluster away."""
    holders_of = dict.fromkeys(table.cells, of_people)
    if cluster is not None:
        clusters = codes_of(table.cells[cluster])
        shared = constant_within(clusters, pd.DataFrame(table.cells))
        holders_of |= dict.fromkeys(shared, Holders(clusters))
    known_kinds = table.declared_kinds | identities.kinds
    columns = {}
    for name, key in zip(table.cells, table.keys, strict=True):
        dtype = table.dtypes[name]
        holders = holders_of[name]
        kind = known_kinds.get(name) or infer_kind(key, dtype, holders.of_levels(key), table.keys)
        if name in studied and kind in REPLACED_KINDS:
            raise InputError(
                f'"{name}" is read as {kind}, so it cannot be studied. Declare its kind.'
            )
        column = fit_column(
            table.cells[name],
            kind,
            dtype,
            key.form,
            holders,
            min_people=min_people,
            is_studied=name in studied,
        )
        columns[name] = column.model_copy(update={"marks": table.marks.get(name, [])})
    return columns


def with_logic(
    table: FittedTable,
    people: People,
    owners: Array,
    studied: Collection[Name],
    causal_order: Sequence[Name],
    like: Schema | None,
    is_linked: bool = False,
) -> Schema:
    """`owners` numbers each row's person, or its parent if the table is a linked one."""
    frame = table.frame
    columns = table.columns
    settings = table.settings
    encoded = {name: column.encode(frame[name]) for name, column in columns.items()}
    numbers = {name: each.numbers(frame[name]) for name, each in columns.items() if each.is_numeric}
    time = settings.time_on(frame.columns)
    if like:
        # Among fewer people, a time may be too rare to be kept.
        time = [name for name in columns if name == like.nesting.time]
        time = [name for name in time if orders_all_visits(encoded[name], owners)]
    nesting = find_nesting(
        columns,
        frame,
        encoded,
        owners,
        cluster=settings.cluster_on(frame.columns),
        time=time,
        min_people=settings.min_people,
        is_linked=is_linked,
    )

    declared = declared_rules(settings.rules, columns, frame)
    refuse_broken_rules(declared, numbers, encoded)
    ignored = struck_out(settings.rules, columns)
    units = {OF_PERSON: owners}
    if nesting.cluster is not None:
        units[OF_CLUSTER] = codes_of(frame[nesting.cluster])
    summaries = find_summaries(columns, encoded | numbers, nesting, units)
    summaries = [each for each in summaries if frozenset(each.columns) not in ignored]

    relate = partial(_relations, table, nesting, encoded, numbers, studied, causal_order)
    relations = relate(drawn=())
    if circular := _computed_from_own_summary(summaries, relations):
        relations = relate(drawn=circular)
    schema = Schema(
        columns=list(with_inherited_gaps(columns, relations).values()),
        relations=relations,
        summaries=summaries,
        people=people,
        nesting=nesting,
    )
    real = Evidence.of(frame, schema.columns, table.people, settings.min_people)
    found = rules_of(schema, real, numbers, ignored, settled=table.inherited)
    grid = find_grid(real, schema.nodes) if nesting.is_flat else []
    if frozenset(grid) in ignored:
        grid = []
    schema = schema.model_copy(update={"rules": declared + found, "grid": grid})
    innermost = nesting.innermost(units.get(OF_CLUSTER, owners), owners)
    schema = _with_logic_of_units(schema, encoded, numbers, innermost, ignored)
    # A rate that only a few clusters have would give them away.
    witnesses = real
    if OF_CLUSTER in units:
        witnesses = Evidence.of(frame, schema.columns, units[OF_CLUSTER], settings.min_people)
    usual = usual_formulas_of(schema, witnesses, ignored, table.inherited, studied, causal_order)
    by_level = [
        rule for rule in formulas_by_level(usual, real) if frozenset(rule.columns) not in ignored
    ]
    return schema.model_copy(update={"usual_formulas": usual, "rules": schema.rules + by_level})


def _with_logic_of_units(
    schema: Schema,
    encoded: Values,
    numbers: Values,
    units: Array,
    ignored: Collection[frozenset[Name]],
) -> Schema:
    nodes = {name: schema.named[name] for name in schema.nodes}
    compositions = find_compositions(nodes, encoded, schema.nesting, units)
    standings = find_standings(schema, numbers, units)
    of_units = {
        "compositions": [each for each in compositions if frozenset(each.columns) not in ignored],
        "standings": [each for each in standings if frozenset(each.columns) not in ignored],
    }
    return schema.model_copy(update=of_units)


def _computed_from_own_summary(summaries: list[Summary], relations: list[Relation]) -> list[Name]:
    """As a score would be, from its school's mean and its difference from that."""
    feeds = feeding(relations)
    return [
        each.source
        for each in summaries
        if each.source is not None
        and each.column in feeds
        and each.source in nx.descendants(feeds, each.column)
    ]


def _relations(
    table: FittedTable,
    nesting: Nesting,
    encoded: Values,
    numbers: Values,
    studied: Collection[Name],
    causal_order: Sequence[Name],
    drawn: Collection[Name],
) -> list[Relation]:
    """No column is computed from one that changes more often, nor a test's name from its value.

    Where there is a choice, the time and the `drawn` columns are not computed.
    """

    def turn(name: Name) -> tuple[bool, int]:
        return name not in table.inherited, nesting.depth(name)

    def may_be_computed(relation: Relation) -> bool:
        if relation.column == nesting.time or relation.column in table.inherited:
            return False
        if relation.column in nesting.series.values() and relation.sources[0] in nesting.series:
            return False
        return all(turn(source) <= turn(relation.column) for source in relation.sources)

    columns = table.columns
    formulas = declared_formulas(table.settings.rules, columns, numbers)
    for formula in formulas:
        if not may_be_computed(formula):
            raise InputError(
                f'rules.derived: "{formula.column}" is the time, or changes less often than its '
                "terms. Solve the formula for a column that changes from row to row."
            )
    turns = {name: (*turn(name), name not in (nesting.time, *drawn)) for name in columns}
    declared = {formula.column for formula in formulas}
    ignored = struck_out(table.settings.rules, columns)
    found = find_relations(columns, encoded, numbers, formulas, studied, causal_order, turns)
    return [
        relation
        for relation in filter(may_be_computed, found)
        if relation.column in declared or frozenset(relation.columns) not in ignored
    ]
