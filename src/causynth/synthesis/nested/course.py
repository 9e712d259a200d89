"""A person's visits in time order, each drawn given those before: the parametric g-formula
(Robins 1986). After each visit the gap to the next is drawn, or that there is none."""

import numpy as np

from causynth.data.compositions import Once
from causynth.data.nesting import PERSON, first_rows, occasions_of, places_within
from causynth.data.relations import Values
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.clock import Clock
from causynth.synthesis.nested.helpers import Cells, concatenated, helper_name, length, take
from causynth.synthesis.nested.history import History, previous
from causynth.synthesis.nested.meeting import Meeting
from causynth.synthesis.nested.stage import Drawing, Stage

GAP = helper_name("gap to the next visit")
TIME_LEFT = helper_name("time left")
TO_LANDMARK = helper_name("time to the next common one")
IS_LOST = helper_name("visit that would not have been")
GAP_ATTEMPTS = 4
"""A gap that passes the end of follow-up is drawn again so often. Then the visit is the last."""


def changes(name: Name) -> str:
    return helper_name("change of", name)


def changed(values: Values, name: Name) -> Array:
    now, before = values[name], values[previous(name)]
    return ((now != before) & ~np.isnan(now + before)).astype(float)


class Course(Record):
    clock: Clock
    history: History
    first: Stage
    """The traits and the first visit."""
    onward: Stage
    later: Stage
    closing: Stage | None
    """The traits that follow from the visits, such as an outcome at the end."""
    sticky: list[Name]
    """Labels of many levels. Whether each changes is drawn before what it changes to."""
    most_visits: int
    meeting: Meeting | None = None
    once: list[Once] = []
    """Among a person's rows at one time."""

    def draw(self, given: Values, drawing: Drawing) -> Cells:
        """All visits, by person and time. `given` has a row for each person."""
        if self.meeting:
            given = self.meeting.opened(self.clock, given, drawing)
        visit = self.first.draw(given, drawing)
        kept = list(visit)
        visits = []
        endings = []
        for number in range(1, self.most_visits + 1):
            visits.append({name: visit[name] for name in kept if name in visit})
            memory = self.memory_after(visit)
            times = np.full(length(visit), np.nan)
            if number < self.most_visits:
                times = self._next_times(memory, drawing)
            is_last = np.isnan(times)
            if self.closing:
                endings.append(take(memory, is_last))
            if is_last.all():
                break
            visit = self._next_visit(take(memory, ~is_last), times[~is_last], drawing)

        rows = concatenated(visits)
        rows = take(rows, np.argsort(rows[PERSON], kind="stable"))
        for rule in self.once:
            rows = take(rows, ~rule.broken(rows, occasions_of(rows[PERSON], rows[self.clock.time])))
        if self.closing:
            rows |= self._of_all_visits(self.closing.draw(concatenated(endings), drawing), rows)
        return rows

    def replay(self, actual: Values, given: Values, drawing: Drawing) -> Cells:
        """The visits as they would have been, at their own times. They are by person and time.

        Those after the end of a changed follow-up, or after a new death, are marked as lost.
        """
        result = {name: cells.copy() for name, cells in given.items()}
        people = actual[PERSON]
        is_lost = np.zeros(len(people), dtype=bool)
        rows = first_rows(people)
        before = take(actual, rows)
        after = self.first.replay(before, take(given, rows), drawing, fixed=self.clock.time)
        after[self.clock.time] = before[self.clock.time]
        is_continued = np.append(places_within(people)[1:] > 0, False)
        endings = []
        while len(rows):
            for name in self.first.drawn:
                result[name][rows] = after[name]
            goes_on = is_continued[rows]
            memories = [self.memory_after(visit) for visit in (before, after)]
            endings.append([take(memory, ~goes_on) for memory in memories])
            rows = rows[goes_on] + 1
            if len(rows):
                times = actual[self.clock.time][rows]
                memories = [take(memory, goes_on) for memory in memories]
                was_barred, is_barred = (self._is_barred(memory, times) for memory in memories)
                is_lost[rows] = is_lost[rows - 1] | (is_barred & ~was_barred)
                old, new = (self.inputs(memory, times) for memory in memories)
                before = self.with_visit(old, actual, rows)
                after = self.later.replay(before, new, drawing)
        if self.closing:
            old, new = (concatenated(side) for side in zip(*endings, strict=True))
            result |= self._of_all_visits(self.closing.replay(old, new, drawing), result)
        return result | {IS_LOST: is_lost}

    def memory_after(self, visit: Values) -> Cells:
        return remembered(self.clock, self.history, visit)

    def inputs(self, memory: Values, times: Array) -> Cells:
        return next_inputs(self.clock, self.history, memory, times)

    def with_visit(self, inputs: Values, actual: Values, rows: Array) -> Cells:
        visit = {**inputs, **{name: actual[name][rows] for name in self.history.varying}}
        return visit | {changes(name): changed(visit, name) for name in self.sticky}

    def _is_barred(self, memory: Values, times: Array) -> Array:
        """Whether a rule forbids a next visit at these times."""
        schema = self.onward.table_schema
        gaps = self.clock.gaps_to(memory, times)
        nodes = {name: gaps if name == GAP else memory[name] for name in schema.nodes}
        known = schema.complete(nodes, len(times))
        is_barred = self.clock.breaks_a_rule(memory, times)
        for rule in schema.rules:
            is_barred |= rule.broken(known)
        return is_barred

    def _next_times(self, memory: Values, drawing: Drawing) -> Array:
        times = np.full(length(memory), np.nan)
        pending = np.arange(len(times))
        inputs = {name: cells for name, cells in memory.items() if cells.ndim == 1}
        for _ in range(GAP_ATTEMPTS):
            visit = take(inputs, pending)
            gaps = self.onward.draw(visit, drawing)[GAP]
            times[pending] = self.clock.next_times(visit, gaps)
            pending = pending[np.isnan(times[pending]) & ~np.isnan(gaps)]
            if not len(pending):
                break
        return times

    def _next_visit(self, memory: Values, times: Array, drawing: Drawing) -> Cells:
        if self.meeting is None:
            return self.later.draw(self.inputs(memory, times), drawing)
        times = self.meeting.moved(self.clock, memory, times, drawing)
        inputs = self.meeting.with_offsets(self.clock, self.inputs(memory, times), drawing)
        return self.later.draw(inputs, drawing)

    def _of_all_visits(self, of_people: Values, rows: Values) -> Cells:
        assert self.closing is not None
        places = np.argsort(of_people[PERSON])[rows[PERSON].astype(int)]
        return {name: of_people[name][places] for name in self.closing.drawn}


def remembered(clock: Clock, history: History, visit: Values) -> Cells:
    """What is known once a visit is over."""
    ahead: Cells = {TIME_LEFT: clock.time_left(visit), TO_LANDMARK: clock.to_landmark(visit)}
    return history.after(visit, clock.moments(visit)) | ahead


def next_inputs(clock: Clock, history: History, memory: Values, times: Array) -> Cells:
    """What is known as the next visit begins."""
    moments = clock.nesting.moments(times)
    given = history.before(memory, moments - clock.moments(memory), moments)
    given[previous(clock.time)] = memory[clock.time]
    given[clock.time] = times
    return given | {TIME_LEFT: clock.time_left(given)}
