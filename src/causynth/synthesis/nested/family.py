"""Units whose rows have no order: a cluster's people, or a person's repeated measurements."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from causynth.data.compositions import Composition, Numbering
from causynth.data.nesting import first_rows
from causynth.data.relations import Values
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.composing import (
    as_in,
    composed,
    dealt_names,
    dealt_to,
    is_dealt,
    past_the_last,
    switching_points,
)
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
    """What all of a unit's members share, then their number and any switching points."""
    size: Name
    effects: list[GroupEffect]
    dealt: list[Composition] = []
    redrawn: list[Composition] = []
    """The compositions, by how they are kept."""
    nevers: list[float] = []
    """For each switch, the point of a unit that has none."""

    @classmethod
    def fit(
        cls,
        teacher: Teacher,
        lesson: Lesson,
        what: str,
        shared: list[Name],
        units: Array,
        is_member: Array,
        compositions: Sequence[Composition] = (),
    ) -> tuple[Self, Lesson]:
        """And the lesson of the next stage. `is_member` marks one row of each member."""
        size = helper_name("size of the", what)
        sizes = np.bincount(units, is_member)
        heads = first_rows(units)
        dealt = [each for each in compositions if is_dealt(each, teacher.design)]
        redrawn = [each for each in compositions if not is_dealt(each, teacher.design)]
        redrawn = [each for each in redrawn if not isinstance(each, Numbering)]
        nevers = past_the_last(dealt, lesson.values)
        own = {size: sizes[units]} | switching_points(dealt, lesson.values, units, nevers)
        steps = teacher.steps_of(shared)
        for name, cells in own.items():
            column = drawn_column(name, cells[heads], units[heads], teacher.recipe.min_people)
            lesson = lesson.adding({name: encoded(column, cells)}, [column])
            steps.append(Step(columns=(name,), parents=tuple(shared), doubtful=tuple(shared)))
        head = teacher.stage(lesson.take(heads), steps)

        lesson = lesson.knowing(shared)
        rest = [name for name in teacher.schema.nodes if name not in lesson.known]
        lesson, effects = with_effects(teacher, lesson, what, rest, units, is_member)
        family = cls(
            head=head, size=size, effects=effects, dealt=dealt, redrawn=redrawn, nevers=nevers
        )
        return family, composed(lesson, dealt)

    @property
    def names(self) -> list[Name]:
        """Of all that a member is given."""
        of_effects = [name for effect in self.effects for name in effect.names]
        return [*self.head.drawn, *of_effects, *dealt_names(self.dealt)]

    def draw(self, given: Values, drawing: Drawing) -> Cells:
        """A row for each member."""
        units = self.head.draw(given, drawing)
        for effect in self.effects:
            units |= effect.fresh(length(units), drawing.rng)
        sizes = np.nan_to_num(units[self.size]).round().clip(1).astype(int)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return take(units, owners) | dealt_to(self.dealt, owners, drawing.rng)

    def replay(
        self, actual: Values, given: Values, units: Array, is_member: Array, drawing: Drawing
    ) -> tuple[Cells, Cells]:
        """The actual rows and the changed ones, with what the next stage needs.

        Units keep their size. Their effects are left in each row's own noise.
        """
        sizes = encoded(self.head.table_schema.named[self.size], np.bincount(units, is_member))
        helpers = {name: np.zeros(len(units)) for each in self.effects for name in each.names}
        helpers[self.size] = sizes[units]
        helpers |= switching_points(self.dealt, actual, units, self.nevers)
        helpers |= as_in(self.dealt, actual)
        actual = {**actual, **helpers}
        heads = first_rows(units)
        changed = self.head.replay(take(actual, heads), take(given, heads), drawing)
        return actual, {
            **given,
            **{name: changed[name][units] for name in self.head.drawn},
            **helpers,
        }
