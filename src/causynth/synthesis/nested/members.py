"""Choosing the members of clusters that are already chosen, each from several draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from causynth.data.nesting import OF_CLUSTER, PERSON, UNIT, first_rows
from causynth.records import Array
from causynth.synthesis.calibration.choosing import Tilt, like_plain_rows, with_better_rivals
from causynth.synthesis.calibration.rival_pools import MemberPool
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, concatenated, length, take
from causynth.synthesis.nested.summing import Summing

MIN_MEMBERS = 15
"""Of a cluster, on average. In a smaller one, a newcomer changes how the others compare with it."""
DRAWS = 3
"""For each member. Two could hardly move 70 statistics by two clustered errors each."""

DrawPeople: TypeAlias = Callable[[Cells], Cells]
"""Takes a row for each place, with what its cluster gives it."""


def has_members_to_exchange(model: Model) -> bool:
    """Large clusters are few and differ little, so a choice among them leaves the targets unmet.

    But a blur is in errors of whole clusters, and only odd members could follow it.
    """
    hierarchy, calibration = model.hierarchy, model.calibration
    if not (hierarchy and hierarchy.clusters and calibration and calibration.lines):
        return False
    if hierarchy.clusters.redrawn:
        return False  # A newcomer might break what the members keep together.
    return calibration.is_exact and model.people >= MIN_MEMBERS * hierarchy.units


@dataclass(frozen=True)
class Members:
    model: Model
    calibration: Calibration
    chosen: Cells
    """The clusters' rows, with all that their people were given."""
    draw: DrawPeople
    rng: np.random.Generator

    def exchanged(self, tilted: Tilt) -> Cells:
        """With some people exchanged, so that the rows meet the targets of the clusters' tilt."""
        draws = [self.chosen, *self._draws(DRAWS - 1)]
        pool = self._pool(draws, self.calibration)
        people = pool.values[PERSON]
        is_sound = Summing(pool.schema).keep_the_rules(pool.values | {UNIT: people})
        is_allowed = is_sound[first_rows(people)]
        return self._rows_of(pool, with_better_rivals(pool, tilted, is_allowed, self.rng))

    def tilt(self) -> Tilt:
        """That of new plain people in these places."""
        return Tilt.of(self._pool(self._draws(DRAWS), self._pooled), self._count)

    def under(self, do: Intervention, plain: Tilt) -> Cells:
        """New people, who are tilted as plain ones are.

        A tilt of whole clusters will not do. It favours those whose treated members did well, and
        once all are treated, those are just the clusters with a high level.
        """
        pool = self._pool(self._draws(DRAWS, do), self._pooled)
        return self._rows_of(pool, like_plain_rows(pool, self._count, plain, do, True, self.rng))

    @property
    def _pooled(self) -> Calibration:
        """What all members are given has no slope within a cluster, so those steer nothing."""
        return self.calibration.model_copy(update={"slopes_within": np.empty(0)})

    @cached_property
    def _places(self) -> Cells:
        hierarchy = self.model.hierarchy
        assert hierarchy is not None and hierarchy.clusters is not None
        given = {name: self.chosen[name] for name in (*hierarchy.clusters.names, UNIT)}
        return take(given, first_rows(self.chosen[PERSON]))

    @property
    def _count(self) -> int:
        return length(self._places)

    def _draws(self, count: int, do: Intervention | None = None) -> list[Cells]:
        """Each is a whole table. Its clusters keep their summaries, until the choice is made."""
        schema = self.model.table_schema
        shared = [name for name in schema.named if schema.nesting.depth(name) == OF_CLUSTER]
        summing = Summing.under(self.model, do or {})
        summing = replace(summing, fixed=[*summing.fixed, *shared])
        return [summing.summed_up(self.draw(self._places))[0] for _ in range(count)]

    def _pool(self, draws: list[Cells], calibration: Calibration) -> MemberPool:
        clusters = self._places[UNIT].max() + 1
        numbered = [
            each | {PERSON: each[PERSON] + turn * self._count, UNIT: each[UNIT] + turn * clusters}
            for turn, each in enumerate(draws)
        ]
        rows_per_person = length(self.chosen) / self._count
        values = concatenated(numbered)
        return MemberPool(self.model, calibration, values, rows_per_person, self._count)

    def _rows_of(self, pool: MemberPool, is_chosen: Array) -> Cells:
        values = take(pool.values, is_chosen[pool.values[PERSON]])
        places = values[PERSON] % self._count
        values |= {PERSON: places, UNIT: self._places[UNIT][places]}
        return take(values, np.argsort(places, kind="stable"))
