"""Units: sets of rows in which several columns move together, as those of one person or one school do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd

from causynth.arrays import frequent_codes
from causynth.profiling.forms import SMOOTH, is_smooth, may_be_surnames
from causynth.profiling.keys import FEW_LEVELS, MIN_UNITS, Key
from causynth.records import Array, Name

COMPARED_PAIRS = 1_000
"""Of rows that share a key. They estimate an agreement to within 0.03."""
MIN_KAPPA = 0.8
"""Cohen's κ of a column within a key's levels. It allows for slips, and for people who move house."""
MAX_FACTS = 6
"""Of a unit, that are compared with each other."""
DEPENDENT = 3.0
"""Standard deviations of χ² above its mean."""
MIN_SURPRISES = 8
"""The pairs that would differ by chance. With fewer, agreement shows nothing."""


@dataclass(frozen=True)
class Unit:
    keys: list[Key]
    """Each of these settles the others."""
    traits: list[Key]
    """These are constant within a unit, but shared between units."""

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(name for key in self.keys for name in key.names))

    @property
    def weight(self) -> int:
        return sum(key.weight for key in self.keys)

    @property
    def is_headed_as_person(self) -> bool:
        return any(key.is_headed_as_person for key in self.keys)

    @cached_property
    def lead(self) -> Key:
        """The key that stands for the unit: a label before a quantity, and a telling one before a plain one."""

        def rank(key: Key) -> tuple[int, ...]:
            is_label = key.is_text or key.is_counter or key.form == "long number"
            is_detailed = key.form is not None
            # Namesakes, or a placeholder such as "unknown", make a key's largest level larger.
            return (
                key.is_headed_as_person,
                is_label,
                key.weight,
                is_detailed,
                -key.sizes.max(),
                key.is_text,
            )

        return max(self.keys, key=rank)

    @cached_property
    def facts(self) -> list[Key]:
        """What is known of each unit, apart from recodings of its label such as an age band or an abbreviation."""
        others = [
            key for key in self.keys if not key.is_text or key.form or may_be_surnames(key.levels)
        ]
        known = [
            key for key in (*others, *self.traits) if not set(key.names) & set(self.lead.names)
        ]
        return [key for key in known if not follows(key, self.lead)]

    @cached_property
    def has_record(self) -> bool:
        """Whether the facts are as a person's: a number such as an age, or traits that have little to do with
        each other. The facts of a car or a drug mostly follow from one another."""
        if len(self.lead.levels) < MIN_UNITS:
            return False
        rows = np.unique(self.lead.codes, return_index=True)[1][:COMPARED_PAIRS]
        facts = [frequent_codes(_thirds(key)[rows], 3) for key in self.facts[:MAX_FACTS]]
        if len(facts) <= 2 and any(
            not key.is_text and len(key.levels) > FEW_LEVELS for key in self.facts
        ):
            return True
        independent = [_are_independent(a, b) for a, b in combinations(facts, 2)]
        return sum(independent) > len(independent) / 2


def find_units(keys: Sequence[Key]) -> list[Unit]:
    """Every key that repeats and has many levels, or a telling form or header, is in one unit."""
    candidates = [
        key
        for key in keys
        if key.repeats and (len(key.levels) > FEW_LEVELS or key.weight or key.hint)
    ]
    if not candidates:
        return []
    codes = np.column_stack([key.codes for key in keys])
    settled = {
        key: [keys[j] for j in _constant_within(key, codes) if keys[j] is not key]
        for key in candidates
    }
    graph = nx.Graph()
    graph.add_nodes_from(candidates)
    graph.add_edges_from((a, b) for a in candidates for b in settled[a] if a in settled.get(b, ()))
    units = []
    for members in nx.connected_components(graph):
        traits = dict.fromkeys(
            each for key in candidates if key in members for each in settled[key]
        )
        units.append(
            Unit(
                [key for key in candidates if key in members],
                [t for t in traits if t not in members],
            )
        )
    return units


def settled_by(sources: Sequence[Key], keys: Sequence[Key]) -> list[Key]:
    """The keys that are constant within the levels of any of the sources."""
    codes = np.column_stack([key.codes for key in keys])
    return [
        keys[j] for source in sources if source.repeats for j in _constant_within(source, codes)
    ]


def follows(trait: Key, key: Key) -> bool:
    """Whether neighbouring levels of the key have like values of the trait."""
    present = (key.codes >= 0) & (trait.codes >= 0)
    by_level = np.full(len(key.levels), -1)
    by_level[key.codes[present]] = trait.codes[present]
    values = by_level[by_level >= 0]
    if trait.is_text:
        shares = np.bincount(values) / len(values)
        return bool(np.mean(values[1:] != values[:-1]) <= SMOOTH * (1 - np.square(shares).sum()))
    return is_smooth(values)


def _thirds(key: Key) -> Array:
    """Numbers as low, middle or high, so that few units fill the cells of a χ² test."""
    return key.codes if key.is_text else 3 * key.codes // len(key.levels)


def _are_independent(a: Array, b: Array) -> bool:
    counts = pd.crosstab(a, b).to_numpy()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = max((counts.shape[0] - 1) * (counts.shape[1] - 1), 1)
    excess = (np.square(counts - expected) / expected).sum() - freedom
    return bool(excess < DEPENDENT * np.sqrt(2 * freedom))


def _constant_within(key: Key, codes: Array) -> Array:
    """The columns of `codes` on which rows agree if they share the key."""
    rng = np.random.default_rng(0)
    first, second = (codes[rows] for rows in _pairs(key, rng))
    strangers = rng.permutation(second)
    pairs, differing = _disagreement(first, second)
    _, by_chance = _disagreement(first, strangers)
    return np.flatnonzero(
        (differing <= (1 - MIN_KAPPA) * by_chance) & (pairs * by_chance >= MIN_SURPRISES)
    )


def _pairs(key: Key, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random pairs of rows that share a level. Each level gives about as many, so that no large one decides."""
    repeated = np.flatnonzero(key.sizes > 1)
    chosen = rng.permutation(repeated)[:COMPARED_PAIRS]
    rows = rng.permutation(np.flatnonzero(np.isin(key.codes, chosen)))
    rows = rows[np.argsort(key.codes[rows], kind="stable")]
    levels = key.codes[rows]
    place = np.arange(len(rows)) - np.searchsorted(levels, levels)
    each = min(np.median(key.sizes[chosen]), COMPARED_PAIRS // len(chosen))
    later = np.flatnonzero((place > 0) & (place <= each))
    return rows[later - 1], rows[later]


def _disagreement(first: Array, second: Array) -> tuple[Array, Array]:
    """For each column, the pairs in which both cells are filled, and the share of those that differ."""
    filled = (first >= 0) & (second >= 0)
    pairs = filled.sum(axis=0)
    return pairs, ((first != second) & filled).sum(axis=0) / np.maximum(pairs, 1)
