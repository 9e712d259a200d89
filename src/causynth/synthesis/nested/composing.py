"""Making a unit's rows keep their compositions, although each row is drawn by itself.

A numbering, a quota or a switch becomes a helper that the unit gives its rows, and a rule that ties
the column to that. `recomposing` keeps the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from causynth.data.compositions import Composition, Numbering, Once, Quota, Switch
from causynth.data.nesting import places_within
from causynth.data.relations import Values
from causynth.data.rules import Among, Clause, IfThen, Rule, Within
from causynth.graph.design import CausalDesign
from causynth.records import Array, Name
from causynth.synthesis.nested.helpers import Cells, helper_name, input_column, level_column
from causynth.synthesis.nested.learning import Lesson
from causynth.synthesis.plans import Plan

Compositions: TypeAlias = Sequence[Composition]


def helper_of(composition: Composition) -> Name:
    which = f" {composition.level!r}" if isinstance(composition, Quota) else ""
    return helper_name(f"{composition.form}{which} of", composition.column)


def is_dealt(composition: Composition, design: CausalDesign) -> bool:
    """What is dealt by chance cannot follow its causes, and so could not answer for `do`.

    A numbering from 1 that is not dealt is computed instead, as a rank.
    """
    if isinstance(composition, Numbering) and composition.first != 1:
        return True
    name = composition.column
    is_caused = name in design.outcome or bool(design.causes.get(name))
    return isinstance(composition, Switch) or not (is_caused or isinstance(composition, Once))


def with_switches_in_order(plan: Plan, compositions: Compositions, design: CausalDesign) -> Plan:
    """A ward's month is drawn before whether it is treated, unless that would undo a cause."""
    for switch in (each for each in compositions if isinstance(each, Switch)):
        order = plan.order
        passed = order[order.index(switch.column) + 1 : order.index(switch.along)]
        causes = {*design.treatment, *design.causes.get(switch.along, ())}
        is_early = order.index(switch.column) < order.index(switch.along)
        if is_early and switch.along not in design.outcome and causes.isdisjoint(passed):
            plan = plan.with_before(switch.along, switch.column, design.roots)
    return plan


def past_the_last(compositions: Compositions, real: Values) -> list[float]:
    """For each switch, the point of a unit that never takes on the level."""
    numbers = [np.unique(real[each.along]) for each in compositions if isinstance(each, Switch)]
    return [own[-1] + np.diff(own).min(initial=1) for own in numbers]


def switching_points(
    compositions: Compositions, values: Values, units: Array, nevers: Sequence[float]
) -> Cells:
    """For each row, those of its unit."""
    switches = [each for each in compositions if isinstance(each, Switch)]
    return {
        helper_of(switch): np.minimum(switch.points(values, units), never)[units]
        for switch, never in zip(switches, nevers, strict=True)
    }


def as_in(compositions: Compositions, values: Values) -> Cells:
    """What these rows must have been dealt."""
    dealt = {}
    for each in compositions:
        if isinstance(each, Numbering):
            # Numbers that too few units reach are left empty. They lie past all others.
            cells = values[each.column]
            dealt[helper_of(each)] = np.nan_to_num(cells, nan=_last_number(each, values) + 1)
        elif isinstance(each, Quota):
            dealt[helper_of(each)] = (values[each.column] == each.level).astype(float)
    return dealt


def dealt_names(compositions: Compositions) -> list[Name]:
    return [helper_of(each) for each in compositions if isinstance(each, Numbering | Quota)]


def dealt_to(compositions: Compositions, units: Array, rng: np.random.Generator) -> Cells:
    """The helpers of new rows, which are sorted by unit. Each column's quotas fall at random."""
    places = places_within(units)
    turns: dict[Name, Array] = {}
    dealt = {}
    for each in compositions:
        if isinstance(each, Numbering):
            dealt[helper_of(each)] = each.first + places
        elif isinstance(each, Quota):
            if each.column not in turns:
                turns[each.column] = places[np.lexsort((rng.random(len(units)), units))]
            own = turns[each.column]
            dealt[helper_of(each)] = ((own >= 0) & (own < each.count)).astype(float)
            turns[each.column] = own - each.count
    return dealt


def composed(lesson: Lesson, compositions: Compositions) -> Lesson:
    """With the dealt helpers, and all the rules. The switching points are already there."""
    dealt = as_in(compositions, lesson.values)
    flags = [helper_of(each) for each in compositions if isinstance(each, Quota)]
    helpers = [
        level_column(name, [0, 1]) if name in flags else input_column(name, cells)
        for name, cells in dealt.items()
    ]
    rules = [rule for each in compositions for rule in _rules(each, lesson.values)]
    standing_for = {helper_of(each): each.column for each in compositions}
    return replace(
        lesson.adding(dealt, helpers),
        rules=[*lesson.rules, *(rule.model_copy(update={"observed": True}) for rule in rules)],
        standing_for={**lesson.standing_for, **standing_for},
    )


def _last_number(numbering: Numbering, values: Values) -> float:
    return float(np.nanmax(values[numbering.column], initial=numbering.first))


def _rules(composition: Composition, real: Values) -> Iterator[Rule]:
    helper = helper_of(composition)
    column = composition.column
    if isinstance(composition, Numbering):
        yield Within.ordering(helper, column, low=0, high=0)
        is_common = Within(columns=(helper,), high=_last_number(composition, real))
        is_filled = Among.values_of(column, np.array([np.nan]), negated=True)
        yield IfThen(when=[is_common], then=is_filled)
    if not isinstance(composition, Quota | Switch):
        return
    for has_level in (True, False):
        when: Clause = Among.values_of(helper, np.array([float(has_level)]))
        if isinstance(composition, Switch):
            end = {"low": 0} if has_level else {"high": 0, "strict": True}
            when = Within.ordering(helper, composition.along, **end)
        then = Among.values_of(column, np.array([composition.level]), negated=not has_level)
        yield IfThen(when=[when], then=then)
