"""What a visit is told of those before it. Training, drawing and counterfactuals all use this."""

from typing import Self

import numpy as np

from causynth.arrays import frequent_levels
from causynth.data.columns import Column
from causynth.data.relations import Values
from causynth.data.schema import Schema
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.effects import MAX_FITTED_ROWS
from causynth.synthesis.nested.helpers import Cells, helper_name, input_column, level_column
from causynth.synthesis.nested.screening import Screen
from causynth.synthesis.nested.trends import Trend
from causynth.synthesis.rows import Rows

VISITS = helper_name("visits so far")
ELAPSED = helper_name("time since the first visit")
LAST_GAP = helper_name("last gap")
USUAL_GAP = helper_name("mean gap")
AT_ONCE = helper_name("rows at this time")
MAX_COUNTED_LEVELS = 12
"""Of a label, the commonest. Each is a further input."""
MAX_NUMBERED_VISITS = 12
"""Up to so many, each number of visits is a level, on which rules can turn."""


def previous(name: Name) -> str:
    return helper_name("previous", name)


def first(name: Name) -> str:
    return helper_name("first", name)


def latest(name: Name) -> str:
    return helper_name("last seen", name)


def total(name: Name) -> str:
    return helper_name("total", name)


def mean(name: Name) -> str:
    return helper_name("mean", name)


def share(name: Name, level: float) -> str:
    return helper_name("share of", f"{name} {level + 1:.0f}")


def tally(name: Name, level: float) -> str:
    return helper_name("number of", f"{name} {level + 1:.0f}")


def seen_at_once(name: Name) -> str:
    return helper_name("value at this time", name)


def taken(name: Name, level: float) -> str:
    return helper_name("at this time", f"{name} {level!r}")


class History(Record):
    varying: list[Name]
    """The nodes that change from visit to visit, but for the time."""
    trends: list[Trend]
    counted: list[tuple[Name, float]]
    """The levels of labels whose visits so far are counted."""
    once: list[tuple[Name, float]] = []
    """The levels that never come twice at one time."""
    shared: list[Name] = []
    """The columns that have one value at each time."""

    @classmethod
    def fit(cls, real: Rows, traits: list[Name], varying: list[Name], moments: Array) -> Self:
        schema = real.schema
        values = real.values
        screen = Screen(real.take(np.arange(min(real.count, MAX_FITTED_ROWS))), schema.nodes)
        trends = []
        counted = []
        for name in varying:
            column = schema.named[name]
            if column.is_numeric or len(column.points) == 2:
                telling, _ = screen.chosen(name, [], traits)
                trends.append(
                    Trend.fit(name, [schema.named[each] for each in telling], values, moments)
                )
            elif not column.is_replaced:
                present = values[name][~np.isnan(values[name])]
                counted += [(name, each) for each in frequent_levels(present, MAX_COUNTED_LEVELS)]
        return cls(varying=varying, trends=[each for each in trends if each], counted=counted)

    def after(self, visit: Values, moments: Array) -> Cells:
        """The visit, with the memory that it carries brought up to date."""
        zeros = np.zeros(len(moments))
        visits = visit.get(VISITS, zeros) + 1
        memory: Cells = {ELAPSED: zeros, LAST_GAP: zeros, USUAL_GAP: zeros, AT_ONCE: zeros + 1}
        memory |= {**visit, VISITS: visits}
        for name in self.varying:
            memory.setdefault(first(name), visit[name])
        for trend in self.trends:
            name = trend.column
            is_seen = ~np.isnan(visit[name])
            seen = helper_name("times seen", name)
            memory[seen] = visit.get(seen, zeros) + is_seen
            memory[latest(name)] = np.where(is_seen, visit[name], visit.get(latest(name), np.nan))
            memory[total(name)] = visit.get(total(name), zeros) + np.nan_to_num(visit[name])
            memory[mean(name)] = memory[total(name)] / np.where(memory[seen], memory[seen], np.nan)
            memory |= trend.remembering(visit, moments)
        for name, level in self.counted:
            times = visit.get(tally(name, level), zeros) + (visit[name] == level)
            memory[tally(name, level)] = times
            memory[share(name, level)] = times / visits
        for name, level in self.once:
            was_taken = visit.get(taken(name, level), zeros)
            memory[taken(name, level)] = np.maximum(was_taken, visit[name] == level)
        for name in self.shared:
            seen_before = visit.get(seen_at_once(name), np.nan)
            memory[seen_at_once(name)] = np.where(np.isnan(visit[name]), seen_before, visit[name])
        return memory

    def before(self, memory: Values, gaps: Array, moments: Array) -> Cells:
        """What the next visit is given. It comes after these gaps, at these moments."""
        given = dict(memory)
        for name in self.varying:
            given[previous(name)] = given.pop(name)
        given[ELAPSED] = memory[ELAPSED] + gaps
        given[LAST_GAP] = gaps
        given[AT_ONCE] = 1 + np.where(gaps == 0, memory[AT_ONCE], 0)
        for each in self.once:
            given[taken(*each)] = np.where(gaps == 0, memory[taken(*each)], 0)
        for name in map(seen_at_once, self.shared):
            given[name] = np.where(gaps == 0, memory[name], np.nan)
        given[USUAL_GAP] = given[ELAPSED] / memory[VISITS]
        for trend in self.trends:
            given[trend.name] = trend.expected(memory, moments)
            given[trend.unrest_name] = trend.unrest(memory)
        return given

    def memory_columns(self, schema: Schema, real: Values) -> list[Column]:
        """Those of `after`."""
        most_visits = int(real[VISITS].max())
        columns = [input_column(VISITS, real[VISITS])]
        if most_visits <= MAX_NUMBERED_VISITS:
            columns = [level_column(VISITS, range(1, most_visits + 1))]
        numbers = [trend.column for trend in self.trends]
        names = [ELAPSED, LAST_GAP, USUAL_GAP, AT_ONCE, *map(total, numbers), *map(mean, numbers)]
        names += [latest(name) for name in numbers if schema.named[name].gaps]
        names += [title(*each) for each in self.counted for title in (share, tally)]
        columns += [input_column(name, real[name]) for name in names]
        columns += [level_column(taken(*each), [0, 1]) for each in self.once]
        return columns + [_renamed(schema.named[name], first(name)) for name in numbers]

    def input_columns(self, schema: Schema, real: Values) -> list[Column]:
        """Those that `before` adds."""
        columns = [_renamed(schema.named[name], previous(name)) for name in self.varying]
        for name in self.shared:
            column = _renamed(schema.named[name], seen_at_once(name))
            columns.append(column.model_copy(update={"gaps": True}))
        names = [name for trend in self.trends for name in (trend.name, trend.unrest_name)]
        return columns + [input_column(name, real[name]) for name in names]


def _renamed(column: Column, name: Name) -> Column:
    return column.model_copy(update={"name": name})
