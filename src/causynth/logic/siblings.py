"""Finding the rules between two linked tables of one parent."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, product

import numpy as np

from causynth.arrays import count_true, frequent_levels, stack
from causynth.data.dataset import Dataset
from causynth.data.milestones import Form, Milestone, SiblingRule, breaks
from causynth.data.settings import TableSettings
from causynth.logic.declared import struck_out
from causynth.logic.evidence import most_slips
from causynth.logic.units import beats_chance
from causynth.records import Array, Name

MAX_TIMES = 6
MAX_LEVELS = 60
"""Of a table: its first times, and its commonest levels. Each meets each of the other table's."""
MAX_SEARCHED_PARENTS = 5_000
"""What they show is then checked in all."""
SHUFFLES = 4
"""The mean of so many. One alone would now and then make an accident of 10,000 pairs look clear."""
FORMS: tuple[Form, ...] = ("needs", "excludes", "precedes")


def find_sibling_rules(parent: Dataset, settings: TableSettings) -> list[SiblingRule]:
    """`settings` are the main table's. A rule is struck out by its columns in either table."""
    if len(parent.linked) < 2:
        return []
    of_tables = []
    for name, child in parent.linked.items():
        ignored = struck_out(settings.linked[name].rules, child.schema.named)
        candidates = _milestones(name, child, parent.schema.linked[name].renamed.values())
        of_tables.append([each for each in candidates if frozenset(each.columns) not in ignored])
    values = milestones_of(parent, [each for own in of_tables for each in own])
    rules = [
        rule
        for ones, others in combinations(of_tables, 2)
        for rule in _rules_between(ones, others, parent, values)
    ]
    allowed = 2 * most_slips(parent.n_rows)
    return [rule for rule in rules if count_true(rule.broken(values)) <= allowed]


def milestones_of(parent: Dataset, milestones: Collection[Milestone]) -> dict[Name, Array]:
    values: dict[Name, Array] = {}
    for each in milestones:
        child = parent.linked[each.table]
        values[each.name] = each.compute(child.values, child.parent_rows, parent.n_rows)
    return values


def _milestones(name: str, table: Dataset, inherited: Collection[Name]) -> Iterator[Milestone]:
    """A table without a time, such as one of deaths, may have a day in any of its numbers."""
    schema = table.schema
    own = [each for each in schema.columns if each.varies and each.name not in inherited]
    clock = schema.nesting.time
    numbers = [each for each in own if each.is_quantity]
    dates = [each.name for each in numbers if each.dtype.is_time or each.name == clock]
    dates.sort(key=lambda each: each != clock)
    times = dates or [each.name for each in numbers if each.span]
    yield Milestone(table=name)
    for time, is_last in product(times[:MAX_TIMES], (False, True)):
        yield Milestone(table=name, time=time, is_last=is_last)

    sizes = {}
    for column in (each for each in own if each.span is None and each.name not in times):
        cells = table.values[column.name]
        for level in frequent_levels(cells[~np.isnan(cells)], MAX_LEVELS):
            sizes[column.name, level] = count_true(cells == level)
    always_there = next((each for each in dates if not schema.named[each].gaps), None)
    for category, level in sorted(sizes, key=lambda each: -sizes[each])[:MAX_LEVELS]:
        for is_last in (False, True) if always_there else (False,):
            yield Milestone(
                table=name, time=always_there, is_last=is_last, category=category, level=level
            )


def _rules_between(
    ones: list[Milestone], others: list[Milestone], parent: Dataset, values: Mapping[Name, Array]
) -> Iterator[SiblingRule]:
    """Chance is what one table's rows give with other parents. The strongest rules come first."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(parent.n_rows)[:MAX_SEARCHED_PARENTS]
    shuffled: dict[Name, Array]
    shuffled = {each.name: np.tile(values[each.name][rows], SHUFFLES) for each in ones}
    other_rows = np.concatenate([rng.permutation(rows) for _ in range(SHUFFLES)])
    shuffled |= {each.name: values[each.name][other_rows] for each in others}
    searched = {name: values[name][rows] for name in shuffled}

    clear = []
    for firsts, seconds in ((ones, others), (others, ones)):
        for rule, slips in _seldom_broken(firsts, seconds, searched, len(rows)):
            by_chance = count_true(rule.broken(shuffled)) / SHUFFLES
            if _makes_sense(rule, parent) and beats_chance(slips, by_chance, len(rows)):
                clear.append((by_chance, rule))
    is_ruled_out = np.zeros(len(other_rows), dtype=bool)
    for _, rule in sorted(clear, key=lambda each: -each[0]):
        is_broken = rule.broken(shuffled)
        if (is_broken & ~is_ruled_out).any():  # Otherwise it follows from the others.
            is_ruled_out |= is_broken
            yield rule


def _seldom_broken(
    firsts: list[Milestone], seconds: list[Milestone], values: Mapping[Name, Array], count: int
) -> Iterator[tuple[SiblingRule, int]]:
    """Each with its number of slips."""
    of_seconds = stack([values[each.name] for each in seconds], count)
    for first, form in product(firsts, FORMS):
        has_first = ~np.isnan(values[first.name])
        slips = breaks(values[first.name][has_first, None], form, of_seconds[has_first]).sum(axis=0)
        for place in np.flatnonzero(slips <= most_slips(count)):
            yield SiblingRule(first=first, form=form, second=seconds[place]), int(slips[place])


def _makes_sense(rule: SiblingRule, parent: Dataset) -> bool:
    """An order is between two dates, or two other numbers."""
    if rule.form != "precedes":
        return not (rule.first.is_last or rule.second.is_last)
    if rule.first.time is None or rule.second.time is None:
        return False
    first = parent.linked[rule.first.table].schema.named[rule.first.time]
    second = parent.linked[rule.second.table].schema.named[rule.second.time]
    return first.dtype.is_time == second.dtype.is_time
