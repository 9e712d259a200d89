"""Rules in words. They quote only levels that are released, and bounds that many people share."""

import numpy as np

from causynth.data.columns import Column
from causynth.data.compositions import Composition, Numbering, Quota, Spell, Switch
from causynth.data.rules import Among, IfThen, RangeByLevel, Rule, Within
from causynth.data.schema import Schema
from causynth.data.standings import Standing
from causynth.data.summaries import Summary
from causynth.logic.declared import Columns
from causynth.records import Array, Name
from causynth.text import quoted

MAX_SPELLED_COMBINATIONS = 3
"""A few show what the rule is about."""


def found_logic(schema: Schema) -> dict[tuple[Name, ...], str]:
    """What holds between each set of columns: its formula, and the rules that were found."""
    phrases = [
        (each.columns, f"{each.column} is computed from {quoted(each.sources)}")
        for each in schema.relations
    ]
    phrases += [
        (each.columns, f"{each.column} often follows from {quoted(each.sources)}")
        for each in schema.usual_formulas
    ]
    phrases += [(each.columns, _summary(each)) for each in schema.summaries]
    phrases += [(each.columns, _standing(each)) for each in schema.standings]
    phrases += [(each.columns, _composition(each, schema.named)) for each in schema.compositions]
    if schema.grid:
        phrases.append((tuple(schema.grid), f"one row for each {quoted(schema.grid)}"))
    phrases += [
        (rule.columns, in_words(rule, schema.named))
        for rule in schema.rules
        if rule.observed and len(rule.columns) > 1
    ]
    of_sets: dict[tuple[Name, ...], list[str]] = {}
    for names, phrase in phrases:
        in_order = tuple(name for name in schema.named if name in names)
        of_sets.setdefault(in_order, []).append(phrase)
    return {names: "; ".join(of_set) for names, of_set in of_sets.items()}


def in_words(rule: Rule, columns: Columns) -> str:
    if isinstance(rule, IfThen):
        conditions = " and ".join(in_words(clause, columns) for clause in rule.when)
        return f"if {conditions}, then {in_words(rule.then, columns)}"
    if isinstance(rule, RangeByLevel):
        return _ranges(rule, columns)
    if isinstance(rule, Among):
        return _among(rule, columns)
    return _range(rule, columns) if len(rule.columns) == 1 else _comparison(rule, columns)


def _summary(summary: Summary) -> str:
    if summary.source is None:
        return f"{summary.column} is computed from the number of rows"
    if summary.counted == (-np.inf, np.inf):
        return f'{summary.column} is computed from the number of rows with any "{summary.source}"'
    if summary.counted is not None:
        return f'{summary.column} is computed from the rows with certain "{summary.source}"'
    return f'{summary.column} is computed from the {summary.statistic} of "{summary.source}"'


def _standing(standing: Standing) -> str:
    if standing.measure == "share" and standing.source == standing.column:
        return f"{standing.column} adds up to {standing.scale:.12g} in each group"
    if standing.measure == "change":
        return f'{standing.column} is computed from the change of "{standing.source}"'
    return f'{standing.column} is computed from how "{standing.source}" stands in its group'


def _composition(composition: Composition, columns: Columns) -> str:
    name = composition.column
    if isinstance(composition, Numbering):
        return f"{name} numbers the rows of each group"
    if isinstance(composition, Quota):
        level = _cell(columns[name], composition.level)
        return f"each group has {composition.count} row(s) with {name} = {level}"
    if isinstance(composition, Spell):
        return f"by {name}, each row is over before the next {composition.start}"
    if isinstance(composition, Switch):
        return f"in each group, {name} changes at one value of {composition.along}"
    return f"{len(composition.levels)} level(s) of {name} never come twice in a group"


def _among(rule: Among, columns: Columns) -> str:
    combinations = rule.combinations.astype(int).reshape(-1, len(rule.columns))
    spelled = []
    for places in combinations[:MAX_SPELLED_COMBINATIONS]:
        cells = zip(rule.columns, rule.levels, places, strict=True)
        states = [_state(columns[name], levels, place) for name, levels, place in cells]
        spelled.append(" with ".join(states))
    if len(combinations) > MAX_SPELLED_COMBINATIONS:
        spelled.append(f"{len(combinations) - MAX_SPELLED_COMBINATIONS} more")
    return f"never {', nor '.join(spelled)}" if rule.negated else " or ".join(spelled)


def _ranges(rule: RangeByLevel, columns: Columns) -> str:
    grouping, number = rule.columns
    places = np.flatnonzero(np.isfinite([rule.lows, rule.highs]).any(axis=0))
    spelled = []
    for place in places[:MAX_SPELLED_COMBINATIONS]:
        within = Within(columns=(number,), low=rule.lows[place], high=rule.highs[place])
        state = _state(columns[grouping], rule.levels, place)
        spelled.append(f"if {state}, then {_range(within, columns)}")
    if len(places) > MAX_SPELLED_COMBINATIONS:
        spelled.append(f"and {len(places) - MAX_SPELLED_COMBINATIONS} more")
    return "; ".join(spelled)


def _state(column: Column, levels: Array, place: int) -> str:
    if place == len(levels):
        return f"{column.name} = {'another' if len(column.points) else 'any'} value"
    if np.isnan(levels[place]):
        return f"{column.name} empty"
    return f"{column.name} = {_cell(column, levels[place])}"


def _range(rule: Within, columns: Columns) -> str:
    column = columns[rule.columns[0]]
    if rule.low == rule.high:
        return f"{column.name} = {_cell(column, rule.low)}"
    ends = {">=": rule.low, "<=": rule.high}
    phrases = [f"{sign} {_cell(column, end)}" for sign, end in ends.items() if np.isfinite(end)]
    return f"{column.name} {' and '.join(phrases)}"


def _comparison(rule: Within, columns: Columns) -> str:
    """There is one end, or both are the same."""
    terms = [
        (name if abs(weight) == 1 else f"{abs(weight):.12g} × {name}", weight)
        for name, weight in zip(rule.columns, rule.weights, strict=True)
    ]
    left = " + ".join(str(name) for name, weight in terms if weight < 0)
    right = " + ".join(str(name) for name, weight in terms if weight > 0)
    sign, end = ("<", rule.low) if np.isfinite(rule.low) else (">", rule.high)
    if rule.low == rule.high:
        sign = "="
    elif not rule.strict:
        sign += "="
    if not right:
        dates = [columns[name] for name in rule.columns if columns[name].dtype.is_time]
        total = _cell(dates[0], -end) if dates else f"{-end + 0:.12g}"
        return f"{left} {sign} {total}"
    constant = f" {'-' if end > 0 else '+'} {abs(end):.12g}" if end else ""
    return f"{left} {sign} {right}{constant}"


def _cell(column: Column, value: float) -> str:
    if column.dtype.family == "number":
        return f"{value + 0:.12g}"
    return str(column.decode(np.array([value]))[0])
