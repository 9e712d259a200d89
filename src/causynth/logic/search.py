"""Finding a table's rules: what holds in every real row, and clearly would not by chance.

`levels`, `comparisons`, `closing_dates`, `conditions`, `windows` and `converses` propose rules, and
`evidence` tests them all alike.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations

import numpy as np
from scipy.stats import rankdata

from causynth.arrays import count_true, frequent_levels, indicators
from causynth.data.columns import Column
from causynth.data.rules import Rule, Within
from causynth.logic.closing_dates import closing_dates
from causynth.logic.comparisons import (
    bounds_between,
    days_within_dates,
    parts_within,
)
from causynth.logic.conditions import orders_within_states, states_at_bounds
from causynth.logic.converses import converses
from causynth.logic.evidence import Evidence, most_slips
from causynth.logic.groups import Groups, by_group
from causynth.logic.levels import (
    ranges_within_states,
    states_parted_at_a_cut,
    states_that_never_meet,
)
from causynth.logic.windows import windows
from causynth.records import Array, Name

MAX_PAIRS = 2_000
"""They are every pair of 63 columns. A wider table is searched in its most related pairs."""
PAIRS_TIMES_ROWS = 4_000_000
SEARCHED_ROWS = (2_000, 20_000)
"""Numbers are searched in as many rows as that allows, and what is found is checked in all."""
SCREENED_LEVELS = 3
"""Of a category, in judging how related it is to another column."""
MIN_NEW_SHARE = 0.02
"""Of the shuffled rows that a rule rules out. With less beyond the others, it follows from them."""


def find_rules(real: Evidence, is_sought: Callable[[Sequence[Name]], bool]) -> list[Rule]:
    """The rules on those sets of columns that are sought."""
    names = [pair for pair in combinations(real.columns, 2) if is_sought(pair)]
    affordable_rows = PAIRS_TIMES_ROWS // np.clip(len(names), 1, MAX_PAIRS)
    sample = real.take(slice(np.clip(affordable_rows, *SEARCHED_ROWS)))
    pairs = [(real.columns[a], real.columns[b]) for a, b in _most_related(names, sample)]

    groups = Groups.of(sample)
    rules: list[Rule] = []
    of_single_rows = []
    for first, second in pairs:
        key = groups.shared_key(first.name, second.name)
        candidates = _candidates(first, second, key, sample, real)
        rules += _each_adding_something(candidates, first, second, sample)
        if key is None:
            of_single_rows.append((first, second))
    of_sums = [*_sums_of_parts(rules, sample), *days_within_dates(sample)]
    of_rows = [rule for rule in rules if groups.shared_key(*rule.columns) is None]
    of_more_columns = chain[Rule](
        of_sums,
        states_at_bounds([*of_rows, *of_sums], sample),
        orders_within_states(of_single_rows, sample),
        windows(of_single_rows, sample),
        converses(of_rows, sample),
    )
    rules += [rule for rule in of_more_columns if is_sought(rule.columns)]
    if sample.rows < real.rows:
        rules = [rule for rule in rules if _holds_throughout(rule, real)]
    return [rule.model_copy(update={"observed": True}) for rule in rules]


def _candidates(
    first: Column, second: Column, key: Name | None, sample: Evidence, real: Evidence
) -> Iterator[Rule]:
    """If a `key` settles both columns, its groups are the witnesses.

    But that a group's rows agree is itself borne out by each of them.
    """
    names = (first.name, second.name)
    witnesses = by_group(sample, key, names)
    yield from bounds_between(first, second, witnesses)
    yield from closing_dates(first, second, witnesses)
    yield from closing_dates(second, first, witnesses)
    yield from states_that_never_meet(
        first, second, real if key in names else by_group(real, key, names)
    )
    for grouping, number in ((first, second), (second, first)):
        yield from ranges_within_states(grouping, number, witnesses)
        yield from states_parted_at_a_cut(grouping, number, witnesses)


def _most_related(pairs: list[tuple[Name, Name]], real: Evidence) -> list[tuple[Name, Name]]:
    """By the largest correlation between their ranks, commonest levels and gaps."""
    if len(pairs) <= MAX_PAIRS:
        return pairs
    blocks = [_features(column, real) for column in real.columns.values()]
    features = np.hstack(blocks)
    features -= features.mean(axis=0)
    features /= np.linalg.norm(features, axis=0).clip(1e-12)
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    strengths = np.abs(features.T @ features)
    for axis in (0, 1):
        strengths = np.maximum.reduceat(strengths, starts, axis)
    place = {name: index for index, name in enumerate(real.columns)}
    return sorted(pairs, key=lambda pair: -strengths[place[pair[0]], place[pair[1]]])[:MAX_PAIRS]


def _features(column: Column, real: Evidence) -> Array:
    blocks = []
    if column.is_numeric:
        ranks = rankdata(real.values[column.name], nan_policy="omit")
        blocks.append(np.nan_to_num(ranks, nan=count_true(~np.isnan(ranks)) / 2)[:, None])
    if column.name in real.states:
        states = real.states[column.name]
        blocks.append(indicators(states, frequent_levels(states, SCREENED_LEVELS)))
    return np.hstack(blocks).astype(np.float32)


def _each_adding_something(
    candidates: Iterable[Rule], first: Column, second: Column, real: Evidence
) -> Iterator[Rule]:
    """Of the rules on two columns, those that rule out shuffled rows which earlier ones let be."""
    # The rows are in the order of their hashes, so half a turn shuffles a column.
    turned = np.roll(real.values[second.name], real.rows // 2)
    shuffled = {first.name: real.values[first.name], second.name: turned}
    is_ruled_out = np.zeros(real.rows, dtype=bool)
    for rule in candidates:
        is_broken = rule.broken(shuffled)
        if count_true(is_broken & ~is_ruled_out) >= MIN_NEW_SHARE * count_true(is_broken):
            is_ruled_out |= is_broken
            yield rule


def _sums_of_parts(rules: list[Rule], real: Evidence) -> Iterator[Within]:
    parts: dict[Name, list[Name]] = {}
    for rule in rules:
        if isinstance(rule, Within) and rule.weights == (-1, 1) and rule.low >= 0:
            part, whole = rule.columns
            if not real.columns[whole].dtype.is_time:
                parts.setdefault(whole, []).append(part)
    for whole, names in parts.items():
        yield from parts_within(whole, names, real)


def _holds_throughout(rule: Rule, real: Evidence) -> bool:
    """Twice the share of slips is allowed, since a sample's own share is a matter of luck."""
    return count_true(rule.broken(real.values)) <= 2 * most_slips(real.rows)
