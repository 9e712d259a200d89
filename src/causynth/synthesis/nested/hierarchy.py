"""The model of a nested table: its clusters, then its people, and then their rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from causynth.data.compositions import Once
from causynth.data.nesting import OF_CLUSTER, OF_PERSON, PERSON, UNIT, places_within
from causynth.data.relations import Values
from causynth.records import Name, Record
from causynth.synthesis.nested.composing import with_switches_in_order
from causynth.synthesis.nested.course import Course
from causynth.synthesis.nested.course_fitting import fit_course
from causynth.synthesis.nested.family import Family
from causynth.synthesis.nested.helpers import Cells, length
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.recomposing import recomposed
from causynth.synthesis.nested.series import Series, split_series
from causynth.synthesis.nested.stage import Drawing, Stage


class Hierarchy(Record):
    units: int
    """Of the real table: its clusters, or else its people."""
    series: list[Series] = []
    clusters: Family | None = None
    course: Course | None = None
    repeats: Family | None = None
    """Instead of a course, if a person's rows have no order."""
    rows: Stage | None = None
    """What is left, unless there is a course."""

    @classmethod
    def fit(cls, teacher: Teacher, lesson: Lesson, units: int) -> Self:
        """The lesson's rows are sorted by cluster, person and time."""
        teacher, lesson, series = split_series(teacher, lesson)
        nesting = teacher.schema.nesting
        people = lesson.values[PERSON]

        def open_nodes(depth: int) -> list[Name]:
            nodes = [name for name in teacher.schema.nodes if name not in lesson.known]
            return [name for name in nodes if nesting.depth(name) == depth]

        compositions = teacher.schema.compositions
        plan = with_switches_in_order(teacher.plan, compositions, teacher.design)
        teacher = replace(teacher, plan=plan)
        clusters = repeats = None
        if nesting.cluster is not None:
            is_first = places_within(people) == 0
            shared, own = open_nodes(OF_CLUSTER), [] if nesting.has_visits else compositions
            clusters, lesson = Family.fit(
                teacher, lesson, "cluster", shared, lesson.values[UNIT], is_first, own
            )
        if nesting.time is not None:
            return cls(
                units=units, series=series, clusters=clusters, course=fit_course(teacher, lesson)
            )
        if nesting.has_visits:
            every_row = np.ones(len(people), dtype=bool)
            repeats, lesson = Family.fit(
                teacher, lesson, "person", open_nodes(OF_PERSON), people, every_row, compositions
            )
            lesson = _with_rules_on_size(teacher, lesson, repeats.size)
        rest = [name for name in teacher.schema.nodes if name not in lesson.known]
        rows = teacher.stage(lesson, teacher.steps_of(rest), continued=list(lesson.sure))
        return cls(units=units, series=series, clusters=clusters, repeats=repeats, rows=rows)

    def draw(self, given: Values, drawing: Drawing) -> Cells:
        """The rows of some units, in their order. `given` has a row for each, with its number."""
        return self.draw_people(self.draw_places(given, drawing), drawing)

    def draw_places(self, given: Values, drawing: Drawing) -> Cells:
        """A row for each person, with what their cluster shares."""
        return self.clusters.draw(given, drawing) if self.clusters else dict(given)

    def draw_people(self, places: Values, drawing: Drawing) -> Cells:
        values = self._drawn(places, drawing)
        return values | {series.whole.name: series.joined(values) for series in self.series}

    def replay(self, actual: Values, drawing: Drawing) -> Cells:
        """What these sorted rows would have been. Everyone keeps their rows and their times."""
        for series in self.series:
            actual = {**actual, **series.parts(actual)}
        changed = self._replayed(actual, drawing)
        for series in self.series:
            is_same = series.choice.compute(changed) == actual[series.whole.name]
            changed[series.whole.name] = np.where(
                is_same, actual[series.whole.name], series.joined(changed)
            )
        return changed

    def _drawn(self, places: Values, drawing: Drawing) -> Cells:
        values = {**places, PERSON: np.arange(length(places))}
        if self.course:
            return self.course.draw(values, drawing)
        if self.repeats:
            values = self.repeats.draw(values, drawing)
        family = self.repeats or self.clusters
        assert self.rows is not None and family is not None
        units = values[PERSON if self.repeats else UNIT]
        # A quota on what `do` may change would undo the effect.
        kept = [each for each in family.redrawn if isinstance(each, Once) or not drawing.do]
        kept = [each for each in kept if each.column not in drawing.do]
        return recomposed(kept, values, units, partial(self.rows.draw, drawing=drawing))

    def _replayed(self, actual: Values, drawing: Drawing) -> Cells:
        changed = dict(actual)
        people = actual[PERSON]
        if self.clusters:
            is_first = places_within(people) == 0
            actual, changed = self.clusters.replay(actual, changed, actual[UNIT], is_first, drawing)
        if self.course:
            return self.course.replay(actual, changed, drawing)
        if self.repeats:
            every_row = np.ones(len(people), dtype=bool)
            actual, changed = self.repeats.replay(actual, changed, people, every_row, drawing)
        assert self.rows is not None
        return self.rows.replay(actual, changed, drawing)

    def stages(self) -> Iterator[tuple[str, Stage]]:
        """In their order, each with the words that introduce it."""
        course = self.course
        meeting = course and course.meeting
        titled = {
            "For each cluster": self.clusters and self.clusters.head,
            "For each person": self.repeats and self.repeats.head,
            "For each row": self.rows,
            "Before the first visit": meeting and meeting.opening,
            "Beside the earlier tables' rows": meeting and meeting.offsets,
            "At the first visit": course and course.first,
            "After each visit": course and course.onward,
            "At later visits": course and course.later,
            "After the last visit": course and course.closing,
        }
        return ((title, stage) for title, stage in titled.items() if isinstance(stage, Stage))

    def turn_of(self, node: Name) -> int:
        """The place of the first stage that draws it."""
        parts = {series.whole.name: series.choice.sources[-1] for series in self.series}
        node = parts.get(node, node)
        return next(turn for turn, (_, stage) in enumerate(self.stages()) if node in stage.drawn)


def _with_rules_on_size(teacher: Teacher, lesson: Lesson, size: Name) -> Lesson:
    """So the empty row that a join leaves for someone without events is their only one."""
    own = teacher.open_to_rules(name for name in teacher.schema.nodes if name not in lesson.known)
    pairs = [{column.name, size} for column in own]
    return teacher.with_rules(lesson, lambda names: set(names) in pairs)
