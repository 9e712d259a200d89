"""Which of the units that are somebody the table is about, and which doubts then still matter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from causynth.data.settings import Kind
from causynth.profiling.keys import Key
from causynth.profiling.people.units import Unit
from causynth.profiling.people.verdicts import judge
from causynth.records import Name


@dataclass(frozen=True)
class SortedUnits:
    """In each list, the likeliest people come first."""

    people: list[Unit]
    """All that are somebody: patients, but also their doctors."""
    subject: Unit | None
    """The one of those that the table is about."""
    unsure: list[Unit]
    """Those that the user must be asked about."""


def sort_units(
    units: Sequence[Unit],
    columns: Sequence[Key],
    declared: Mapping[Name, Kind],
    kept: Collection[Name],
) -> SortedUnits:
    """`kept` are the columns that the user means to be learned."""
    people = []
    unsure = []
    for unit in units:
        verdict = judge(unit, columns, declared, kept)
        if verdict == "people":
            people.append(unit)
        elif verdict == "unsure":
            unsure.append(unit)
    people.sort(key=_evidence, reverse=True)
    unsure.sort(key=_evidence, reverse=True)

    has_one_row_each = any(_names_every_row(key) for key in columns)
    subjects = [unit for unit in people if not _is_bystander(unit, has_one_row_each)]
    subject = subjects[0] if subjects else None

    if subject and _is_certain(subject):
        unsure = [unit for unit in unsure if _may_be_people_beside(unit, subject)]
    elif has_one_row_each:
        # The header may yet stand over the ids of visits.
        unsure = [unit for unit in unsure if unit.has_record or (unit.weight and unit.traits)]
    return SortedUnits(people, subject, unsure)


def _evidence(unit: Unit) -> tuple[bool, bool, int, int]:
    """With equal evidence, the coarser unit is the safer person: it may hold the other's visits."""
    return _is_certain(unit), _is_plainly_subject(unit), unit.weight, -unit.lead.n_levels


def _is_certain(unit: Unit) -> bool:
    return unit.is_headed_as_person or unit.is_conclusive


def _is_plainly_subject(unit: Unit) -> bool:
    """A table gives the birth date or the id of its own people, and seldom of their doctors."""
    has_birth_date = any(key.form == "birth date" for key in unit.keys)
    has_id = any(key.is_headed_as_person and key.form != "e-mail" for key in unit.keys)
    return has_birth_date or has_id


def _names_every_row(key: Key) -> bool:
    return key.is_personal and key.n_levels == len(key.codes)


def _is_bystander(unit: Unit, has_one_row_each: bool) -> bool:
    """Whether these are not the table's people, but their doctors, or the clerks who typed it."""
    if _is_plainly_subject(unit):
        return False
    if has_one_row_each:
        return not unit.has_record
    has_address = any(key.form == "e-mail" for key in unit.keys)
    return has_address and not unit.traits and not unit.is_small


def _may_be_people_beside(unit: Unit, subject: Unit) -> bool:
    """Once people are counted, what several share is a group's, and what one has is a visit."""
    if unit.lead.n_levels <= subject.lead.n_levels or not unit.facts:
        return False
    is_within_subject = any(key in unit.traits for key in subject.keys)
    return not is_within_subject
