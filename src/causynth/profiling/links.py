"""The schemas of linked tables, whose keys must fit together."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from causynth.arrays import codes_of, count_true
from causynth.data.links import NO_PARENT, joined, parent_rows, spelled
from causynth.data.people import People
from causynth.data.schema import Link, Schema
from causynth.data.settings import Kind, LinkedSettings, TableSettings
from causynth.errors import InputError, find_column, naming
from causynth.profiling.cells import TypedTable
from causynth.profiling.clusters import names_of
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities
from causynth.profiling.people.questions import UnsureError, ask_about_names
from causynth.profiling.tables import FittedTable, fit_columns, identities_of, with_logic
from causynth.records import Array, Name
from causynth.text import quoted

MAX_COMPARED_ROWS = 2_000
MIN_COPIED_SHARE = 0.95
"""Of a column's first cells, which must equal an id. It allows for slips."""


def with_links(
    schema: Schema,
    parent: FittedTable,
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
            each.name: f"parent.{each.name}"
            for each in schema.columns
            if each.varies or each.is_replaced
        }
        alike = like.linked[name].table if like else None
        with naming(f'linked, "{name}"'):
            child = _linked_table(name, tables[name], parent, parents, inherited, settings, alike)
            owners = codes_of(parents)
            table = with_logic(child, People(columns=[key]), owners, (), (), alike, is_linked=True)
        table = with_links(table, child, name, settings, tables, alike)
        links[name] = Link(
            copies=list(_copied_ids(child.frame, list(tables[name]), _ids_among(child)).items()),
            key=key,
            parent_key=parent_key,
            inherited=list(inherited.items()),
            table=table,
        )
    return schema.model_copy(update={"linked": links})


def _linked_table(
    name: str,
    frame: pd.DataFrame,
    parent: FittedTable,
    parents: Array,
    inherited: Mapping[Name, Name],
    of_main: TableSettings,
    like: Schema | None,
) -> FittedTable:
    """Its values count as held by the people of the main table."""
    settings = of_main.of_linked(name)
    typed = TypedTable.of(frame, settings, like)
    typed.refuse_unread_measurements()
    people = np.unique(parent.people[parents], return_inverse=True)[1]
    if people.max() + 1 < settings.min_people:
        raise InputError(f"its rows are of fewer than {settings.min_people} people. Leave it out.")
    if taken := [new for new in inherited.values() if new in frame]:
        raise InputError(f"the name {quoted(taken)} is kept for its parent's column. Rename it.")
    of_parent = {
        new: parent.columns[old].model_copy(update={"name": new}) for old, new in inherited.items()
    }
    with_parents = joined(frame, parent.frame, parents, inherited)
    table = FittedTable(with_parents, of_parent, people, settings, set(of_parent))

    identities = Identities(People(), kinds={})
    if not like:
        identities = with_keys(identities_of(typed, ()), name, of_main.linked, frame)
        names = _names_of_ancestors(table, typed)
        identities = replace(identities, kinds=names | identities.kinds)
    own = fit_columns(typed, identities, Holders(people), settings.min_people)
    try:
        ask_about_names(own, typed.keys, vouched=typed.declared_kinds)
    except UnsureError as error:
        raise InputError(f"{error} It goes among this table's own settings.") from None
    return replace(table, columns=own | of_parent)


def _ids_among(table: FittedTable) -> list[Name]:
    return [
        name
        for name in table.columns
        if name in table.inherited and table.columns[name].is_replaced
    ]


def _copied_ids(frame: pd.DataFrame, own: list[Name], ids: list[Name]) -> dict[Name, Name]:
    """The columns that repeat an ancestor's id or name, each with that."""
    first_rows = frame.iloc[:MAX_COMPARED_ROWS]
    texts = {name: spelled(first_rows[name]) for name in (*own, *ids)}
    copies: dict[Name, Name] = {}
    for name, id in product(own, ids):
        is_filled = first_rows[name].notna().to_numpy()
        if is_filled.any() and np.mean((texts[name] == texts[id])[is_filled]) >= MIN_COPIED_SHARE:
            copies.setdefault(name, id)
    return copies


def _names_of_ancestors(table: FittedTable, own: TypedTable) -> dict[Name, Kind]:
    """What tells a row's cluster or person is replaced here as it is there."""
    ids = _ids_among(table)
    kinds: dict[Name, Kind] = {}
    for id in ids:
        kinds |= names_of(codes_of(table.frame[id]), own)
    return kinds | dict.fromkeys(_copied_ids(table.frame, list(own.cells), ids), "id")


def with_keys(
    identities: Identities,
    name: str | None,
    linked: Mapping[str, LinkedSettings],
    frame: pd.DataFrame,
) -> Identities:
    """What the table's children refer to is an id."""
    keys = [parent_key_of(child, linked[child], frame) for child in children_of(name, linked)]
    return replace(identities, kinds=identities.kinds | dict.fromkeys(keys, "id"))


def refuse_unmatched(declared: Mapping[str, LinkedSettings], tables: Mapping[str, object]) -> None:
    if absent := [name for name in declared if not isinstance(tables.get(name), pd.DataFrame)]:
        raise InputError(f"linked: no table was given for {quoted(absent)}.")
    if unknown := [name for name in tables if name not in declared]:
        raise InputError(f'linked: {quoted(unknown)} has no settings. Name its "key".')


def children_of(parent: str | None, linked: Mapping[str, LinkedSettings]) -> list[str]:
    """The main table is None."""
    return [name for name, settings in linked.items() if settings.parent == parent]


def parent_key_of(name: str, settings: LinkedSettings, parent: pd.DataFrame) -> Name:
    key = settings.key if settings.parent_key is None else settings.parent_key
    return find_column(key, parent, f'linked, "{name}": the key in its parent')


def checked_parents(name: str, keys: pd.Series, parent_keys: pd.Series) -> Array:
    """Each row's parent. No message quotes a key."""
    where = f'linked, "{name}"'
    if parent_keys.isna().any():
        row = parent_keys.isna().argmax() + 1
        raise InputError(f'{where}: its parent has no "{parent_keys.name}" in data row {row}.')
    is_repeat = pd.Index(spelled(parent_keys)).duplicated()
    if is_repeat.any():
        raise InputError(
            f'{where}: "{parent_keys.name}" is repeated in its parent, first in data row '
            f"{is_repeat.argmax() + 1}. A parent has one row for each key: drop the repeats, or "
            "move what varies into a linked table."
        )
    parents = parent_rows(keys, parent_keys)
    is_orphan = parents == NO_PARENT
    if is_orphan.any():
        first = int(is_orphan.argmax())
        cause = "is empty" if pd.isna(keys.iloc[first]) else "is not in the parent"
        raise InputError(
            f"{where}: {count_true(is_orphan):,} row(s) have no parent. In data row {first + 1}, "
            f'"{keys.name}" {cause}. Add the parents, or drop those rows.'
        )
    return parents
