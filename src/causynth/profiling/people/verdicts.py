"""Whether the units that a table's rows fall into are people or groups."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causynth.arrays import count_true
from causynth.data.settings import Kind
from causynth.profiling.forms import MEASURED_FORMS, may_be_surnames
from causynth.profiling.keys import MIN_COMMON_SIZE, MIN_ID_LEVELS, Key
from causynth.profiling.kinds import is_mostly_rare
from causynth.profiling.known_names import DOUBTFUL_SHARE
from causynth.profiling.people.units import MAX_UNTESTED_FACTS, Unit
from causynth.records import Name

Verdict: TypeAlias = Literal["people", "groups", "unsure"]

MIN_CROWD_UNITS = 100
"""So many numbered units are rather people than places, if each is small or is followed in time."""
LEAST_ARBITRARY_ID = 100
"""Smaller ids are dealt out from 1 on. Small numbers that are not are measurements."""
MAX_VISITS_PER_ROW = 2
"""Distinct visits for each row of the largest unit. Even that unit may have missed some."""


def judge(
    unit: Unit, columns: Sequence[Key], declared: Mapping[Name, Kind], kept: Collection[Name]
) -> Verdict:
    """Conclusive values speak first, then what the user declared, the headers, and weak signs.

    `kept` are the columns that the user means to be learned.
    """
    if unit.is_conclusive and not unit.is_headed_as_group:
        return "people"
    declared_kinds = {declared.get(name) for name in unit.names}
    if "category" in declared_kinds or any(name in kept for name in unit.lead.names):
        return "groups"
    if "id" in declared_kinds or unit.is_headed_as_person:
        return "people"

    is_few = not unit.lead.has_many_levels
    if unit.is_headed_as_group and (is_few or not _weight_beside_group(unit)):
        return "groups"

    verdict = _judge_few(unit) if is_few else _judge_many(unit, columns, declared)
    if verdict == "groups" and _is_too_doubtful_to_release(unit.lead, columns):
        return "unsure"
    return verdict


def _judge_many(unit: Unit, columns: Sequence[Key], declared: Mapping[Name, Kind]) -> Verdict:
    if not _may_be_people(unit):
        return "groups"
    if unit.lead.is_text and is_mostly_rare(unit.lead.sizes):
        return _judge_rare_labels(unit)
    is_declared_text = all(declared.get(name) == "text" for name in unit.lead.names)
    if is_declared_text or _is_harmless_as_people(unit, columns):
        return "people"
    return "unsure"


def _weight_beside_group(unit: Unit) -> int:
    """The weight of the keys that are not headed as a group's."""
    return sum(key.weight for key in unit.keys if not key.is_headed_as_group)


def _judge_few(unit: Unit) -> Verdict:
    """A handful of units are groups, unless they have a long number or several identifiers."""
    has_several_identifiers = len(unit.keys) > 1 and unit.weight > 1
    if unit.lead.form == "long number" or has_several_identifiers:
        return "unsure"
    return "groups"


def _judge_rare_labels(unit: Unit) -> Verdict:
    """Such a column is replaced in any case, so only the counts of people are at stake."""
    lead = unit.lead
    if lead.is_lopsided and not unit.facts:
        return "groups"
    has_frequent_visitor = lead.sizes.max() >= MIN_COMMON_SIZE
    if lead.form in ("name", "long number") or lead.mostly_repeats or has_frequent_visitor:
        return "people"
    return "groups"


def _may_be_people(unit: Unit) -> bool:
    """As against popular choices, or the values of a measurement."""
    lead = unit.lead
    has_other_identifier = unit.weight > lead.weight
    if lead.is_telling or has_other_identifier:
        return True
    if lead.hint == "id" and lead.may_be_labels:
        return lead.n_levels >= MIN_ID_LEVELS or unit.is_small or bool(unit.facts)
    if _has_first_and_last_name(unit):
        return True
    if _is_rate_of_place(unit):
        return False
    if _is_led_by_label(unit) and unit.has_record:
        return True
    return _is_led_by_bare_id(unit)


def _has_first_and_last_name(unit: Unit) -> bool:
    names = [key for key in unit.keys if key.is_text and may_be_surnames(key.levels)]
    return len(names) > 1 and not unit.lead.is_lopsided


