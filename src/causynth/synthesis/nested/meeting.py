"""Moving a linked table's rows to the encounters of earlier tables, as often as real rows are."""

from typing import Self

import numpy as np

from causynth.data.relations import Values
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.clock import Clock
from causynth.synthesis.nested.encounters import OFFSET, PARENT
from causynth.synthesis.nested.helpers import (
    Cells,
    drawn_column,
    encoded,
    input_column,
    length,
    take,
)
from causynth.synthesis.nested.history import LAST_GAP
from causynth.synthesis.nested.learning import Lesson, Teacher
from causynth.synthesis.nested.stage import Drawing, Stage
from causynth.synthesis.plans import Step


class Meeting(Record):
    reach: float
    opening: Stage
    """The traits and the first time. They are drawn apart, since the rest follows the move."""
    offsets: Stage
    """An offset is empty if the row belongs to no encounter."""

    @classmethod
    def fit(
        cls, teacher: Teacher, lesson: Lesson, clock: Clock, opening: Stage, gaps: Array
    ) -> Self:
        """`gaps` has each row's from the one before it, and is NaN for a first one."""
        assert teacher.reach is not None
        lesson = lesson.knowing(opening.drawn)
        lesson = lesson.adding({LAST_GAP: gaps}, [input_column(LAST_GAP, gaps)])
        lesson = lesson.take(_is_loose(clock, lesson.values, _given_to(opening)))
        offsets = lesson.values[OFFSET]
        column = drawn_column(OFFSET, offsets, lesson.people, teacher.recipe.min_people)
        sure: dict[Name, list[Name]] = {OFFSET: [LAST_GAP, clock.time]}
        lesson = lesson.adding({OFFSET: encoded(column, offsets)}, [column], sure=sure)
        stage = teacher.stage(lesson, [Step(columns=(OFFSET,))])
        return cls(reach=teacher.reach, opening=opening, offsets=stage)

    def opened(self, clock: Clock, given: Values, drawing: Drawing) -> Cells:
        """What the first visit is given."""
        visit = self.opening.draw(given, drawing)
        wanted = self._wanted(clock, visit | {LAST_GAP: np.full(length(visit), np.nan)}, drawing)
        times = clock.allowed(visit, wanted)
        visit[clock.time] = np.where(np.isnan(times), visit[clock.time], times)
        return self.with_offsets(clock, visit, drawing)

    def moved(self, clock: Clock, memory: Values, times: Array, drawing: Drawing) -> Array:
        """The times of the next visits. Each stays after the visit that is remembered."""
        before = memory[clock.time]
        wanted = self._wanted(
            clock, {**memory, clock.time: times, LAST_GAP: times - before}, drawing
        )
        gaps = wanted - clock.departures(memory)
        moved = clock.after_waiting(memory, np.where(gaps > 0, gaps, np.nan))
        return np.where(np.isnan(moved), times, moved)

    def with_offsets(self, clock: Clock, visit: Values, drawing: Drawing) -> Cells:
        offsets = drawing.encounters.offsets(visit[PARENT], visit[clock.time], self.reach)
        return {**visit, OFFSET: offsets}

    def _wanted(self, clock: Clock, visit: Values, drawing: Drawing) -> Array:
        """NaN where a row is to stay."""
        is_loose = _is_loose(clock, visit, _given_to(self.opening))
        loose = take({name: cells for name, cells in visit.items() if name != OFFSET}, is_loose)
        nearest = drawing.encounters.nearest(loose[PARENT], loose[clock.time])
        wanted = np.full(len(is_loose), np.nan)
        wanted[is_loose] = nearest + self.offsets.draw(loose, drawing)[OFFSET]
        return wanted


def _given_to(stage: Stage) -> list[Name]:
    return [name for name in stage.table_schema.nodes if name not in stage.drawn]


def _is_loose(clock: Clock, visit: Values, given: list[Name]) -> Array:
    """The course itself draws a time that is a common one, the last one, or a given one."""
    times = visit[clock.time]
    is_fixed = np.isin(times, clock.limits.named[clock.time].points) | (visit[LAST_GAP] == 0)
    for name in given:
        is_fixed |= visit[name] == times
    return ~is_fixed
