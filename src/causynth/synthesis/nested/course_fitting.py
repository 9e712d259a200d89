"""Learning a course from real visits, which are sorted by person and time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from causynth.data.compositions import Once, Spell
from causynth.data.nesting import OF_ROW, PERSON, first_rows, occasions_of, places_within
from causynth.data.relations import Relation, Values
from causynth.data.rules import Among, IfThen, Within
from causynth.logic.lines import verified_sum
from causynth.logic.occasions import find_within_occasions
from causynth.records import Array, Name
from causynth.synthesis.nested import history as past
from causynth.synthesis.nested.clock import GAP_DECIMALS, Clock
from causynth.synthesis.nested.course import (
    GAP,
    TIME_LEFT,
    TO_LANDMARK,
    Course,
    changed,
    changes,
    next_inputs,
    remembered,
)
from causynth.synthesis.nested.encounters import OFFSET
from causynth.synthesis.nested.helpers import (
    Cells,
    concatenated,
    drawn_column,
    encoded,
    input_column,
    level_column,
    take,
)
from causynth.synthesis.nested.history import History
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.meeting import Meeting
from causynth.synthesis.nested.screening import Screen
from causynth.synthesis.nested.sequels import (
    after_the_last_spell,
    remembering,
    rules_at_one_time,
)
from causynth.synthesis.nested.stage import Stage
from causynth.synthesis.plans import Step
from causynth.synthesis.rows import Rows

MIN_STICKY_LEVELS = 7
"""With fewer, an engine learns by itself that a label tends to stay as it was."""
MAX_SPARE_VISITS = 0.25
"""Nobody gets more visits than this share beyond what `min_people` real people have."""


def fit_course(teacher: Teacher, lesson: Lesson) -> Course:
    schema = teacher.schema
    time = schema.nesting.time
    assert time is not None
    open_nodes = [name for name in schema.nodes if name not in lesson.known]
    varying = [n for n in open_nodes if schema.nesting.depth(n) == OF_ROW and n != time]
    late = _late_traits(teacher, open_nodes)
    early = [name for name in open_nodes if name not in late]
    traits = [name for name in early if name not in (time, *varying)]
    people = lesson.values[PERSON]

    ruled = {name for rule in lesson.rules for name in rule.columns}
    bounding = [column for column in lesson.helpers if column.name in ruled]
    of_limits = replace(lesson, helpers=bounding, relations=()).knowing(traits)
    limits = teacher.schema_of(of_limits, [time])
    min_people = teacher.recipe.min_people
    clock = Clock.fit(time, schema.nesting, limits, lesson.values[time], lesson.people, min_people)
    spell = next((each for each in schema.compositions if isinstance(each, Spell)), None)
    if spell and spell.start == time:
        clock = clock.model_copy(update={"spell": spell})
    real = Rows(schema, lesson.values, len(people))
    occasions = occasions_of(people, lesson.values[time])
    at_once = find_within_occasions(teacher.open_to_rules(varying), lesson.values, occasions)
    history = History.fit(real, [*lesson.known, *traits], varying, clock.moments(lesson.values))
    history = remembering(history, at_once)
    inputs, memories = _walk(clock, history, lesson.values)
    is_first = places_within(people) == 0
    is_last = np.append(is_first[1:], True)

    helpers = history.memory_columns(schema, memories)
    helpers.append(input_column(TIME_LEFT, memories[TIME_LEFT]))
    after = lesson.knowing(early).adding(memories, helpers)
    if not np.isnan(memories[TO_LANDMARK]).all():
        after = after.adding({}, [input_column(TO_LANDMARK, memories[TO_LANDMARK])])
    fixed = [*lesson.known, *traits, *(column.name for column in lesson.helpers)]
    after = after.adding({}, sure={GAP: _bearing_on_visits(teacher, after.take(is_last), fixed)})
    before = lesson.take(~is_first).knowing([*traits, time]).adding(inputs, helpers)
    before = replace(before, rules=[*before.rules, *rules_at_one_time(history)])
    if spell and spell.start != time:
        before = after_the_last_spell(before, spell, schema.named[time])
    at_first = lesson.take(is_first)
    meeting = None
    if teacher.reach is not None:
        opening = teacher.stage(at_first, teacher.steps_of([*traits, time]))
        gaps = np.where(is_first, np.nan, np.diff(lesson.values[time], prepend=0))
        meeting = Meeting.fit(teacher, lesson, clock, opening, gaps)
        offset = [input_column(OFFSET, np.append(lesson.values[OFFSET], np.nan))]
        at_first = at_first.knowing(opening.drawn).adding({}, offset)
        before = before.adding({}, offset)
    sticky = [name for name in varying if _is_sticky(name, teacher, before)]
    visits = np.sort(np.bincount(people))
    usual_most = visits[-min(min_people, len(visits))]
    return Course(
        clock=clock,
        history=history,
        first=teacher.stage(at_first, teacher.steps_of(set(early) - set(at_first.known))),
        onward=_onward(teacher, after, clock, is_last),
        later=_later(teacher, before, history, sticky),
        closing=_closing(teacher, after.take(is_last), late) if late else None,
        sticky=sticky,
        most_visits=min(visits[-1], math.ceil((1 + MAX_SPARE_VISITS) * usual_most)),
        meeting=meeting,
        once=[each for each in at_once if isinstance(each, Once)],
    )


def _late_traits(teacher: Teacher, nodes: list[Name]) -> list[Name]:
    """If the treatment varies, an outcome that is a trait, and whatever is declared to follow."""
    design = teacher.design
    depth = teacher.schema.nesting.depth
    if all(depth(name) != OF_ROW for name in design.treatment):
        return []
    following = [name for each in design.outcome for name in design.precedence.successors(each)]
    return [n for n in nodes if n in (*design.outcome, *following) and depth(n) != OF_ROW]


def _walk(clock: Clock, history: History, real: Values) -> tuple[Cells, Cells]:
    """The further columns that are known before each later visit, and after every visit."""
    is_continued = np.append(np.diff(real[PERSON]) == 0, False)
    rows = first_rows(real[PERSON])
    visit = take(real, rows)
    befores: list[Cells] = []
    afters: list[Cells] = []

    def further(values: Values) -> Cells:
        news = {
            name: cells for name, cells in values.items() if cells.ndim == 1 and name not in real
        }
        return news | {PERSON: rows}

    while True:
        memory = remembered(clock, history, visit)
        afters.append(further(memory))
        goes_on = is_continued[rows]
        if not goes_on.any():
            break
        rows = rows[goes_on] + 1
        visit = next_inputs(clock, history, take(memory, goes_on), real[clock.time][rows])
        befores.append(further(visit))
        visit |= {name: real[name][rows] for name in history.varying}
    inputs, memories = (concatenated(parts) for parts in (befores, afters))
    return take(inputs, inputs.pop(PERSON).argsort()), take(
        memories, memories.pop(PERSON).argsort()
    )


def _bearing_on_visits(teacher: Teacher, at_last: Lesson, traits: list[Name]) -> list[Name]:
    """The traits that go with the number of visits. Each single gap may show too little of it."""
    names = [past.VISITS, *traits]
    schema = teacher.schema_of(at_last, [])
    rows = Rows(schema, at_last.values, len(at_last.people))
    clear, _ = Screen(rows, names).chosen(past.VISITS, [], traits)
    return clear


def _onward(teacher: Teacher, lesson: Lesson, clock: Clock, is_last: Array) -> Stage:
    """Rules see to it that nothing follows a death, and that a fixed round of visits is kept."""
    steps = clock.gaps_to(lesson.values, np.roll(lesson.values[clock.time], -1))
    gaps = np.where(is_last, np.nan, steps.round(GAP_DECIMALS))
    column = drawn_column(GAP, gaps, lesson.people, teacher.recipe.min_people)
    sure = [
        clock.time,
        past.VISITS,
        TIME_LEFT,
        TO_LANDMARK,
        past.LAST_GAP,
        past.AT_ONCE,
        *teacher.design.treatment,
    ]
    lesson = lesson.adding({GAP: encoded(column, gaps)}, [column], sure={GAP: sure})
    causes = {past.VISITS, *teacher.schema.named}

    def is_sought(names: Sequence[Name]) -> bool:
        return GAP in names and causes.issuperset(set(names) - {GAP})

    lesson = teacher.with_rules(lesson, is_sought)
    # A bound would turn the gap into a share of what is left, and so lose its regular spacing.
    rules = [rule for rule in lesson.rules if not isinstance(rule, Within)]
    if not lesson.values[TIME_LEFT][is_last].any():  # Nobody leaves early.
        has_time = Within(columns=(TIME_LEFT,), low=0, strict=True)
        goes_on = Among.values_of(GAP, np.array([np.nan]), negated=True)
        rules.append(IfThen(when=[has_time], then=goes_on, observed=True))
    return teacher.stage(replace(lesson, rules=rules), [Step(columns=(GAP,))])


def _later(teacher: Teacher, lesson: Lesson, history: History, sticky: list[Name]) -> Stage:
    schema = teacher.schema
    time = schema.nesting.time
    assert time is not None
    treatment = [name for name in teacher.design.treatment if name in history.varying]
    exposure = [each(name) for name in treatment for each in (past.previous, past.total)]
    sure: dict[Name, list[Name]] = {}
    for name in history.varying:
        is_treated = name not in teacher.design.roots
        sure[name] = [past.previous(name), time, *(exposure if is_treated else ())]
    for trend in history.trends:
        sure[trend.column] += [trend.name, past.latest(trend.column)]
        if schema.named[trend.column].span:
            sure[trend.column].append(trend.unrest_name)
    for name, level in history.counted:
        sure[name] += [past.share(name, level), past.AT_ONCE]
    lesson = lesson.adding({}, history.input_columns(schema, lesson.values), sure=sure)

    ruled = teacher.open_to_rules(history.varying)
    pairs = [{column.name, past.previous(column.name)} for column in ruled]
    pairs += [{name, past.share(name, level)} for name, level in history.counted]
    lesson = teacher.with_rules(lesson, lambda names: set(names) in pairs)
    lesson = lesson.adding({}, relations=_running_sums(teacher, lesson, history.varying))
    steps = []
    for step in teacher.steps_of(history.varying):
        for name in set(step.columns).intersection(sticky):
            lesson = _with_change(lesson, name)
            steps.append(step.model_copy(update={"columns": (changes(name),)}))
        steps.append(step)
    return teacher.stage(lesson, steps, continued=[trend.column for trend in history.trends])


def _closing(teacher: Teacher, lesson: Lesson, late: list[Name]) -> Stage:
    exposure = [
        each(name) for name in teacher.design.treatment for each in (past.total, past.first)
    ]
    sure = dict.fromkeys(late, (*teacher.design.treatment, *exposure))
    return teacher.stage(lesson.adding({}, sure=sure), teacher.steps_of(late))


def _is_sticky(name: Name, teacher: Teacher, lesson: Lesson) -> bool:
    column = teacher.schema.named[name]
    if column.span or len(column.points) < MIN_STICKY_LEVELS or name in teacher.design.treatment:
        return False
    return bool(changed(lesson.values, name).mean() < 1 / 2)


def _with_change(lesson: Lesson, name: Name) -> Lesson:
    flag = changes(name)
    column = level_column(flag, [0, 1])
    lesson = lesson.adding({flag: changed(lesson.values, name)}, [column], sure={name: [flag]})
    stays = IfThen(
        when=[Among.values_of(flag, np.zeros(1))],
        then=Within.ordering(past.previous(name), name, low=0, high=0),
        observed=True,
    )
    return replace(lesson, rules=[*lesson.rules, stays])


def _running_sums(teacher: Teacher, lesson: Lesson, varying: list[Name]) -> Iterator[Relation]:
    """A number that moves with the clock, as an age does, or that adds up another."""
    schema = teacher.schema
    values = lesson.values
    related = {relation.column for relation in schema.relations}
    numbers = [name for name in teacher.plan.order if name in varying and schema.named[name].span]
    for place, name in enumerate(numbers):
        if name in related or past.first(name) not in values:
            continue
        span = schema.named[name].span
        # Both the number and the one that it starts from are rounded.
        slack = 2 * span.step if span else 0
        options: list[list[Name]] = [[past.first(name), past.ELAPSED]]
        options += [[past.previous(name), other] for other in numbers[:place]]
        steps = np.nan_to_num(values[name] - values[past.previous(name)])
        is_monotone = min(np.mean(steps < 0), np.mean(steps > 0)) < 0.01
        for sources in options if is_monotone else ():
            if relation := verified_sum(name, sources, values, slack):
                yield relation.model_copy(update={"total": False})
                break
