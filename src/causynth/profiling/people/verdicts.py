"""Whether the units that a table's rows fall into are people or groups."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causynth.data.settings import Kind
from causynth.profiling.forms import CONCLUSIVE, MEASURED, may_be_surnames
from causynth.profiling.keys import FEW_LEVELS, MIN_UNITS, Key
from causynth.profiling.kinds import COMMON, is_mostly_rare
from causynth.profiling.people.units import Unit
from causynth.records import Name

Verdict: TypeAlias = Literal["people", "groups", "unsure"]

CROWD = 100
"""So many numbered units are rather people than places, if each is small or is followed over time."""
SMALL_UNIT = 10
"""Rows. People usually have fewer, and schools or clinics more."""
LEAST_ODD_ID = 100
"""Smaller ids are dealt out from 1 on. Small numbers that are not are measurements."""


def judge(
    unit: Unit, columns: Sequence[Key], declared: Mapping[Name, Kind], kept: Collection[Name]
) -> Verdict:
    """Conclusive values speak first, then what the user declared, then the headers, and last weak signs.

    `kept` are the columns that the user means to be learned.
    """
    lead = unit.lead
    is_headed_as_group = any(key.is_headed_as_group for key in unit.keys)
    if unit.weight >= CONCLUSIVE and not is_headed_as_group:
        return "people"
    if set(kept) & set(lead.names) or any(declared.get(name) == "category" for name in unit.names):
        return "groups"
    if unit.is_headed_as_person or any(declared.get(name) == "id" for name in unit.names):
        return "people"

    weight = sum(key.weight for key in unit.keys if not key.is_headed_as_group)
    if len(lead.levels) <= FEW_LEVELS:
        is_detailed = lead.form == "long number" or (weight > 1 and len(unit.keys) > 1)
        return "unsure" if is_detailed and not is_headed_as_group else "groups"
    if (is_headed_as_group and not weight) or not _may_be_people(unit):
        return "groups"
    if lead.is_text and is_mostly_rare(lead.sizes):
        # The column is replaced in any case, so only the counts of people are at stake.
        is_person = (
            lead.form in ("name", "long number")
            or lead.mostly_repeats
            or lead.sizes.max() >= COMMON
        )
        return "people" if is_person and (unit.facts or not lead.is_lopsided) else "groups"
    is_declared_text = all(declared.get(name) == "text" for name in lead.names)
    return "people" if is_declared_text or _is_harmless_as_people(unit, columns) else "unsure"


def _may_be_people(unit: Unit) -> bool:
    """As against popular choices, or the values of a measurement."""
    lead = unit.lead
    if lead.is_telling or unit.weight > lead.weight:
        return True
    if lead.hint == "id" and (lead.is_text or lead.is_whole):
        return len(lead.levels) >= MIN_UNITS or is_small(lead) or bool(unit.facts)
    if (
        sum(key.is_text and may_be_surnames(key.levels) for key in unit.keys) > 1
        and not lead.is_lopsided
    ):
        return True  # A first and a last name.
    if lead.form == "precise" and not lead.is_even and any(key.form is None for key in unit.keys):
        return False  # Exact numbers that go with rough ones are more often a town's rates than a position.
    is_position = lead.form in MEASURED and len(lead.levels) >= CROWD and len(unit.keys) > 1
    is_label = lead.is_text or is_position or (lead.is_whole and lead.mostly_repeats)
    if is_label and lead.hint != "count" and not lead.is_bell_shaped and unit.has_record:
        return True
    if lead.is_lopsided or len(lead.levels) < MIN_UNITS or lead.hint in ("count", "code"):
        return False
    if lead.is_text:
        return (lead.form == "serial" or may_be_surnames(lead.levels)) and bool(unit.facts)
    if lead.is_numbering:
        return bool(unit.facts)
    if lead.is_bell_shaped or not lead.mostly_repeats:
        return False
    if lead.form in MEASURED:
        return bool(unit.facts) or (lead.form != "date" and is_small(lead))
    return lead.is_whole and lead.levels.iloc[0] >= LEAST_ODD_ID and bool(unit.facts)


def _is_harmless_as_people(unit: Unit, columns: Sequence[Key]) -> bool:
    """Whether nothing of use would be lost by taking the units for people."""
    lead = unit.lead
    is_crowd = len(lead.levels) >= CROWD
    if lead.form in MEASURED:
        return is_crowd or is_small(lead)  # The column is still learned.
    if lead.hint == "id":
        return is_small(lead)
    is_number = lead.is_whole or lead.form in ("serial", "long number", "code")
    if lead.is_text and lead.is_lopsided:
        return False
    if not (is_number and is_crowd and bool(unit.facts)):
        return False
    return is_small(lead) or any(_tells_visits(key, lead) for key in columns)


def is_small(key: Key) -> bool:
    return bool(np.median(key.sizes) < SMALL_UNIT)


def _tells_visits(key: Key, unit: Key) -> bool:
    """Whether the column has about as many values as a unit has rows, and none twice in a unit."""
    if not 2 <= len(key.levels) <= 2 * unit.sizes.max():
        return False
    visits = pd.DataFrame({"unit": unit.codes, "visit": key.codes})
    return not visits[unit.codes >= 0].duplicated().any()
