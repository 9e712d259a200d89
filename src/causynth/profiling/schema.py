"""Inferring a table's schema: its people, its columns, and the logic between them."""

from collections.abc import Collection, Sequence

import pandas as pd

from causynth.data.columns import Column
from causynth.data.people import People
from causynth.data.schema import Schema
from causynth.data.settings import REPLACED_KINDS, TableSettings
from causynth.errors import InputError
from causynth.logic.declared import declared_rules, refuse_broken_rules, struck_out
from causynth.logic.evidence import Evidence
from causynth.logic.formulas import declared_formulas
from causynth.profiling.cells import TypedTable
from causynth.profiling.columns import fit_column
from causynth.profiling.kinds import infer_kind
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities, find_identities
from causynth.profiling.relations import find_relations, rules_of, with_inherited_gaps
from causynth.records import Name


def infer_schema(
    frame: pd.DataFrame,
    settings: TableSettings | None = None,
    studied: Collection[Name] = (),
    causal_order: Sequence[Name] = (),
    like: Schema | None = None,
    covariates: Collection[Name] = (),
) -> Schema:
    """Find the table's people, fit its columns, and then find the relations and rules among them.

    `studied` are the treatment and the outcome. In an exact relation, the column that comes last in
    `causal_order` is taken as the derived one. `like` is the schema of a table that these rows are
    from: its kinds, its people and its spellings of dates hold here too.
    """
    settings = settings or TableSettings()
    table = TypedTable.of(frame, settings, like)

    if like:
        identities = Identities(like.people, kinds={})
    else:
        identities = _identities(table, [*studied, *covariates])
    columns = _fit_columns(table, identities, settings.min_people, studied)

    numbers = {name: table.numbers[name] for name in table.numbers if columns[name].is_numeric}
    encoded = {name: column.encode(frame[name]) for name, column in columns.items()}
    declared = declared_rules(settings.rules, columns, frame)
    refuse_broken_rules(declared, numbers, encoded)
    formulas = declared_formulas(settings.rules, columns, numbers)
    ignored = struck_out(settings.rules, columns)
    relations = [
        relation
        for relation in find_relations(columns, encoded, numbers, formulas, studied, causal_order)
        if relation.column in {formula.column for formula in formulas}
        or frozenset([relation.column, *relation.sources]) not in ignored
    ]
    columns = with_inherited_gaps(columns, relations)
    schema = Schema(columns=list(columns.values()), relations=relations, people=identities.people)

    people = schema.person_of_each_row(frame)
    real = Evidence.of(frame, schema.columns, people, settings.min_people)
    return schema.model_copy(update={"rules": declared + rules_of(schema, real, numbers, ignored)})


def find_people(frame: pd.DataFrame, settings: TableSettings) -> People:
    """Whose each row is, by the cells and the settings. Raises `UnsureError` rather than guess."""
    return _identities(TypedTable.of(frame, settings), with_roles=()).people


def _identities(table: TypedTable, with_roles: Collection[Name]) -> Identities:
    return find_identities(table.keys, table.declared_kinds, table.declared_person, with_roles)


def _fit_columns(
    table: TypedTable, identities: Identities, min_people: int, studied: Collection[Name]
) -> dict[Name, Column]:
    holders = Holders.of(identities.people, pd.DataFrame(table.cells))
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
