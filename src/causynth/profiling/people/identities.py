"""Finding from a table's values who its people are, and which columns name them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causynth.data.people import People
from causynth.data.settings import REPLACED, Kind
from causynth.errors import InputError
from causynth.profiling.forms import CONCLUSIVE, MEASURED
from causynth.profiling.keys import FEW_LEVELS, Key, split_names
from causynth.profiling.kinds import replacement_kind
from causynth.profiling.people.copies import copied_columns
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.units import Unit, find_units, settled_by
from causynth.profiling.people.verdicts import SMALL_UNIT, is_small, judge
from causynth.records import Name
from causynth.text import quoted, yaml_text

MAX_LINKS = 4
"""Bounds the work on a person who is told by dozens of exact measurements."""


class UnsureError(InputError):
    """The values cannot tell people from groups. Either `person` or `kinds` settles it, as a setting."""

    doubt: str
    columns: list[Name]
    person: Name | list[Name]
    kinds: dict[Name, Kind]


@dataclass(frozen=True)
class Identities:
    people: People
    kinds: dict[Name, Kind]
    """Of the columns that must be replaced."""


def find_identities(
    columns: Sequence[Key],
    declared: Mapping[Name, Kind],
    person: list[Name] | None,
    studied: Collection[Name],
) -> Identities:
    """`person` is None unless it is declared. `studied` columns have a causal role, so they are not ids.

    Raises `UnsureError` rather than guess.
    """
    kept = {name for name, kind in declared.items() if kind not in REPLACED} | set(studied)
    units = find_units([*columns, *split_names(columns)])
    if person is None:
        named, people = _inferred(units, columns, declared, kept)
    else:
        named = [unit for unit in units if len(person) == 1 and person[0] in unit.names]
        people = _linked(person, named)
    # Even a hospital's e-mail address and telephone number are not released, though its name is.
    groups = [name for key in columns if key.is_headed_as_group for name in key.names]
    contacts = _replaced([unit for unit in units if unit.weight >= CONCLUSIVE], groups)
    households = [
        unit for unit in _households(units, people, columns) if not kept & set(unit.names)
    ]
    found = contacts | _replaced([*named, *households], ())
    kinds = {
        name: kind for name, kind in found.items() if name not in declared and name not in kept
    }
    kinds |= _declared_ids(person or [], columns, kept)
    if len(people.columns) == 1:
        lead = next(key for key in columns if key.names[0] == people.columns[0])
        people = replace(people, fills_down=_heads_blocks(lead, columns))
    return Identities(people, kinds)


def _inferred(
    units: Sequence[Unit],
    columns: Sequence[Key],
    declared: Mapping[Name, Kind],
    kept: Collection[Name],
) -> tuple[list[Unit], People]:
    """The units that are somebody, and how to tell the table's own people apart."""
    verdicts = [(unit, judge(unit, columns, declared, kept)) for unit in units]
    named = sorted(
        (unit for unit, verdict in verdicts if verdict == "people"), key=_evidence, reverse=True
    )
    unsure = sorted(
        (unit for unit, verdict in verdicts if verdict == "unsure"), key=_evidence, reverse=True
    )
    has_one_row_each = any(key.is_personal and len(key.levels) == len(key.codes) for key in columns)
    subjects = [
        unit for unit in named if _is_subject(unit) or not _is_bystander(unit, has_one_row_each)
    ]
    if subjects and _is_certain(subjects[0]):
        # Once people are counted, whatever several of them share is a group's, such as their doctor.
        unsure = [
            unit
            for unit in unsure
            if len(unit.lead.levels) > len(subjects[0].lead.levels) and unit.facts
        ]
        unsure = [unit for unit in unsure if not _is_nested(unit, subjects[0])]
    elif has_one_row_each:
        # The header may yet stand over the ids of visits.
        unsure = [unit for unit in unsure if unit.has_record or (unit.weight and unit.traits)]
    if unsure:
        raise _question(unsure)

    if subjects:
        return named, _linked(list(subjects[0].lead.names), subjects[:1])
    ids = [
        key
        for key in columns
        if key.is_personal or key.is_telling or declared.get(key.names[0]) == "id"
    ]
    heads = [key.names[0] for key in ids if not key.repeats and _heads_blocks(key, columns)]
    return named, People(heads[:1] or copied_columns(columns))


def _is_bystander(unit: Unit, has_one_row_each: bool) -> bool:
    """Whether these are not the table's people, but such as their doctors, or the clerks who typed the rows."""
    if has_one_row_each:
        return not unit.has_record
    has_address = any(key.form == "e-mail" for key in unit.keys)
    return has_address and not unit.traits and not is_small(unit.lead)


