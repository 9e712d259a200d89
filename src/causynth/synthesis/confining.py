"""Deciding from the real rows how a column is to keep its rules."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from scipy.stats import spearmanr

from causynth.data.columns import Column
from causynth.data.rules import Clause, IfThen, Rule, Within
from causynth.data.schema import Schema
from causynth.profiling.spans import MIN_SPIKE_HEIGHT, SPIKE_NEIGHBOURS
from causynth.records import Array, Name
from causynth.synthesis.confinement import Anchor, Confinement, Options, Tie
from causynth.synthesis.rows import Rows
from causynth.text import quoted

MIN_TIED_SHARE = 0.02
MIN_TIED_PEOPLE = 10
"""A tie is a state of its own, which needs rows to be learned from."""
MAX_TIES = 3
MAX_SIGNS = 6
"""Each slows the fit."""
MIN_CROWDED_SHARE = 0.03
NEAR_SPREADS = 0.25
"""So many of the rows must lie within so many standard deviations of an end of their room. With
fewer, so few draws pass it that reflecting them there moves nothing."""
MIN_ANCHORED_ROWS = 10
"""Fewer distances have no shape to learn."""


def confinement_of(
    name: Name,
    inputs: Sequence[Name],
    real: Rows,
    people: Array,
    earlier: Mapping[Name, Confinement],
) -> Confinement:
    column = real.schema.named[name]
    rules = [rule for rule in real.schema.rules if _ends_at(rule, name, inputs, real.schema)]
    signs = _signs(name, inputs, rules, earlier)
    if column.span is None:
        return Confinement(rules=rules, signs=signs)
    confinement = Confinement(rules=rules, signs=signs, ties=_ties(column, inputs, real, people))
    if not rules:
        return confinement
    return confinement.model_copy(update={"anchor": _anchor(Options(confinement, column, real))})


def describe(confinement: Confinement, name: Name) -> list[str]:
    """For the private report. It quotes no cell."""
    sentences = []
    if confinement.rules:
        others = dict.fromkeys(other for rule in confinement.rules for other in rule.columns)
        del others[name]
        sentences.append(f"It keeps the rules that tie it to {quoted(others)}.")
    if confinement.ties:
        partners = quoted(tie.column for tie in confinement.ties)
        sentences.append(f"It often follows exactly from {partners}, which is drawn as a state.")
    if confinement.anchor:
        measure = "share of the room" if confinement.anchor.is_share else "distance from the bound"
        sentences.append(f"It crowds against a bound, so its {measure} is what is learned.")
    return sentences


def _ends_at(rule: Rule, name: Name, inputs: Sequence[Name], schema: Schema) -> bool:
    """A column's own bounds are left to redrawing, as is a rule on what is computed from it."""
    others = [node for each in rule.columns if each != name for node in schema.sources[each]]
    return name in rule.columns and bool(others) and set(others) <= set(inputs)


def _signs(
    name: Name, inputs: Sequence[Name], rules: list[Rule], earlier: Mapping[Name, Confinement]
) -> list[Clause]:
    """The ties among the inputs, and the ranges on which the rules turn. Engines would blur both."""
    signs: list[Clause] = [
        Within.ordering(tie.column, tied, low=tie.plus, high=tie.plus)
        for tied in inputs
        for tie in earlier[tied].ties
        if tie.column in inputs
    ]
    for rule in rules:
        for clause in (*rule.when, rule.then) if isinstance(rule, IfThen) else ():
            if isinstance(clause, Within) and name not in clause.columns and clause not in signs:
                signs.append(clause)
    return signs[:MAX_SIGNS]


def _ties(column: Column, inputs: Sequence[Name], real: Rows, people: Array) -> list[Tie]:
    """The commonest first. Each is sought in the rows that the earlier ones leave."""
    values = real.values[column.name]
    is_open = column.in_span(column.states(values))
    partners = [real.schema.named[name] for name in inputs]
    partners = [
        other
        for other in partners
        if other.is_numeric and other.span and other.dtype.is_time == column.dtype.is_time
    ]
    ties = []
    while partners and len(ties) < MAX_TIES:
        spikes = [
            _spike_of_differences(column, values, real.values[other.name], is_open, people)
            for other in partners
        ]
        best = int(np.argmax([np.count_nonzero(is_tied) for _, is_tied in spikes]))
        plus, is_tied = spikes[best]
        if not is_tied.any():
            break
        ties.append(Tie(column=partners.pop(best).name, plus=plus))
        is_open &= ~is_tied
    return ties


def _spike_of_differences(
    column: Column, values: Array, others: Array, is_open: Array, people: Array
) -> tuple[float, Array]:
    """The commonest difference and its rows, or no rows if it is merely the mode."""
    assert column.span is not None
    none = 0.0, np.zeros(len(values), dtype=bool)
    differences = np.where(is_open, values - others, np.nan).astype(np.float32)
    distinct, counts = np.unique(differences[~np.isnan(differences)], return_counts=True)
    if counts.max(initial=0) < max(MIN_TIED_SHARE * len(values), MIN_TIED_PEOPLE):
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
    return float(f"{np.median((values - others)[is_tied]):.9g}"), is_tied


def _anchor(options: Options) -> Anchor | None:
    """The end against which more rows crowd, and the measure that depends less on the room."""
    column = options.column
    span = options.span
    values = options.rows.values[column.name]
    is_free = has_free_number(options, values)
    if np.count_nonzero(is_free) < MIN_ANCHORED_ROWS:
        return None
    low, high = (end[is_free] for end in options.room)
    numbers = values[is_free]
    real_low, real_high = span.grid_ends(span.low, span.high)
    crowds: dict[Literal["low", "high"], float] = {
        "low": _crowded_share(numbers - low, low > real_low),
        "high": _crowded_share(high - numbers, high < real_high),
    }
    end = max(crowds, key=crowds.__getitem__)
    if crowds[end] < MIN_CROWDED_SHARE:
        return None

    def dependence(anchor: Anchor) -> float:
        middle = np.full(len(values), 0.5)
        with np.errstate(invalid="ignore"):
            positions = anchor.positions(values, options.room, span.step, middle)[is_free]
        if not (np.ptp(positions) and np.ptp(high - low)):
            return 0
        return float(abs(spearmanr(positions, high - low).statistic))

    return min((Anchor(end=end, is_share=is_share) for is_share in (False, True)), key=dependence)


def _crowded_share(distances: Array, is_ruled: Array) -> float:
    if not is_ruled.any():
        return 0
    is_near = distances <= NEAR_SPREADS * distances[is_ruled].std()
    return float(np.mean(is_ruled & is_near))


def has_free_number(options: Options, values: Array) -> Array:
    """The rows whose number is in the span, keeps the rules, and is not fixed by them."""
    in_span = options.column.in_span(options.states_of(values))
    if not options.confinement.rules:
        return in_span
    low, high = options.room_by_rules
    rounded = options.column.rounded(values)
    return in_span & (low < high) & (rounded >= low) & (rounded <= high)
