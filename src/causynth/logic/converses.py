"""Rules under several conditions, found as the converses of those under one.

Nobody without hypertension has a high systolic pressure, or a high diastolic one. The converse is
that nobody with neither has hypertension.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from causynth.arrays import count_true
from causynth.data.rules import Among, Clause, IfThen, RangeByLevel, Rule, Within
from causynth.logic.evidence import Evidence, expected_meetings, most_slips
from causynth.records import Array, Name

MAX_CONDITIONS = 4
"""Definitions have few parts. More would single out a group by its traits."""


def converses(rules: Sequence[Rule], real: Evidence) -> Iterator[IfThen]:
    implied: dict[tuple[Name, int], list[Clause]] = {}
    states: dict[tuple[Name, int], Among] = {}
    for rule in rules:
        for state, consequence in _implications(rule):
            key = (state.columns[0], int(state.combinations.item()))
            states[key] = state
            implied.setdefault(key, []).append(consequence)
    for key, consequences in implied.items():
        if len(consequences) > 1 and (converse := _converse(states[key], consequences, real)):
            yield converse


def _implications(rule: Rule) -> Iterator[tuple[Among, Clause]]:
    """Each state that the rule speaks of, and what follows from it."""
    if isinstance(rule, RangeByLevel):
        grouping, number = rule.columns
        for place in np.flatnonzero(np.isfinite([rule.lows, rule.highs]).any(axis=0)):
            within = Within(columns=(number,), low=rule.lows[place], high=rule.highs[place])
            yield _among(grouping, rule.levels, np.array([place])), within
    if isinstance(rule, Among):
        for own, other in ((0, 1), (1, 0)):
            for place in np.unique(rule.combinations[:, own]):
                never = rule.combinations[rule.combinations[:, own] == place, other]
                state = _among(rule.columns[own], rule.levels[own], np.array([place]))
                yield state, _among(rule.columns[other], rule.levels[other], never, negated=True)


def _among(name: Name, levels: Array, places: Array, negated: bool = False) -> Among:
    return Among(columns=(name,), levels=[levels], combinations=places[:, None], negated=negated)


def _converse(state: Among, consequences: list[Clause], real: Evidence) -> IfThen | None:
    """Conditions are added, the most telling first, until they leave only rows of the state."""
    is_other = state.broken(real.values)
    holding = [clause.holds(real.values) for clause in consequences]
    applies = np.ones(real.rows, dtype=bool)
    when: list[Clause] = []
    while len(when) < min(MAX_CONDITIONS, len(consequences)):
        left = [count_true(applies & holds & is_other) for holds in holding]
        best = int(np.argmin(left))
        # Chance is what the last condition would leave of the rows that meet the others.
        expected = expected_meetings(
            count_true(applies & holding[best]), count_true(applies & is_other), count_true(applies)
        )
        applies &= holding[best]
        when.append(consequences[best])
        if left[best] <= most_slips(real.rows):
            is_clear = real.is_clear(left[best], expected) and real.are_many(applies)
            return IfThen(when=when, then=state) if is_clear and len(when) > 1 else None
    return None
