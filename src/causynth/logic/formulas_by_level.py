"""Where a level settles that a usual formula holds, as a kind of goods settles its rate of tax."""

from collections.abc import Iterable, Iterator

import numpy as np

from causynth.arrays import count_true
from causynth.data.columns import Column
from causynth.data.relations import Arithmetic
from causynth.data.rules import Among, Clause, IfThen, Within
from causynth.logic.evidence import Evidence, expected_meetings, most_slips
from causynth.logic.levels import in_state
from causynth.logic.sums import rounding_slack
from causynth.records import Array


def formulas_by_level(usual: Iterable[Arithmetic], real: Evidence) -> Iterator[IfThen]:
    """Only sums and rates, since a rule is linear. A result's spikes, such as 0, are exempt."""
    groupings = [real.columns[name] for name in real.states]
    for formula in (each for each in usual if each.form == "sum"):
        result = real.columns[formula.column]
        then = _as_a_range(formula, rounding_slack(result, real.values[result.name]))
        no_spike: list[Clause] = []
        if len(result.points):
            no_spike.append(Among.values_of(result.name, result.points, negated=True))
        is_plain = ~np.isin(real.values[result.name], result.points)
        holds = is_plain & then.holds(real.values)
        misses = is_plain & then.broken(real.values)

        is_unexplained = holds.copy()
        others = [column for column in groupings if column.name not in formula.columns]
        levels = [each for column in others for each in _settling(column, holds, misses, real)]
        levels.sort(key=lambda level: -count_true(level.holds(real.values) & holds))
        for level in levels:
            has_level = level.holds(real.values)
            if real.are_many(has_level & is_unexplained):
                is_unexplained &= ~has_level
                yield IfThen(when=[level, *no_spike], then=then, observed=True)


def _as_a_range(formula: Arithmetic, slack: float) -> Within:
    return Within(
        columns=(*formula.sources, formula.column),
        weights=(*(-formula.weights), 1),
        low=-slack / 2,
        high=slack / 2,
    )


def _settling(column: Column, holds: Array, misses: Array, real: Evidence) -> Iterator[Among]:
    """The states of the column in which the formula is clearly never missed."""
    states = real.states[column.name]
    exceptions = np.bincount(states[misses], minlength=column.n_states)
    sizes = np.bincount(states[holds], minlength=column.n_states) + exceptions
    expected = expected_meetings(sizes, int(exceptions.sum()), int(sizes.sum()))
    for state in np.flatnonzero(real.is_clear(exceptions, expected)):
        if exceptions[state] <= most_slips(sizes[state]) and state not in column.pooled_states:
            yield in_state(column, int(state))
