"""Inferring a table's schema: its people, its columns, and the logic between them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causynth.arrays import codes_of
from causynth.data.columns import Column
from causynth.data.links import joined
from causynth.data.nesting import Nesting
from causynth.data.people import People
from causynth.data.relations import Relation, Values
from causynth.data.schema import Link, Schema
from causynth.data.settings import REPLACED_KINDS, LinkedSettings, TableSettings
from causynth.errors import InputError, find_column, naming
from causynth.logic.declared import declared_rules, refuse_broken_rules, struck_out
from causynth.logic.evidence import Evidence
from causynth.logic.formulas import declared_formulas
from causynth.profiling.cells import TypedTable
from causynth.profiling.clusters import identities_within
from causynth.profiling.columns import fit_column
from causynth.profiling.kinds import infer_kind
from causynth.profiling.links import checked_parents, children_of, parent_key_of, refuse_unmatched
from causynth.profiling.nesting import find_nesting
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities, find_identities
from causynth.profiling.relations import find_relations, rules_of, with_inherited_gaps
from causynth.records import Array, Name


@dataclass(frozen=True)
class _Table:
    """A table with its fitted columns. A linked one has its parent's too."""

    frame: pd.DataFrame
    columns: dict[Name, Column]
    people: Array
    settings: TableSettings
    inherited: Collection[Name] = ()


def infer_schema(
    frame: pd.DataFrame,
    settings: TableSettings | None = None,
    studied: Collection[Name] = (),
    causal_order: Sequence[Name] = (),
    like: Schema | None = None,
    covariates: Collection[Name] = (),
    linked: Mapping[str, pd.DataFrame] | None = None,
) -> Schema:
    """Find the table's people, fit its columns, and then find the relations and rules among them.

    `studied` are the treatment and the outcome. In an exact relation, the column that comes last in
    `causal_order` is taken as the derived one. `like` is the schema of a table that these rows are
    from: its kinds, its people and its spellings of dates hold here too.
    """
    settings = settings or TableSettings()
    linked = linked or {}
    refuse_unmatched(settings.linked, linked)
    typed = TypedTable.of(frame, settings, like)
    cluster = settings.cluster_on(frame.columns)
    if like:
        identities = Identities(like.people, kinds={})
    else:
        identities = _identities(typed, [*studied, *covariates], cluster)
        identities = _with_keys(identities, None, settings.linked, frame)
    holders = Holders.of(identities.people, pd.DataFrame(typed.cells))
    columns = _fit_columns(typed, identities, holders, settings.min_people, studied)

    table = _Table(frame, columns, holders.person_of_row, settings)
    schema = _with_logic(table, identities.people, table.people, studied, causal_order, like)
    return _with_links(schema, table, None, settings, linked, like)


def find_people(frame: pd.DataFrame, settings: TableSettings) -> People:
    """Whose each row is, by the cells and the settings. Raises `UnsureError` rather than guess."""
    cluster = settings.cluster_on(frame.columns)
    return _identities(TypedTable.of(frame, settings), (), cluster).people


def _identities(
    table: TypedTable, with_roles: Collection[Name], cluster: Name | None = None
) -> Identities:
    if cluster is not None:
        return identities_within(table, cluster, with_roles)
    return find_identities(table.keys, table.declared_kinds, table.declared_person, with_roles)


def _with_keys(
    identities: Identities,
    name: str | None,
    linked: Mapping[str, LinkedSettings],
    frame: pd.DataFrame,
) -> Identities:
    """What the table's children refer to is an id."""
    keys = [parent_key_of(child, linked[child], frame) for child in children_of(name, linked)]
    return replace(identities, kinds=identities.kinds | dict.fromkeys(keys, "id"))


def _fit_columns(
    table: TypedTable,
    identities: Identities,
    holders: Holders,
    min_people: int,
    studied: Collection[Name] = (),
) -> dict[Name, Column]:
    known_kinds = table.declared_kinds | identities.kinds
    columns = {}
    for name, key in zip(table.cells, table.keys, strict=True):
        dtype = table.dtypes[name]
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


def _with_logic(
    table: _Table,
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
        time = [name for name in columns if name == like.nesting.time and not columns[name].gaps]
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
    relations = _relations(table, nesting, encoded, numbers, studied, causal_order)
    columns = with_inherited_gaps(columns, relations)
    schema = Schema(
        columns=list(columns.values()), relations=relations, people=people, nesting=nesting
    )
    real = Evidence.of(frame, schema.columns, table.people, settings.min_people)
    found = rules_of(schema, real, numbers, ignored, settled=table.inherited)
    return schema.model_copy(update={"rules": declared + found})


def _relations(
    table: _Table,
    nesting: Nesting,
    encoded: Values,
    numbers: Values,
    studied: Collection[Name],
    causal_order: Sequence[Name],
) -> list[Relation]:
    """No column is computed from one that changes more often, nor a test's name from its value."""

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
    turns = {name: (*turn(name), name != nesting.time) for name in columns}
    declared = {formula.column for formula in formulas}
    ignored = struck_out(table.settings.rules, columns)
    found = find_relations(columns, encoded, numbers, formulas, studied, causal_order, turns)
    return [
        relation
        for relation in filter(may_be_computed, found)
        if relation.column in declared
        or frozenset([relation.column, *relation.sources]) not in ignored
    ]


def _with_links(
    schema: Schema,
    parent: _Table,
    parent_name: str | None,
    settings: TableSettings,
    tables: Mapping[str, pd.DataFrame],
    like: Schema | None,
) -> Schema:
    """With the schemas of the table's children, and theirs. `settings` are the main table's."""
    parent = replace(parent, columns=schema.named)
    links = {}
    for name in children_of(parent_name, settings.linked):
        key = find_column(settings.linked[name].key, tables[name], f'linked, "{name}": key')
        parent_key = parent_key_of(name, settings.linked[name], parent.frame)
        parents = checked_parents(name, tables[name][key], parent.frame[parent_key])
        inherited: dict[Name, Name] = {
            each.name: f"parent.{each.name}" for each in schema.columns if each.varies
        }
        alike = like.linked[name].table if like else None
        with naming(f'linked, "{name}"'):
            child = _linked_table(name, tables[name], parent, parents, inherited, settings, alike)
            owners = codes_of(parents)
            table = _with_logic(child, People(columns=[key]), owners, (), (), alike, is_linked=True)
        table = _with_links(table, child, name, settings, tables, alike)
        links[name] = Link(
            key=key, parent_key=parent_key, inherited=list(inherited.items()), table=table
        )
    return schema.model_copy(update={"linked": links})


def _linked_table(
    name: str,
    frame: pd.DataFrame,
    parent: _Table,
    parents: Array,
    inherited: Mapping[Name, Name],
    of_main: TableSettings,
    like: Schema | None,
) -> _Table:
    """Its values count as held by the people of the main table."""
    settings = of_main.of_linked(name)
    typed = TypedTable.of(frame, settings, like)
    identities = Identities(People(), kinds={})
    if not like:
        identities = _with_keys(_identities(typed, ()), name, of_main.linked, frame)
    people = np.unique(parent.people[parents], return_inverse=True)[1]
    columns = _fit_columns(typed, identities, Holders(people), settings.min_people)
    for old, new in inherited.items():
        if new in columns:
            raise InputError(f'the name "{new}" is kept for a column of its parent. Rename it.')
        columns[new] = parent.columns[old].model_copy(update={"name": new})
    with_parents = joined(frame, parent.frame, parents, inherited)
    return _Table(with_parents, columns, people, settings, set(inherited.values()))