def _is_nested(unit: Unit, people: Unit) -> bool:
    return any(key in unit.traits for key in people.keys)


def _households(units: Sequence[Unit], people: People, columns: Sequence[Key]) -> list[Unit]:
    """The units that have an address or a telephone number, and a handful of people each."""
    used = [key for key in columns if key.names[0] in (*people.columns, *people.links)]
    cells = pd.DataFrame(
        {key.names[0]: key.codes for key in used}, index=range(len(columns[0].codes))
    )
    holders = Holders(people.index(cells.where(cells >= 0)), minimum=1)
    contacts = [
        unit for unit in units if unit.lead.form in ("code", "long number") and unit.lead.is_telling
    ]
    private = [unit for unit in contacts if not any(key.hint == "group" for key in unit.keys)]
    return [unit for unit in private if np.median(holders.of_levels(unit.lead)) < SMALL_UNIT]


def _is_subject(unit: Unit) -> bool:
    """Whether the table is about these people. It seldom gives the birth date or the id of their doctor."""
    return any(
        key.form == "birth date" or (key.is_headed_as_person and key.form != "e-mail")
        for key in unit.keys
    )


def _is_certain(unit: Unit) -> bool:
    return unit.is_headed_as_person or unit.weight >= CONCLUSIVE


def _evidence(unit: Unit) -> tuple[bool, bool, int, int]:
    """Of two units with the same evidence, the coarser is the safer person: it may hold the other's visits."""
    return _is_certain(unit), _is_subject(unit), unit.weight, -len(unit.lead.levels)


def _linked(person: list[Name], units: Sequence[Unit]) -> People:
    links = [name for unit in units for name in unit.names if name not in person]
    return People(person, links[:MAX_LINKS] if len(person) == 1 else [])


def _heads_blocks(key: Key, columns: Sequence[Key]) -> bool:
    """Whether an id is written on the first of each person's rows only, as merged cells are saved."""
    is_filled = key.codes >= 0
    if not is_filled[0] or key.repeats or not FEW_LEVELS < len(key.levels) < len(key.codes):
        return False
    if key.hint == "person id" and is_filled.mean() <= 0.5:
        return True
    blocks = replace(key, codes=np.cumsum(is_filled) - 1)
    return bool(settled_by([blocks], columns))


def _replaced(units: Sequence[Unit], kept: Collection[Name]) -> dict[Name, Kind]:
    """A person's labels and numbers are replaced. Their birth date or their salary is learned, and drawn afresh."""
    kinds: dict[Name, Kind] = {}
    for unit in units:
        for key in unit.keys:
            is_number = (
                key.is_counter or key.is_headed_as_person or (key.is_whole and key.hint == "id")
            )
            if key.is_text or key.form == "long number" or is_number:
                kinds |= {name: replacement_kind(key) for name in key.names if name not in kept}
    return kinds


def _declared_ids(
    person: list[Name], columns: Sequence[Key], kept: Collection[Name]
) -> dict[Name, Kind]:
    """A person's one id is always replaced. Of several columns, one may be a site. A quantity is drawn afresh."""
    keys = [
        key
        for key in columns
        if key.names[0] in person and (key.is_whole or key.form not in MEASURED)
    ]
    if len(person) == 1:
        return {key.names[0]: "id" for key in keys}
    labels = [key for key in keys if (key.is_text or key.is_whole) and not key.is_headed_as_group]
    return {key.names[0]: replacement_kind(key) for key in labels if key.names[0] not in kept}


def _question(units: Sequence[Unit]) -> UnsureError:
    """The likeliest people come first. Either answer settles all the units."""
    unit = units[0]
    lead = unit.lead
    as_groups: dict[Name, Kind] = {}
    for each in units:
        label = next((key for key in each.keys if key.is_headed_as_group), each.lead)
        quantity: Kind = "date" if label.is_time else "decimal"
        as_groups |= dict.fromkeys(
            label.names, quantity if label.form in MEASURED and not label.is_whole else "category"
        )
    person = lead.names[0] if len(lead.names) == 1 else list(lead.names)
    traits = [key.names[0] for key in unit.traits if key.names[0] not in unit.names]
    beside = f", each with its own {quoted(traits[:3])}" if traits else ""
    doubt = (
        f"The rows fall into {len(lead.levels):,} sets by {quoted(unit.names[:6])}{beside}. The values do not tell "
        "whether those are people, who must be hidden, or groups, which may be named."
    )
    error = UnsureError(
        f"{doubt} Add one line to the job file: `person: {yaml_text(person)}` for people, "
        f"or `kinds: {yaml_text(as_groups)}` for groups."
    )
    error.doubt = doubt
    error.columns = [name for each in units for name in each.names]
    error.person = person
    error.kinds = as_groups
    return error
