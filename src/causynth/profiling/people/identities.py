"""Finding from a table's values who its people are, and which columns name them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causynth.data.people import People
from causynth.data.settings import REPLACED_KINDS, Kind
from causynth.profiling.keys import Key
from causynth.profiling.pairs import split_names
from causynth.profiling.people.agreement import settled_by
from causynth.profiling.people.copies import copied_columns
from causynth.profiling.people.questions import UnsureError, about_units
from causynth.profiling.people.replacements import (
    contact_kinds,
    declared_id_kinds,
    find_households,
    identifier_kinds,
    name_kinds,
)
from causynth.profiling.people.subjects import sort_units
from causynth.profiling.people.units import Unit, find_units
from causynth.records import Name

MAX_LINKS = 4
"""Bounds the work on a person who is told by dozens of exact measurements."""
MAX_FILLED_SHARE_OF_HEADS = 0.5
"""An id that heads blocks of two rows or more fills at most half. A fuller one may have gaps."""


@dataclass(frozen=True)
class Identities:
    people: People
    kinds: dict[Name, Kind]
    """Of the columns that must be replaced."""


def find_identities(
    columns: Sequence[Key],
    declared: Mapping[Name, Kind],
    person: list[Name] | None,
    with_roles: Collection[Name],
) -> Identities:
    """Raises `UnsureError` rather than guess.

    `person` is None unless it is declared. The columns `with_roles` in the study are not ids.
    """
    learned = [name for name, kind in declared.items() if kind not in REPLACED_KINDS]
    kept = {*learned, *with_roles}
    units = find_units([*columns, *split_names(columns)])
    if person is None:
        people, personal_units = _inferred_people(units, columns, declared, kept)
    else:
        people, personal_units = _declared_people(person, units)

    households = find_households(units, people, columns)
    households = [unit for unit in households if kept.isdisjoint(unit.names)]
    found = name_kinds(columns) | contact_kinds(units, columns)
    found |= identifier_kinds([*personal_units, *households])
    spoken_for = {*declared, *kept}
    kinds = {name: kind for name, kind in found.items() if name not in spoken_for}
    if person:
        kinds |= declared_id_kinds(person, columns, kept)

    if len(people.columns) == 1:
        id_column = next(key for key in columns if key.name in people.columns)
        people = people.model_copy(update={"fills_down": _heads_blocks(id_column, columns)})
    return Identities(people, kinds)


def _declared_people(person: list[Name], units: Sequence[Unit]) -> tuple[People, list[Unit]]:
    """How to tell the table's people apart, and the units that are those people."""
    if len(person) != 1:
        return People(columns=person), []
    own_units = [unit for unit in units if person[0] in unit.names]
    return _linked(person[0], own_units), own_units


def _inferred_people(
    units: Sequence[Unit],
    columns: Sequence[Key],
    declared: Mapping[Name, Kind],
    kept: Collection[Name],
) -> tuple[People, list[Unit]]:
    """How to tell the table's people apart, and all the units that are somebody."""
    found = sort_units(units, columns, declared, kept)
    if found.unsure:
        raise UnsureError.asking(about_units(found.unsure))
    if found.subject is None:
        return _people_without_unit(columns, declared), found.people
    lead = found.subject.lead
    if len(lead.names) > 1:
        return People(columns=list(lead.names)), found.people
    return _linked(lead.name, [found.subject]), found.people


def _linked(id_column: Name, units: Sequence[Unit]) -> People:
    """People who are told by one column, and else by the units' others."""
    links = [name for unit in units for name in unit.names if name != id_column]
    return People(columns=[id_column], links=links[:MAX_LINKS])


def _people_without_unit(columns: Sequence[Key], declared: Mapping[Name, Kind]) -> People:
    """Where no id repeats, one may still head each person's rows, or whole rows may be copied."""
    for key in columns:
        is_id = key.is_personal or key.is_telling or declared.get(key.name) == "id"
        if is_id and _heads_blocks(key, columns):
            return People(columns=[key.name])
    return People(columns=copied_columns(columns))


def _heads_blocks(key: Key, columns: Sequence[Key]) -> bool:
    """Whether an id is on the first of each person's rows only, as merged cells are saved."""
    is_filled = key.codes >= 0
    if key.repeats or not key.has_many_levels or not is_filled[0] or is_filled.all():
        return False
    if key.hint == "person id" and is_filled.mean() <= MAX_FILLED_SHARE_OF_HEADS:
        return True
    filled_down = replace(key, codes=np.cumsum(is_filled) - 1)
    return bool(settled_by([filled_down], columns))