def _is_rate_of_place(unit: Unit) -> bool:
    """Exact numbers that go with rough ones are more often a town's rates than a position."""
    if unit.lead.form != "precise" or unit.lead.has_even_sizes:
        return False
    return any(key.form is None for key in unit.keys)


def _is_led_by_label(unit: Unit) -> bool:
    """Whether the lead is text, a repeated whole number or a position, and no measurement."""
    lead = unit.lead
    if lead.hint == "count" or lead.is_bell_shaped:
        return False
    if lead.is_text or (lead.is_whole and lead.mostly_repeats):
        return True
    is_crowd = lead.n_levels >= MIN_CROWD_UNITS
    has_second_measurement = any(key in unit.facts for key in unit.keys)
    return lead.form in MEASURED_FORMS and is_crowd and has_second_measurement


def _is_led_by_bare_id(unit: Unit) -> bool:
    """Whether a lead with no telling form, header or record is still spread as people are."""
    lead = unit.lead
    if lead.is_lopsided or lead.n_levels < MIN_ID_LEVELS or lead.hint in ("count", "code"):
        return False
    has_facts = bool(unit.facts)
    if lead.is_text:
        return has_facts and (lead.form == "serial" or may_be_surnames(lead.levels))
    if lead.is_numbering:
        return has_facts
    if lead.is_bell_shaped or not lead.mostly_repeats:
        return False
    if lead.form in MEASURED_FORMS:
        return has_facts or (lead.form != "date" and unit.is_small)
    return has_facts and lead.is_whole and lead.levels.iloc[0] >= LEAST_ARBITRARY_ID


def _is_harmless_as_people(unit: Unit, columns: Sequence[Key]) -> bool:
    """Whether nothing of use would be lost by taking the units for people."""
    lead = unit.lead
    is_crowd = lead.n_levels >= MIN_CROWD_UNITS
    if lead.form in MEASURED_FORMS:
        # The column is still learned. But a survey's cells, each with its weight, are no visits.
        has_facts_of_a_group = len(unit.facts) > MAX_UNTESTED_FACTS and not unit.has_record
        return (is_crowd or unit.is_small) and not has_facts_of_a_group
    if lead.hint == "id":
        return unit.is_small
    if lead.is_text and lead.is_lopsided:
        return False
    is_number = lead.is_whole or lead.form in ("serial", "long number", "code")
    if not (is_number and is_crowd and unit.facts):
        return False
    return unit.is_small or any(_tells_visits(key, lead) for key in columns)


def _is_too_doubtful_to_release(lead: Key, columns: Sequence[Key]) -> bool:
    """Labels that are mostly rare are replaced in any case, and uneven ones are namesakes."""
    if not lead.is_text:
        return _is_followed(lead, columns)
    if is_mostly_rare(lead.sizes) or lead.is_lopsided or lead.known_share < DOUBTFUL_SHARE:
        return False
    if lead.has_many_levels or lead.names_people:
        return True
    # A few such words are the table's own people only if their rows are like planned visits.
    return lead.has_even_sizes or _has_visits(lead, columns)


def _is_followed(lead: Key, columns: Sequence[Key]) -> bool:
    """Whether numbered units have a block of rows each, with one row for each of some times."""
    if not lead.is_numbering or lead.n_levels < MIN_ID_LEVELS or lead.hint in ("count", "code"):
        return False
    is_in_blocks = count_true(np.diff(lead.codes)) < lead.n_levels
    return is_in_blocks and _has_visits(lead, columns)


def _has_visits(lead: Key, columns: Sequence[Key]) -> bool:
    return any(not key.is_text and _tells_visits(key, lead) for key in columns)


def _tells_visits(column: Key, lead: Key) -> bool:
    """Whether the column has about as many values as a unit has rows, and none twice in a unit."""
    most_visits = MAX_VISITS_PER_ROW * lead.sizes.max()
    if not 1 < column.n_levels <= most_visits:
        return False
    visits = pd.DataFrame({"unit": lead.codes, "visit": column.codes})
    return not visits[lead.codes >= 0].duplicated().any()
