"""A number that measures different things in turn, such as a lab's value, as a column for each.

Each then has its own range, rounding, model and history. It is empty in the rows of the others.
"""

from dataclasses import replace

import numpy as np

from causynth.data.columns import Column
from causynth.data.relations import Choice, Values
from causynth.data.rules import Among, IfThen, Rule
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.helpers import Cells, drawn_column, encoded, helper_name
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.plans import Plan, Step


class Series(Record):
    choice: Choice
    whole: Column

    def parts(self, values: Values) -> Cells:
        key, *names = self.choice.sources
        return {
            name: np.where(values[key] == level, values[self.whole.name], np.nan)
            for name, level in zip(names, self.choice.keys, strict=True)
        }

    def joined(self, values: Values) -> Array:
        """A part's margins may pass those of the whole."""
        numbers = self.choice.compute(values)
        span = self.whole.span
        assert span is not None
        within = span.rounded(numbers.clip(*span.grid_ends(span.low, span.high)))
        return np.where(np.isin(numbers, self.whole.points), numbers, within)


def split_series(teacher: Teacher, lesson: Lesson) -> tuple[Teacher, Lesson, list[Series]]:
    """With each such number computed from its parts, which take its place in the plan."""
    found = []
    related = {relation.column for relation in teacher.schema.relations}
    studied = {*teacher.design.treatment, *teacher.design.outcome}
    for name, key in teacher.schema.nesting.series.items():
        category = teacher.schema.named[key]
        if name in related | studied or key in related or category.gaps:
            continue
        names = [helper_name(f"{name} of", f"{key} {level + 1:.0f}") for level in category.points]
        choice = Choice(column=name, sources=[key, *names], keys=category.points)
        series = Series(choice=choice, whole=teacher.schema.named[name])
        teacher, lesson = _with_parts(teacher, lesson, series)
        found.append(series)
    return teacher, lesson, found


def _with_parts(teacher: Teacher, lesson: Lesson, series: Series) -> tuple[Teacher, Lesson]:
    schema = teacher.schema
    key = series.choice.sources[0]
    columns = []
    values = {}
    rules: list[Rule] = []
    parts = series.parts(lesson.values)
    for level, (name, cells) in zip(series.choice.keys, parts.items(), strict=True):
        column = drawn_column(name, cells, lesson.people, teacher.recipe.min_people)
        if column.is_constant:  # Too few people have it for a range of its own.
            column = series.whole.model_copy(update={"name": name, "gaps": True})
        columns.append(column)
        values[name] = encoded(column, cells)
        rules += _when_it_is_filled(name, key, level, may_be_empty=series.whole.gaps)
    split = type(schema)(
        columns=[*schema.columns, *columns],
        relations=[series.choice, *schema.relations],
        usual_formulas=schema.usual_formulas,
        rules=[*schema.rules, *rules],
        compositions=schema.compositions,
        nesting=schema.nesting,
    )
    plan = _plan_with_parts(teacher.plan, series.choice)
    return replace(teacher, schema=split, plan=plan), lesson.adding(values)


def _when_it_is_filled(name: Name, key: Name, level: float, may_be_empty: bool) -> list[Rule]:
    def rule(is_its_turn: bool) -> IfThen:
        turn = Among.values_of(key, np.array([level]), negated=not is_its_turn)
        return IfThen(
            when=[turn], then=Among.values_of(name, np.array([np.nan]), negated=is_its_turn)
        )

    return [rule(False)] if may_be_empty else [rule(False), rule(True)]


def _plan_with_parts(plan: Plan, choice: Choice) -> Plan:
    """They come straight after the category, if that was to follow the number."""
    key, *names = choice.sources
    own = next(step for step in plan.steps if choice.column in step.columns)
    steps: list[Step] = [step for step in plan.steps if step is not own]
    after_key = 1 + next(place for place, step in enumerate(steps) if key in step.columns)
    place = max(plan.steps.index(own), after_key)
    steps[place:place] = [own.model_copy(update={"columns": (name,)}) for name in names]
    return Plan(steps=tuple(steps))
