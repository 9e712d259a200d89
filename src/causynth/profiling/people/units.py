"""Units: sets of rows in which several columns move together, as one person's or school's do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd

from causynth.arrays import frequent_codes
from causynth.profiling.forms import CONCLUSIVE_WEIGHT, may_be_surnames
from causynth.profiling.keys import MIN_ID_LEVELS, Key
from causynth.profiling.known_names import DOUBTFUL_SHARE
from causynth.profiling.people.agreement import settled_by_each
from causynth.profiling.quantities import MAX_SMOOTH_ROUGHNESS, is_smooth
from causynth.records import Array, Name

MIN_GROUP_SIZE = 10
"""People usually have fewer rows, and households fewer people. Schools or clinics have more."""
MAX_COMPARED_FACTS = 6
"""Each two facts of a unit are tested for independence, so the work grows with the square."""
MAX_COMPARED_UNITS = 1_000
"""With more, those tests would take longer, and find even a slight dependence."""
FACT_CLASSES = 3
"""Each fact is cut into so few classes that a few dozen units fill the cells of a χ² test."""
MIN_DEPENDENT_Z = 3.0
"""Standard deviations of χ² above its mean. Independent facts seldom reach it."""
MAX_UNTESTED_FACTS = 2
"""So few facts make one test at most, so a number among them is taken as a record without it."""


@dataclass(frozen=True)
class Unit:
    keys: list[Key]
    """Each of these settles the others."""
    traits: list[Key]
    """These are constant within a unit, but shared between units."""

    @property
    def names(self) -> list[Name]:
        return names_of(self.keys)

    @property
    def weight(self) -> int:
        return sum(key.weight for key in self.keys)

    @property
    def is_conclusive(self) -> bool:
        """Whether the values alone are as detailed as only a person's are."""
        return self.weight >= CONCLUSIVE_WEIGHT

    @property
    def is_small(self) -> bool:
        return bool(np.median(self.lead.sizes) < MIN_GROUP_SIZE)

    @property
    def is_headed_as_person(self) -> bool:
        return any(key.is_headed_as_person for key in self.keys)

    @property
    def is_headed_as_group(self) -> bool:
        return any(key.is_headed_as_group for key in self.keys)

    @property
    def has_group_hint(self) -> bool:
        """Whether a header names a group, even over values that may be a person's."""
        return any(key.hint == "group" for key in self.keys)

    @cached_property
    def lead(self) -> Key:
        """The key that stands for the unit."""
        return max(self.keys, key=_fitness_to_lead)

    @cached_property
    def facts(self) -> list[Key]:
        """What is known of each unit, apart from recodings of its label, as a band or initials."""
        own = [key for key in self.keys if _may_be_fact(key)]
        lead_names = set(self.lead.names)
        others = [key for key in (*own, *self.traits) if lead_names.isdisjoint(key.names)]
        return [key for key in others if not _follows(key, self.lead)]

    @cached_property
    def has_record(self) -> bool:
        """Whether the facts are as a person's: a number such as an age, or unrelated traits.

        The facts of a car or a drug mostly follow from one another.
        """
        if self.lead.n_levels < MIN_ID_LEVELS:
            return False
        has_number = any(key.has_many_levels and not key.is_text for key in self.facts)
        if has_number and len(self.facts) <= MAX_UNTESTED_FACTS:
            return True
        _, first_rows = np.unique(self.lead.codes, return_index=True)
        rows = first_rows[:MAX_COMPARED_UNITS]
        classes = [_classes(key, rows) for key in self.facts[:MAX_COMPARED_FACTS]]
        are_independent = [_are_independent(*pair) for pair in combinations(classes, 2)]
        return are_independent.count(True) > len(are_independent) / 2


def find_units(keys: Sequence[Key]) -> list[Unit]:
    """Every key that repeats and has many levels, or a telling form or header, is in one unit."""
    candidates = [key for key in keys if _may_make_unit(key)]
    settled = settled_by_each(candidates, keys)

    settle_each_other = nx.Graph()
    settle_each_other.add_nodes_from(candidates)
    for key in candidates:
        for other in settled[key]:
            if key in settled.get(other, []):
                settle_each_other.add_edge(key, other)

    units = []
    for component in nx.connected_components(settle_each_other):
        members = [key for key in candidates if key in component]
        constant = dict.fromkeys(other for key in members for other in settled[key])
        traits = [key for key in constant if key not in component]
        units.append(Unit(members, traits))
    return units


def names_of(keys: Sequence[Key]) -> list[Name]:
    """The keys' columns, each once."""
    names = [name for key in keys for name in key.names]
    return list(dict.fromkeys(names))


def _may_make_unit(key: Key) -> bool:
    if not key.repeats:
        return False
    is_marked = key.weight > 0 or key.hint is not None
    return key.has_many_levels or is_marked or key.known_share >= DOUBTFUL_SHARE


def _fitness_to_lead(key: Key) -> tuple[int, ...]:
    """A label comes before a quantity, and a telling one before a plain one."""
    is_label = key.is_text or key.is_counter or key.form == "long number"
    is_detailed = key.form is not None
    # Namesakes, or a placeholder such as "unknown", make a key's largest level larger.
    largest_level = key.sizes.max()
    return key.is_headed_as_person, is_label, key.weight, is_detailed, -largest_level, key.is_text


def _may_be_fact(key: Key) -> bool:
    """Plain text that goes one to one with a unit is just another label for it."""
    return not key.is_text or key.form is not None or may_be_surnames(key.levels)


def _follows(trait: Key, key: Key) -> bool:
    """Whether neighbouring levels of the key have like values of the trait."""
    present = (key.codes >= 0) & (trait.codes >= 0)
    by_level = np.full(key.n_levels, -1)
    by_level[key.codes[present]] = trait.codes[present]
    values = by_level[by_level >= 0]
    if not trait.is_text:
        return is_smooth(values)
    # Labels have no order, so they are rough by how often they change.
    changes = np.mean(values[1:] != values[:-1])
    shares = np.bincount(values) / len(values)
    by_chance = 1 - np.square(shares).sum()
    return bool(changes <= MAX_SMOOTH_ROUGHNESS * by_chance)


def _classes(fact: Key, rows: Array) -> Array:
    """Numbers as low, middle or high, and labels as the two commonest or another."""
    codes = fact.codes[rows]
    if not fact.is_text:
        codes = FACT_CLASSES * codes // fact.n_levels
    return frequent_codes(codes, FACT_CLASSES)


def _are_independent(first: Array, second: Array) -> bool:
    """Pearson's χ² test. With f degrees of freedom, χ² has mean f and variance 2f."""
    counts = pd.crosstab(first, second).to_numpy()
    row_totals = counts.sum(axis=1)
    column_totals = counts.sum(axis=0)
    expected = np.outer(row_totals, column_totals) / counts.sum()
    misfits = np.square(counts - expected) / expected
    chi_square = misfits.sum()

    rows, columns = counts.shape
    freedom = max((rows - 1) * (columns - 1), 1)
    chance_spread = np.sqrt(2 * freedom)
    return bool(chi_square - freedom < MIN_DEPENDENT_Z * chance_spread)
