"""What a person's rows keep together, as rules between each row and those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from causynth.data.columns import Column
from causynth.data.compositions import Once, Spell
from causynth.data.rules import Among, IfThen, Rule, Within
from causynth.logic.occasions import Shared
from causynth.synthesis.nested.history import AT_ONCE, History, previous, seen_at_once, taken
from causynth.synthesis.nested.learning import Lesson

MAX_BARRED_LEVELS = 12
"""Of a label, the commonest. Each is a further input of every row. A row that repeats a rarer one
is left out instead."""

AT_A_NEW_TIME = Within(columns=(AT_ONCE,), high=1)
AT_THE_SAME_TIME = Within(columns=(AT_ONCE,), low=2)


def after_the_last_spell(lesson: Lesson, spell: Spell, time: Column) -> Lesson:
    """With the rule that a start, which is not the time, waits for the previous row's end."""
    earlier = [spell.column, spell.start] if spell.is_length else [spell.column]
    waits = Within(
        columns=(*map(previous, earlier), spell.start),
        weights=(*[-1] * len(earlier), 1),
        low=spell.plus,
        observed=True,
    )
    rule = IfThen(when=[AT_A_NEW_TIME], then=waits, observed=True) if spell.repeats else waits
    if spell.column == time.name:
        lesson = lesson.adding({}, [time.model_copy(update={"name": previous(time.name)})])
    return replace(lesson, rules=[*lesson.rules, rule])


def remembering(history: History, found: Sequence[Shared | Once]) -> History:
    """With what the rules on the rows of one time need to know."""
    once = [
        (each.column, float(level))
        for each in found
        if isinstance(each, Once)
        for level in each.levels[:MAX_BARRED_LEVELS]
    ]
    shared = [each.column for each in found if isinstance(each, Shared)]
    return history.model_copy(update={"once": once, "shared": shared})


def rules_at_one_time(history: History) -> Iterator[Rule]:
    for name in history.shared:
        stays = Within.ordering(seen_at_once(name), name, low=0, high=0)
        yield IfThen(when=[AT_THE_SAME_TIME], then=stays, observed=True)
    for name, level in history.once:
        is_taken = Among.values_of(taken(name, level), np.ones(1))
        is_another = Among.values_of(name, np.array([level]), negated=True)
        yield IfThen(when=[is_taken], then=is_another, observed=True)
