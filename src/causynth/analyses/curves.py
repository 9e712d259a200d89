"""Each arm's survival curve at a few times, which keeps curves that cross or part late."""

from dataclasses import dataclass

import numpy as np

from causynth.analyses.contrasts import HORIZON_QUANTILE
from causynth.analyses.events import Event
from causynth.analyses.hazards import Hazard
from causynth.analyses.terms import numbers_of
from causynth.data.columns import Column
from causynth.data.dataset import Dataset
from causynth.records import Array

MAX_KNOTS = 30
"""For each arm. Its curve then falls by a thirtieth at most between two."""
MIN_EVENTS_PER_KNOT = 5
"""So that no kept step of a curve describes a few people."""


@dataclass(frozen=True)
class SurvivalCurves:
    time: Column
    event: Event
    treatment: Column
    arms: list[int]
    max_knots: int
    """For each arm."""

    @property
    def title(self) -> str:
        return f"the survival curve of each arm of {self.treatment.name}"

    def statistics(self, real: Dataset) -> Array | None:
        """For each knot: its arm, its time, and the cumulative hazard by then.

        The last is where a tenth of the arm is still followed.
        """
        knots = []
        for arm in self.arms:
            _, time, happened = self.of_arm(real, arm)
            end = np.quantile(time, HORIZON_QUANTILE) if len(time) else 0
            event_times = time[(happened == 1) & (time <= end)]
            count = min(self.max_knots, MAX_KNOTS, len(event_times) // MIN_EVENTS_PER_KNOT)
            if not count:
                continue
            inner_times = np.quantile(event_times, np.arange(1, count) / count)
            times = np.unique(np.append(inner_times, end))
            hazards = Hazard.of(time, happened).cumulative(times)
            knots.append(np.column_stack([np.full(len(times), arm), times, hazards]))
        return np.vstack(knots) if knots else None

    def scores(self, statistics: Array, dataset: Dataset, reference: Dataset) -> Array:
        """Rows × knots: each row's pseudo-value of the cumulative hazard, less the real one."""
        scores = np.zeros((dataset.n_rows, len(statistics)))
        for arm in self.arms:
            rows, time, happened = self.of_arm(dataset, arm)
            hazard = Hazard.of(*self.of_arm(reference, arm)[1:])
            for knot in np.flatnonzero(statistics[:, 0] == arm):
                _, at, target = statistics[knot]
                gap = hazard.cumulative(np.array([at])) - target
                scores[rows, knot] = gap + hazard.influence_on_cumulative(time, happened, at)
        return scores

    def precision(self, statistics: Array, dataset: Dataset, reference: Dataset) -> None:
        """A curve is as precise as its events are many."""

    def progress(self, dataset: Dataset) -> Array:
        """Rows × times: whether the row is an arm's, and had its event by each of many times."""
        blocks = [np.empty((dataset.n_rows, 0))]
        for arm in self.arms:
            rows, time, happened = self.of_arm(dataset, arm)
            if happened.any():
                times = np.quantile(time[happened == 1], (np.arange(MAX_KNOTS) + 0.5) / MAX_KNOTS)
                block = np.zeros((dataset.n_rows, MAX_KNOTS))
                block[rows] = happened[:, None] * (time[:, None] <= times)
                blocks.append(block)
        return np.hstack(blocks)

    def of_arm(self, dataset: Dataset, arm: int) -> tuple[Array, Array, Array]:
        """Which rows are the arm's and complete, their times, and whether the event happened."""
        time = numbers_of(dataset, self.time)
        happened = self.event.happened(dataset)
        rows = (dataset.cells(self.treatment.name) == arm) & ~np.isnan(time + happened)
        return rows, time[rows], happened[rows]
