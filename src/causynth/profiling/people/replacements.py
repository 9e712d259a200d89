"""Which columns name people or their homes, and so are replaced instead of learned."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from causynth.data.people import People
from causynth.data.settings import Kind
from causynth.profiling.forms import MEASURED_FORMS
from causynth.profiling.keys import Key
from causynth.profiling.kinds import replacement_kind
from causynth.profiling.people.holders import Holders
from causynth.profiling.people.units import MIN_GROUP_SIZE, Unit
from causynth.records import Array, Name


def identifier_kinds(units: Sequence[Unit]) -> dict[Name, Kind]:
    """A unit's labels and numbers are replaced. A birth date or a salary is drawn afresh."""
    keys = [key for unit in units for key in unit.keys]
    kinds: dict[Name, Kind] = {}
    for key in filter(_is_identifier, keys):
        kinds |= dict.fromkeys(key.names, replacement_kind(key))
    return kinds


def contact_kinds(units: Sequence[Unit], columns: Sequence[Key]) -> dict[Name, Kind]:
    """Even a hospital's e-mail address and telephone number are replaced, though not its name."""
    kinds = identifier_kinds([unit for unit in units if unit.is_conclusive])
    group_labels = {key.name for key in columns if key.is_headed_as_group}
    return {name: kind for name, kind in kinds.items() if name not in group_labels}


def name_kinds(columns: Sequence[Key]) -> dict[Name, Kind]:
    """People's names are replaced however many rows share them, as a doctor's or a first name."""
    return {key.name: "text" for key in columns if key.names_people}


def declared_id_kinds(
    person: list[Name], columns: Sequence[Key], kept: Collection[Name]
) -> dict[Name, Kind]:
    """A person's one id is replaced, unless it is a quantity. Of several, one may be a site."""
    kinds: dict[Name, Kind] = {}
    for key in columns:
        is_quantity = key.form in MEASURED_FORMS and not key.is_whole
        if key.name not in person or is_quantity:
            continue
        if len(person) == 1:
            kinds[key.name] = "id"
        elif key.may_be_labels and not key.is_headed_as_group and key.name not in kept:
            kinds[key.name] = replacement_kind(key)
    return kinds


def find_households(units: Sequence[Unit], people: People, columns: Sequence[Key]) -> list[Unit]:
    """The units that have an address or a telephone number, and a handful of people each."""
    holders = Holders(_person_of_row(people, columns))
    households = []
    for unit in filter(_has_private_contact, units):
        usual_people = np.median(holders.of_levels(unit.lead))
        if usual_people < MIN_GROUP_SIZE:
            households.append(unit)
    return households


def _is_identifier(key: Key) -> bool:
    if key.is_text or key.form == "long number":
        return True
    return key.is_counter or key.is_headed_as_person or (key.is_whole and key.hint == "id")


def _has_private_contact(unit: Unit) -> bool:
    is_contact = unit.lead.form in ("code", "long number") and unit.lead.is_telling
    return is_contact and not unit.has_group_hint


def _person_of_row(people: People, columns: Sequence[Key]) -> Array:
    ids = people.columns + people.links
    rows = range(len(columns[0].codes))
    codes = pd.DataFrame({key.name: key.codes for key in columns if key.name in ids}, index=rows)
    return people.index(codes.where(codes >= 0))
