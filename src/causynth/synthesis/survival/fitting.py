"""Learning a race from the real rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causynth.data.dataset import Dataset
from causynth.records import Array, Name
from causynth.synthesis.engines.base import Role
from causynth.synthesis.engines.smooth.basis import Scale
from causynth.synthesis.rows import Rows
from causynth.synthesis.survival.closing import Exits, find_closing
from causynth.synthesis.survival.follow_up import NO_CAUSE, FollowUp
from causynth.synthesis.survival.hazards import HazardLearner
from causynth.synthesis.survival.race import Race, origins_of
from causynth.synthesis.survival.timeline import Timeline, Times

MAX_LEVELS = 50
"""Of a parent. Its rarer levels share one hazard, since each weight costs a pass over the rows."""
MIN_CHANCE_INVERSIONS = 15
"""A parent is an earlier time if chance would put so many times more people's times before it."""
MAX_SLIPS = 0.01
"""The share of rows that may precede an earlier time all the same, as errors of entry do."""


@dataclass(frozen=True)
class RaceRequest:
    dataset: Dataset
    """The rows that have a time."""
    time: Name
    status: Name
    is_event: Array
    """For each row, whether its status is the event that is studied."""
    roles: Mapping[Name, Role]
    """Of each parent."""
    min_people: int

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.dataset.schema, self.dataset.values, self.dataset.n_rows)

    @cached_property
    def numbers(self) -> dict[Name, Array]:
        """The parents that could be times. The treatment acts through the hazards alone."""
        return {
            name: self.dataset.values[name]
            for name, role in self.roles.items()
            if role != Role.TREATMENT and self.dataset.schema.named[name].is_numeric
        }


def fit_race(request: RaceRequest, rng: np.random.Generator) -> Race:
    dataset = request.dataset
    origin = _find_origin(request)
    times = np.maximum(dataset.values[request.time] - origins_of(request.rows, origin), 0)
    described = _described_times(request, times, is_shifted=origin is not None)
    timeline = Timeline.fit(described)
    pieces, depths = timeline.locate(times)

    statuses = dataset.schema.named[request.status].states(dataset.values[request.status])
    states, causes = np.unique(statuses, return_inverse=True)
    is_event = np.bincount(causes, request.is_event) > np.bincount(causes) / 2
    last_cause = _last_cause(causes[pieces == timeline.size - 1], is_event)
    causes[timeline.is_cut_off(pieces) & (causes == last_cause)] = NO_CAUSE

    exits = Exits(times, causes, dataset.people, described.step)
    censoring = np.flatnonzero(~is_event).tolist()
    closing = find_closing(exits, request.numbers, censoring, request.min_people, rng)
    if closing is not None:
        causes[closing.explains(dataset.values[closing.entry], times, causes)] = NO_CAUSE

    parents = tuple(request.roles)
    variables = [variable for name in parents for variable in request.rows.variables(name)]
    scales = [Scale.fit(each.values, min(each.levels, MAX_LEVELS)) for each in variables]
    roles = [role for name, role in request.roles.items() for _ in request.rows.variables(name)]
    # The declarations speak of the event. Any parent but the treatment is doubtful for the rest.
    doubted = [role if role == Role.TREATMENT else Role.POSSIBLE for role in roles]
    x = request.rows.matrix(parents)
    learners = [
        HazardLearner(x, scales, roles if is_studied else doubted, timeline.is_atom)
        for is_studied in is_event
    ]
    follow_up = FollowUp(timeline, pieces, depths, causes, last_cause, dataset.n_people)
    return Race(
        time=request.time,
        status=request.status,
        parents=parents,
        scales=scales,
        timeline=timeline,
        states=states,
        hazards=follow_up.fit_hazards(learners),
        last_cause=last_cause,
        closing=closing,
        origin=origin,
    )


def _find_origin(request: RaceRequest) -> Name | None:
    """The parent that the time never precedes, such as a relapse before death, or an age at entry.

    Of several, it is the one that the most times would precede if the rows were shuffled.
    """
    times = request.dataset.values[request.time]
    ranked = np.sort(times)
    inversions = {}
    for name in request.numbers:
        origins = origins_of(request.rows, name)
        real_share = np.mean(times < origins)
        is_time = request.dataset.schema.named[name].span is not None and origins.min() >= 0
        if is_time and real_share <= MAX_SLIPS:
            chance_share = np.searchsorted(ranked, origins).mean() / len(times)
            by_chance = chance_share * request.dataset.n_people
            slips = real_share * request.dataset.n_people
            if by_chance >= MIN_CHANCE_INVERSIONS * (slips + 1):
                inversions[name] = by_chance
    return max(inversions, key=inversions.__getitem__, default=None)


def _described_times(request: RaceRequest, times: Array, is_shifted: bool) -> Times:
    column = request.dataset.schema.named[request.time]
    order = np.argsort(times, kind="stable")
    described = Times(
        values=times[order],
        people=request.dataset.people[order],
        min_people=request.min_people,
        start=0.0,
        end=max([*column.points, column.span.high if column.span else 0.0]),
        step=column.span.step if column.span else 0.0,
        exact=np.zeros(1),
        levels=np.empty(0),
    )
    if is_shifted:
        return described
    if column.span is None:
        return replace(described, levels=column.points)
    return replace(
        described,
        start=column.span.low - column.span.step / 2,
        end=column.span.high + column.span.step / 2,
        exact=column.span.shared,
        levels=column.points,
    )


def _last_cause(last_causes: Array, is_event: Array) -> int:
    """The commonest cause in the last piece, but not the event if another occurs there."""
    counts = np.bincount(last_causes, minlength=len(is_event))
    other_counts = np.where(is_event, 0, counts)
    return int(np.argmax(other_counts if other_counts.any() else counts))
