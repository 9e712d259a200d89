"""Deciding from the real rows how a column is to keep its rules."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from scipy.stats import spearmanr

from causynth.data.columns import Column
from causynth.data.relations import Relation
from causynth.data.rules import Clause, Room, Rule, Within
from causynth.data.schema import Schema
from causynth.logic.holes import clock_zone, follows_the_week
from causynth.profiling.spans import MIN_SHARING_PEOPLE, MIN_SPIKE_HEIGHT, SPIKE_NEIGHBOURS
from causynth.records import Array, Name
from causynth.synthesis.confinement import Anchor, Confinement, Tie
from causynth.synthesis.options import Options
from causynth.synthesis.positions import Ruler
from causynth.synthesis.rows import Rows
from causynth.synthesis.week import Week
from causynth.text import quoted

MIN_TIED_SHARE = 0.02
MIN_TIED_PEOPLE = 10
"""Of the rows with both numbers. A tie is a state of its own, which needs rows to be learned."""
MAX_TIES = 3
MAX_SIGNS = 6
"""Each slows the fit."""
MIN_CROWDED_SHARE = 0.03
NEAR_SPREADS = 0.25
"""So many of the rows must lie within so many standard deviations of an end of their room. With
fewer, so few draws pass it that reflecting them there moves nothing."""
MAX_SPREAD_PER_MEDIAN = 1.5
"""That of exponential distances. A longer tail would make every row seem near."""
MAX_FOLLOWING_SPREADS = 0.1
"""Of the number itself. One that is usually so near to its bound moves with it, as a discharge does
with the admission, and a model of its own would blur the distance."""
MIN_RESCALED_ROWS = 10
"""Fewer have no shape to learn."""
MAX_CLOSE_DAYS = 0.1
"""A few hours, which seldom reach past a working day."""


def confinement_of(
    name: Name,
    inputs: Sequence[Name],
    real: Rows,
    people: Array,
    earlier: Mapping[Name, Confinement],
    min_people: int,
) -> Confinement:
    column = real.schema.named[name]
    rules = [rule for rule in real.schema.rules if _ends_at(rule, name, inputs, real.schema)]
    relation = _partial_relation(name, inputs, real.schema)
    signs = _signs(name, inputs, rules, earlier)
    confinement = Confinement(rules=rules, relation=relation, signs=signs)
    if column.span is None:
        return confinement
    values = real.values[name]
    ties = _ties(column, inputs, rules, real, people)
    formulas = [
        formula.solved_for(name)
        for formula in real.schema.usual_formulas
        if name in formula.columns and set(formula.columns) <= {name, *inputs}
    ]
    confinement = confinement.model_copy(update={"ties": ties, "formulas": formulas})
    options = Options(confinement, column, real)
    ruler = Ruler(options, options.states_of(values))
    is_free = ruler.has_free_number(values)
    if np.count_nonzero(is_free) < MIN_RESCALED_ROWS:
        return confinement
    anchor = _anchor(ruler, is_free) if rules else None
    if not follows_the_week(column, values[is_free], people[is_free]):
        return confinement.model_copy(update={"anchor": anchor})
    sharing_people = max(min_people, MIN_SHARING_PEOPLE)
    week = Week.fit(values[is_free], people[is_free], sharing_people, clock_zone(column))
    use = "hours" if _follows_closely(anchor, ruler, is_free) else "week"
    return confinement.model_copy(update={"anchor": anchor, use: week})


def describe(confinement: Confinement, name: Name) -> list[str]:
    """For the private report. It quotes no cell."""
    sentences = []
    if confinement.rules:
        others = dict.fromkeys(other for rule in confinement.rules for other in rule.columns)
        del others[name]
        sentences.append(f"It keeps the rules that tie it to {quoted(others)}.")
    if confinement.followed:
        partners = quoted(confinement.followed)
        sentences.append(f"It often follows exactly from {partners}, which is drawn as a state.")
    if confinement.anchor:
        measure = "share of the room" if confinement.anchor.is_share else "distance from the bound"
        sentences.append(f"It crowds against a bound, so its {measure} is what is learned.")
    if confinement.week or confinement.hours:
        sentences.append("It keeps to the real weekdays and times of day.")
    return sentences


def _ends_at(rule: Rule, name: Name, inputs: Sequence[Name], schema: Schema) -> bool:
    """A column's own bounds are left to redrawing, as is a rule on what is computed from it."""
    others = [node for each in rule.columns if each != name for node in schema.sources[each]]
    return name in rule.columns and bool(others) and set(others) <= set(inputs)


def _partial_relation(name: Name, inputs: Sequence[Name], schema: Schema) -> Relation | None:
    for relation in schema.relations:
        nodes = {node for source in relation.sources for node in schema.sources[source]}
        if relation.column == name and nodes <= set(inputs):
            return relation
    return None


def _signs(
    name: Name, inputs: Sequence[Name], rules: list[Rule], earlier: Mapping[Name, Confinement]
) -> list[Clause]:
    """The ties among the inputs, and the ranges on which rules turn. Engines blur both."""
    signs: list[Clause] = [
        tie.as_rule(tied)
        for tied in inputs
        if tied in earlier
        for tie in earlier[tied].ties
        if tie.column in inputs
    ]
    for rule in rules:
        for clause in rule.ranges:
            if name not in clause.columns and clause not in signs:
                signs.append(clause)
    return signs[:MAX_SIGNS]


