"""Drawing one linked table's rows for given parents, so that they meet the table's targets."""

import math
from dataclasses import dataclass

import numpy as np

from causynth.arrays import codes_of
from causynth.data.nesting import PERSON, UNIT, first_rows
from causynth.data.relations import Values
from causynth.records import Array
from causynth.synthesis.calibration.choosing import Tilt, like_plain_rows, meeting_targets
from causynth.synthesis.calibration.rival_pools import LinkedPool
from causynth.synthesis.calibration.targets import LinkedCalibration
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, concatenated, length, take
from causynth.synthesis.nested.linked import HAS_ROWS, LinkedModel
from causynth.synthesis.nested.sampling import MAX_POOL_ROWS, POOL_ROWS
from causynth.synthesis.nested.siblings import break_a_rule
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing

TRIES = 8
"""The closest of so many moves a parent's calibrated summary by a fifth of what one try would."""
MAX_REDRAWS = 3
"""Few of those who break a rule do so again, unless their parent leaves no room."""
MAX_REDRAWS_FOR_SIBLINGS = 20
"""That some row be there, and in time, is left to chance, which may serve one parent in four."""
MIN_DRAWS = 2
MAX_DRAWS = 12
MAX_DRAWS_OF_TRIES = 4
"""Of each parent's children, to choose from: as many as fill a pool, within these bounds."""


@dataclass(frozen=True)
class Children:
    model: Model
    name: str
    table: LinkedModel
    summing: Summing
    drawing: Drawing

    def of(self, parents: Cells, like: Tilt | None) -> tuple[Cells, Tilt | None]:
        """The rows, and the tilt that chose them. `like` is that of plain parents' children."""
        targets = self._targets
        if targets is None or not length(parents):
            return _renumbered(self._drawn(parents)), None
        count = length(parents)
        rows = max(count * targets.rows_per_parent * self._tries, count)
        most = MAX_DRAWS if self._tries == 1 else MAX_DRAWS_OF_TRIES
        draws = int(np.clip(POOL_ROWS // rows, MIN_DRAWS, most))
        rivals = take(parents, np.repeat(np.arange(count), draws))
        pool = LinkedPool(
            self.model,
            targets.rows,
            self.summing.summed_up(self._drawn(rivals))[0],
            unit_rows=targets.rows_per_parent,
            parents=rivals,
            counts=targets.counts,
            table=self.name,
        )
        if not pool.n_rows:
            return pool.values, like

        chosen = []
        tilted = like
        blocks = min(math.ceil(pool.n_rows / MAX_POOL_ROWS), count)
        for units in np.array_split(np.arange(len(pool)).reshape(count, draws), blocks):
            block = pool.take(units.ravel())
            if like is None:
                tilted = Tilt.of(block, len(units))
                is_chosen = meeting_targets(tilted, self.drawing.rng)
            else:
                is_chosen = like_plain_rows(block, len(units), like, {}, False, self.drawing.rng)
            chosen.append(is_chosen)
        return _renumbered(pool.take(np.concatenate(chosen)).values), tilted

    @property
    def _targets(self) -> LinkedCalibration | None:
        calibration = self.model.calibration
        targets = calibration.linked.get(self.name) if calibration else None
        return targets if targets and (targets.rows.equations or targets.counts.equations) else None

    @property
    def _tries(self) -> int:
        return TRIES if self.summing.schema.summaries else 1

    def _drawn(self, parents: Values) -> Cells:
        """A row's unit is its parent's place. Children who break a rule are drawn again."""
        values = self._attempt(parents)
        for attempt in range(MAX_REDRAWS_FOR_SIBLINGS):
            is_unsound = break_a_rule(self.name, self.table.rules, parents, values)
            if attempt < MAX_REDRAWS:
                is_unsound[values[UNIT][~self.summing.keep_the_rules(values)]] = True
            if not is_unsound.any():
                break
            places = np.flatnonzero(is_unsound)
            again = self._attempt(take(parents, places))
            sound = take(values, ~is_unsound[values[UNIT]])
            both = concatenated([sound, again | {UNIT: places[again[UNIT]]}])
            values = take(both, np.argsort(both[UNIT], kind="stable"))
        # A column that is computed from the parent's knows only parents like those who really
        # have rows. Any other stays childless, as the real ones are.
        is_undefined = self.summing.schema.is_undefined(values, parents)
        values = take(values, ~np.isin(values[UNIT], values[UNIT][is_undefined]))
        return values | {PERSON: codes_of(values[UNIT])}

    def _attempt(self, parents: Values) -> Cells:
        """If parents sum up their children, each gets the closest of several tries."""
        given = self.table.presence.draw(parents, self.drawing)
        places = np.repeat(np.flatnonzero(given[HAS_ROWS] == 1), self._tries)
        given = take(given, places) | {UNIT: np.arange(len(places))}
        nodes = self.table.hierarchy.draw(given, self.drawing)
        values = self.summing.schema.complete(nodes, length(nodes))
        if self._tries > 1 and len(places):
            values = take(values, np.isin(values[UNIT], self._closest_tries(values)))
        return values | {UNIT: places[values[UNIT]]}

    def _closest_tries(self, values: Values) -> Array:
        statistics = self.summing.statistics(values)
        _, fits = self.summing.where_possible(values, statistics, values[UNIT])
        distances = np.zeros(length(values))
        for name, cells in statistics.items():
            squares = np.nan_to_num(np.square(cells - values[name]))
            distances += squares / (squares.mean() or 1)
        heads = first_rows(values[UNIT])
        of_tries = np.where(fits, distances, np.inf)[heads].reshape(-1, TRIES)
        return TRIES * np.arange(len(of_tries)) + of_tries.argmin(axis=1)


def _renumbered(values: Cells) -> Cells:
    return values | {UNIT: codes_of(values[UNIT])}
