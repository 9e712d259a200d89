"""Checking that linked tables and their keys fit together."""

from collections.abc import Mapping

import pandas as pd

from causynth.arrays import count_true
from causynth.data.links import NO_PARENT, parent_rows, spelled
from causynth.data.settings import LinkedSettings
from causynth.errors import InputError, find_column
from causynth.records import Array, Name
from causynth.text import quoted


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
