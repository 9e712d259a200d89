"""The schemas of linked tables, whose keys must fit together."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from causynth.arrays import codes_of, count_true
from causynth.data.links import NO_PARENT, joined, parent_rows, spelled
from causynth.data.people import People
from causynth.data.schema import Link, Schema
from causynth.data.settings import LinkedSettings, TableSettings
from causynth.errors import InputError, find_column, naming
from causynth.profiling.cells import TypedTable
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.identities import Identities
from causynth.profiling.tables import FittedTable, fit_columns, identities_of, with_logic
from causynth.records import Array, Name
from causynth.text import quoted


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
            each.name: f"parent.{each.name}" for each in schema.columns if each.varies
        }
        alike = like.linked[name].table if like else None
        with naming(f'linked, "{name}"'):
            child = _linked_table(name, tables[name], parent, parents, inherited, settings, alike)
            owners = codes_of(parents)
            table = with_logic(child, People(columns=[key]), owners, (), (), alike, is_linked=True)
        table = with_links(table, child, name, settings, tables, alike)
        links[name] = Link(
            key=key, parent_key=parent_key, inherited=list(inherited.items()), table=table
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
    identities = Identities(People(), kinds={})
    if not like:
        identities = with_keys(identities_of(typed, ()), name, of_main.linked, frame)
    people = np.unique(parent.people[parents], return_inverse=True)[1]
    columns = fit_columns(typed, identities, Holders(people), settings.min_people)
    for old, new in inherited.items():
        if new in columns:
            raise InputError(f'the name "{new}" is kept for a column of its parent. Rename it.')
        columns[new] = parent.columns[old].model_copy(update={"name": new})
    with_parents = joined(frame, parent.frame, parents, inherited)
    return FittedTable(with_parents, columns, people, settings, set(inherited.values()))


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
