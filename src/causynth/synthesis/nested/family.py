"""Units whose rows have no order: a cluster's people, or a person's repeated measurements."""

from typing import Self

import numpy as np

from causynth.data.nesting import first_rows
from causynth.data.relations import Values
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.effects import GroupEffect, with_effects
from causynth.synthesis.nested.helpers import (
    Cells,
    drawn_column,
    encoded,
    helper_name,
    length,
    take,
)
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.stage import Drawing, Stage
from causynth.synthesis.plans import Step


class Family(Record):
    head: Stage
    """What all of a unit's members share, and last their number."""
    size: Name
    effects: list[GroupEffect]

    @classmethod
    def fit(
        cls,
        teacher: Teacher,
        lesson: Lesson,
        what: str,
        shared: list[Name],
        units: Array,
        is_member: Array,
    ) -> tuple[Self, Lesson]:
        """And the lesson of the next stage. `is_member` marks one row of each member."""
        size = helper_name("size of the", what)
        sizes = np.bincount(units, is_member)
        heads = first_rows(units)
        column = drawn_column(size, sizes, np.arange(len(sizes)), teacher.recipe.min_people)
        lesson = lesson.adding({size: encoded(column, sizes)[units]}, [column])
        counting = Step(columns=(size,), parents=tuple(shared), doubtful=tuple(shared))
        head = teacher.stage(lesson.take(heads), [*teacher.steps_of(shared), counting])

        lesson = lesson.knowing(shared)
        rest = [name for name in teacher.schema.nodes if name not in lesson.known]
        lesson, effects = with_effects(teacher, lesson, what, rest, units, is_member)
        return cls(head=head, size=size, effects=effects), lesson

    @property
    def names(self) -> list[Name]:
        """Of all that a member is given."""
        return [*self.head.drawn, *(name for effect in self.effects for name in effect.names)]

    def draw(self, given: Values, drawing: Drawing) -> Cells:
        """A row for each member."""
        units = self.head.draw(given, drawing)
        for effect in self.effects:
            units |= effect.fresh(length(units), drawing.rng)
        sizes = np.nan_to_num(units[self.size]).round().clip(1).astype(int)
        return take(units, np.repeat(np.arange(len(sizes)), sizes))

    def replay(
        self, actual: Values, given: Values, units: Array, is_member: Array, drawing: Drawing
    ) -> tuple[Cells, Cells]:
        """The actual rows and the changed ones, with what the next stage needs.

        Units keep their size. Their effects are left in each row's own noise.
        """
        sizes = encoded(self.head.table_schema.named[self.size], np.bincount(units, is_member))
        helpers = {name: np.zeros(len(units)) for each in self.effects for name in each.names}
        helpers[self.size] = sizes[units]
        actual = {**actual, **helpers}
        heads = first_rows(units)
        changed = self.head.replay(take(actual, heads), take(given, heads), drawing)
        return actual, {
            **given,
            **{name: changed[name][units] for name in self.head.drawn},
            **helpers,
        }