def _ties(
    column: Column, inputs: Sequence[Name], rules: list[Rule], real: Rows, people: Array
) -> list[Tie]:
    """The commonest first. Each is sought in the rows that the earlier ones leave."""
    values = real.values[column.name]
    is_open = column.in_span(column.states(values))
    partners = _partners(column, [real.schema.named[name] for name in inputs], rules)
    ties: list[Tie] = []
    while partners and len(ties) < MAX_TIES:
        spikes = [
            _spike_of_differences(column, values, sign * real.values[name], is_open, people)
            for name, sign in partners
        ]
        best = int(np.argmax([np.count_nonzero(is_tied) for _, is_tied in spikes]))
        plus, is_tied = spikes[best]
        if not is_tied.any():
            break
        name, sign = partners.pop(best)
        ties.append(Tie(column=name, plus=plus, sign=sign))
        is_open &= ~is_tied
    return ties


def _partners(column: Column, inputs: list[Column], rules: list[Rule]) -> list[tuple[Name, int]]:
    """With their signs. A sum that has a bound, such as a closing date, may heap on it."""
    numbers = [other for other in inputs if other.is_numeric and other.span]
    alike = [other for other in numbers if other.dtype.is_time == column.dtype.is_time]
    sums = [rule for rule in rules if isinstance(rule, Within) and rule.weights == (-1, -1)]
    summed = [other for other in numbers if any(other.name in rule.columns for rule in sums)]
    return [(other.name, 1) for other in alike] + [(other.name, -1) for other in summed]


def _spike_of_differences(
    column: Column, values: Array, others: Array, is_open: Array, people: Array
) -> tuple[float, Array]:
    """The commonest difference and its rows, or no rows if it is merely the mode."""
    assert column.span is not None
    none = 0.0, np.zeros(len(values), dtype=bool)
    differences = np.where(is_open, values - others, np.nan).astype(np.float32)
    if column.span.error:
        differences = differences.round(column.span.decimals or 0)
    distinct, counts = np.unique(differences[~np.isnan(differences)], return_counts=True)
    if counts.max(initial=0) < max(MIN_TIED_SHARE * counts.sum(), MIN_TIED_PEOPLE):
        return none
    top = counts.argmax()
    is_tied = differences == distinct[top]
    is_beside = np.abs(distinct - distinct[top]) <= (SPIKE_NEIGHBOURS + 0.5) * column.span.step
    is_beside[top] = False
    is_spike = counts[top] > MIN_SPIKE_HEIGHT * counts[is_beside].max(initial=0)
    # Two heaps, or one group's own two numbers, also give one difference again and again.
    _, repeats = np.unique(values[is_tied], return_counts=True)
    is_varied = len(repeats) >= MIN_TIED_PEOPLE / 2 and repeats.max() < counts[top] / 2
    if not (is_spike and is_varied and len(np.unique(people[is_tied])) >= MIN_TIED_PEOPLE):
        return none
    plus = float(np.median((values - others)[is_tied]))
    return (plus if column.span.decimals is None else round(plus, column.span.decimals)), is_tied


def _anchor(ruler: Ruler, is_free: Array) -> Anchor | None:
    """The end against which more rows crowd, and the measure that depends less on the room."""
    options = ruler.options
    numbers = options.rows.values[options.column.name][is_free]
    low, high = (end[is_free] for end in options.room(ruler.states))
    ruled_low, ruled_high = (end[is_free] for end in options.room_by_rules)
    crowds: dict[Literal["low", "high"], float] = {
        "low": _crowded_share(numbers, numbers - low, is_ruled=low == ruled_low),
        "high": _crowded_share(numbers, high - numbers, is_ruled=high == ruled_high),
    }
    end = max(crowds, key=crowds.__getitem__)
    if crowds[end] < MIN_CROWDED_SHARE:
        return None
    room = Room(*(end[is_free] for end in ruler.room))
    widths = room.high - room.low

    def dependence(anchor: Anchor) -> float:
        positions = anchor.positions(numbers, room)
        if not (np.ptp(positions) and np.ptp(widths)):
            return 0
        return float(abs(spearmanr(positions, widths).statistic))

    return min((Anchor(end=end, is_share=is_share) for is_share in (False, True)), key=dependence)


def _crowded_share(numbers: Array, distances: Array, is_ruled: Array) -> float:
    if not is_ruled.any():
        return 0
    ruled = distances[is_ruled]
    usual = np.median(ruled)
    if usual <= MAX_FOLLOWING_SPREADS * numbers.std():
        return float(is_ruled.mean())
    is_near = distances <= NEAR_SPREADS * min(ruled.std(), MAX_SPREAD_PER_MEDIAN * usual)
    return float(np.mean(is_ruled & is_near))


def _follows_closely(anchor: Anchor | None, ruler: Ruler, is_free: Array) -> bool:
    """A moment that is minutes from another takes its weekday and its hour from that."""
    if anchor is None:
        return False
    moments = ruler.options.rows.values[ruler.options.column.name]
    distances = np.abs(moments - getattr(ruler.room, anchor.end))[is_free]
    return bool(np.median(distances) < MAX_CLOSE_DAYS)
