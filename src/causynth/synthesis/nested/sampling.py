"""Drawing so many rows or people of a nested table, in whole units where it can."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causynth.arrays import codes_of
from causynth.data.nesting import OF_CLUSTER, OF_PERSON, OF_ROW, PERSON, UNIT
from causynth.data.relations import Values
from causynth.records import Array
from causynth.synthesis.amounts import Amount
from causynth.synthesis.calibration.choosing import Tilt, like_plain_rows, meeting_targets
from causynth.synthesis.calibration.steering import MIN_STEERED_ROWS, to_keep_under
from causynth.synthesis.calibration.targets import Calibration
from causynth.synthesis.calibration.unit_pool import UnitPool
from causynth.synthesis.conditions import Condition, meets_all
from causynth.synthesis.mechanism import Intervention
from causynth.synthesis.model import Model
from causynth.synthesis.nested.helpers import Cells, concatenated, length, take
from causynth.synthesis.nested.members import Members, has_members_to_exchange
from causynth.synthesis.nested.stage import Drawing
from causynth.synthesis.nested.summing import Summing
from causynth.synthesis.sampling import SPARE_SHARE, affected_by, refuse_rare

POOL_ROWS = 50_000
MULTIPLES = (3, 10)
"""Units drawn for each one kept: as many as fill such a pool, within these bounds."""
MIN_POOL_UNITS = 1_000
MAX_POOL_ROWS = 100_000
"""A few clusters can meet many targets only if they are chosen from very many."""
PILOT_ROWS = 5_000
"""Enough to tell how rare a condition is."""
MIN_FITTING_SHARE = 0.5
"""Units that break a rule, or whose summaries cannot be true, are left out. If most are such, the
rest would be odd ones, so all stay, and the gate judges them."""


@dataclass(frozen=True)
class Sampler:
    model: Model
    drawing: Drawing
    like: Tilt | None = None
    """That of plain rows."""
    of_members: Calibration | None = None
    """Instead, if `do` sets what differs within a cluster: the targets of plain rows."""

    @classmethod
    def of(cls, model: Model, rng: np.random.Generator, do: Intervention) -> "Sampler":
        """What `do` changes at one visit may reach anything at the next."""
        nesting = model.table_schema.nesting
        affected = affected_by(do, model)
        if affected or _sets_visits(do, model):
            affected |= {n for n in model.table_schema.nodes if nesting.depth(n) == OF_ROW}
            affected |= set(model.design.outcome)
        return cls(model, Drawing(rng, model.recipe.balanced, do, affected - {nesting.time}))

    def sample(self, amount: Amount, conditions: Sequence[Condition]) -> Cells:
        """Plain rows meet the model's targets. Under `do` or `given`, units are tilted as those.

        But not if `do` sets what varies. The tilt of a whole course would then undo the g-formula.
        """
        model = self.model
        calibration = model.calibration
        if calibration is None or not calibration.equations or _sets_visits(self.drawing.do, model):
            return self.plain(amount, conditions)
        rng = self.drawing.rng
        calibration = to_keep_under(self.drawing.do, calibration, model)
        if _sets_members(self.drawing.do, model):
            return replace(self, of_members=calibration).plain(amount, conditions)
        if self.drawing.do or conditions:
            like = Sampler.of(model, rng, do={})._tilt(amount, calibration)
            return replace(self, like=like).plain(amount, conditions)
        tilted = self._tilt(amount, calibration)
        values = tilted.pool.take(meeting_targets(tilted, rng)).values
        if has_members_to_exchange(model):
            values = Members(model, calibration, values, self._people_at, rng).exchanged(tilted)
        return self._filled_up(values, amount, ())

    def plain(self, amount: Amount, conditions: Sequence[Condition] = ()) -> Cells:
        if not conditions:
            return self._filled_up(self._units(self._units_for(amount)), amount, ())
        pilot = self._units(self._units_for(Amount(PILOT_ROWS)))
        meets = meets_all(conditions, pilot, length(pilot))
        share_of_people = len(np.unique(pilot[PERSON][meets])) / len(np.unique(pilot[PERSON]))
        # The model may spread one real person's rows over many people, so the rows count too.
        refuse_rare(self.model, conditions, min(share_of_people, meets.mean()), amount.count)
        return self._filled_up(take(pilot, meets), amount, conditions, meets.mean())

    def _units(self, count: int) -> Cells:
        """At least so many, unless some broke a rule."""
        if self.of_members is not None:
            return self._with_members_set(count, self.of_members)
        if self.like is None:
            return self._drawn_units(count)
        plain = self.like
        multiple = len(plain.pool) / plain.count
        most = max(self._units_for(Amount(MAX_POOL_ROWS)) / multiple, 1)
        blocks = []
        for block in np.array_split(np.arange(count), math.ceil(count / most)):
            pool = replace(plain.pool, values=self._drawn_units(math.ceil(multiple * len(block))))
            do, rng = self.drawing.do, self.drawing.rng
            if len(pool) > len(block):  # Unless many broke a rule.
                pool = pool.take(like_plain_rows(pool, len(block), plain, do, bool(do), rng))
            blocks.append(pool.values)
        return _renumbered(blocks)

    def _with_members_set(self, count: int, calibration: Calibration) -> Cells:
        """The clusters are chosen as plain ones are, and are enough to meet the targets."""
        model, rng = self.model, self.drawing.rng
        assert model.hierarchy is not None
        rows = (count + 1) * model.rows / model.hierarchy.units
        plain = Sampler.of(model, rng, do={})
        tilted = plain._tilt(Amount(math.ceil(max(rows, min(model.rows, PILOT_ROWS)))), calibration)
        chosen = tilted.pool.take(meeting_targets(tilted, rng)).values
        of_members = Members(model, calibration, chosen, plain._people_at, rng).tilt()
        do, nesting = self.drawing.do, model.table_schema.nesting
        if of_clusters := {name: do[name] for name in do if nesting.depth(name) == OF_CLUSTER}:
            chosen = replace(Sampler.of(model, rng, of_clusters), like=tilted)._units(tilted.count)
        members = Members(model, calibration, chosen, self._people_at, rng)
        return self._summing.summed_up(members.under(do, of_members))[0]

    def _people_at(self, places: Cells) -> Cells:
        """With what their clusters gave them."""
        assert self.model.hierarchy is not None
        schema = self.model.table_schema
        drawn = self.model.hierarchy.draw_people(places, self.drawing)
        nodes = {name: drawn[name] for name in (*schema.nodes, *places, PERSON)}
        return schema.complete(nodes, length(nodes), self.drawing.do)

    def _drawn_units(self, count: int) -> Cells:
        assert self.model.hierarchy is not None
        places = self.model.hierarchy.draw_places({UNIT: np.arange(count)}, self.drawing)
        values = self._people_at(places)
        values, fits = self._summing.summed_up(values)
        fits &= self._summing.keep_the_rules(values)
        if fits.all() or fits.mean() < MIN_FITTING_SHARE:
            return values
        return _renumbered([take(values, fits)])

    @property
    def _summing(self) -> Summing:
        return Summing.under(self.model, self.drawing.do)

    def _units_for(self, amount: Amount) -> int:
        assert self.model.hierarchy is not None
        return max(round(self.model.hierarchy.units * self._rows_in(amount) / self.model.rows), 1)

    def _rows_in(self, amount: Amount) -> float:
        return amount.count * (self.model.rows / self.model.people if amount.is_people else 1)

    def _tilt(self, amount: Amount, calibration: Calibration) -> Tilt:
        model = self.model
        least_people = min(MIN_STEERED_ROWS, model.people)
        if self._rows_in(amount) < self._rows_in(Amount(least_people, is_people=True)):
            amount = Amount(least_people, is_people=True)
        count = self._units_for(amount)
        rows = self._rows_in(amount)
        multiple = np.clip(POOL_ROWS // rows, *MULTIPLES)
        for_few_units = min(MIN_POOL_UNITS / count, MAX_POOL_ROWS / rows)
        units = math.ceil(count * max(multiple, for_few_units))
        values = self._drawn_units(units)
        return Tilt.of(UnitPool(model, calibration, values, unit_rows=rows / count), count)

    def _filled_up(
        self, values: Cells, amount: Amount, conditions: Sequence[Condition], share: float = 1.0
    ) -> Cells:
        """Just the amount. Only the last unit may be cut short."""
        values = _renumbered([values])
        while (missing := amount.count - int(_counts(values, amount).max(initial=0))) > 0:
            wanted = Amount(math.ceil((1 + SPARE_SHARE) * missing / share), amount.is_people)
            units = min(self._units_for(wanted), self._units_for(Amount(MAX_POOL_ROWS)))
            more = self._units(units + 1)
            values = _renumbered([values, take(more, meets_all(conditions, more, length(more)))])
        values = take(values, _counts(values, amount) <= amount.count)
        # Under a condition, a summary is still that of the whole unit.
        return values if conditions else self._summing.summed_up(values)[0]


def _sets_visits(do: Intervention, model: Model) -> bool:
    return any(model.table_schema.nesting.depth(name) == OF_ROW for name in do)


def _sets_members(do: Intervention, model: Model) -> bool:
    nesting = model.table_schema.nesting
    return nesting.cluster is not None and any(nesting.depth(name) == OF_PERSON for name in do)


def _counts(values: Values, amount: Amount) -> Array:
    """How many rows or people there are, up to and with each row."""
    return 1 + (values[PERSON] if amount.is_people else np.arange(length(values)))


def _renumbered(parts: Sequence[Values]) -> Cells:
    """One after another, with their units and people numbered from 0."""
    values = concatenated(parts)
    part = np.repeat(np.arange(len(parts)), [length(each) for each in parts])
    return values | {name: codes_of(values[name] * len(parts) + part) for name in (UNIT, PERSON)}
