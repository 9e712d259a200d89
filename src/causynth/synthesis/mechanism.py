"""A step's mechanism: from its parents and noise to its columns, and back."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, Generic

import numpy as np

from causynth.records import Array, Name, Record
from causynth.synthesis.column_model import C, ColumnModel, ColumnNoise, FreshNoise, N
from causynth.synthesis.engines import load_engine
from causynth.synthesis.noise import UniformNoise
from causynth.synthesis.plans import Step
from causynth.synthesis.rows import Rows
from causynth.synthesis.survival.race import Race

Intervention = Mapping[Name, Array]
"""For each node that is set, the values that it may take: one, or the levels that give a recoding
of it the value that was asked for."""


class Mechanism(Record, Generic[N, C]):
    """A step's columns are drawn in turn, each given the parents and the columns before it.

    Any joint distribution can be written so. Sampling and counterfactuals see only whole steps.

    A censored time and its status are drawn at once instead, by a race. The columns' own models
    then decide only which rows have no time, those rows' status, and what follows from setting
    either column.
    """

    step: Step
    models: list[ColumnModel[N, C]]
    """One for each of the step's columns."""
    race: Race | None = None
    reasons: tuple[str, ...] = ()
    """Why the step has a race, or lacks one. They quote no cell."""

    def draw(
        self, rows: Rows, noise: UniformNoise, do: Intervention, affected: Collection[Name]
    ) -> None:
        """Fill in the step's columns. `do` may push the `affected` ones out of the real range."""
        race = self._race_under(do)
        if race is None:
            self._draw_in_turn(rows, noise, do, affected)
            return
        has_time = np.ones(rows.count, dtype=bool)
        if rows.schema.named[race.time].gaps:
            self._draw_in_turn(rows, noise, do, affected)
            has_time = ~np.isnan(rows.values[race.time])
        blocked_by = rows.matrix(race.parents[:1])

        def uniform() -> Array:
            """Each is balanced against those before it too, as the latent times are independent."""
            drawn = noise.draw(blocked_by)
            noise.observe(drawn, levels=0)
            return drawn

        for name, values in race.run(rows, race.fresh_noise(uniform)).items():
            rows.put(name, values[has_time], has_time)
            _observe(rows, name, noise)

    def replay(
        self, actual: Rows, rows: Rows, do: Intervention, keep_noise: bool, rng: np.random.Generator
    ) -> None:
        """Bring the step's columns in `rows` to what they would have been with its inputs there.

        This is Pearl's abduction, action and prediction. A cell whose inputs are as in `actual`
        stays exactly as it is.
        """
        race = self._race_under(do)
        if race is None or rows.schema.named[race.time].gaps:
            self._replay_in_turn(actual, rows, do, keep_noise, rng)
        if race is None:
            return
        moved = (actual.matrix(race.parents) != rows.matrix(race.parents)).any(axis=1)
        is_raced = moved & ~np.isnan(rows.values[race.time])
        has_own_noise = keep_noise & ~np.isnan(actual.values[race.time])

        own = np.flatnonzero(is_raced & has_own_noise)
        if len(own):
            _put(rows, race.rerun(actual.take(own), rows.take(own), rng), own)
        others = np.flatnonzero(is_raced & ~has_own_noise)
        if len(others):
            fresh = race.fresh_noise(partial(UniformNoise(rng).draw, others))
            _put(rows, race.run(rows.take(others), fresh), others)

    def _race_under(self, do: Intervention) -> Race | None:
        """A time or a status that is set is no longer the result of a race."""
        return None if any(name in do for name in self.step.columns) else self.race

    def _draw_in_turn(
        self, rows: Rows, noise: UniformNoise, do: Intervention, affected: Collection[Name]
    ) -> None:
        for name, model in zip(self.step.columns, self.models, strict=True):
            inputs = self.step.inputs_of(name)
            x = model.inputs(rows, inputs)
            # Noise is balanced within blocks of the first input, if any input is sure to matter.
            has_sure_input = set(inputs) != set(self.step.doubtful)
            blocked_by = x if has_sure_input else x[:, :0]
            fresh = FreshNoise(partial(noise.draw, blocked_by))
            options = model.options(rows, name, name in affected)
            rows.put(name, model.evaluate(options, x, fresh, do.get(name)))
            _observe(rows, name, noise)

    def _replay_in_turn(
        self, actual: Rows, rows: Rows, do: Intervention, keep_noise: bool, rng: np.random.Generator
    ) -> None:
        for name, model in zip(self.step.columns, self.models, strict=True):
            inputs = self.step.inputs_of(name)
            old_x = model.inputs(actual, inputs)
            new_x = model.inputs(rows, inputs)
            moved = (old_x != new_x).any(axis=1) | (name in do)
            if not moved.any():
                continue
            places = np.flatnonzero(moved)
            is_set_outright = name in do and len(do[name]) == 1
            noise: ColumnNoise
            if keep_noise and not is_set_outright:
                noise = model.invert(model.options(actual.take(places), name), old_x[moved], rng)
            else:
                noise = FreshNoise(partial(UniformNoise(rng).draw, new_x[moved]))
            options = model.options(rows.take(places), name, is_affected=True)
            rows.put(name, model.evaluate(options, new_x[moved], noise, do.get(name)), moved)


def mechanism_type(engine: str) -> type[Mechanism[Any, Any]]:
    module = load_engine(engine)
    return Mechanism[module.Number, module.Category]  # type: ignore[name-defined]


def _put(rows: Rows, columns: Mapping[Name, Array], places: Array) -> None:
    for name, values in columns.items():
        rows.put(name, values, places)


def _observe(rows: Rows, name: Name, noise: UniformNoise) -> None:
    for variable in rows.variables(name):
        noise.observe(variable.values, variable.levels)
