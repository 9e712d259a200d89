"""A step's mechanism: from its parents and noise to its columns, and back."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Generic

import numpy as np

from causynth.records import Array, Name, Record
from causynth.synthesis.column_model import C, ColumnModel, ColumnNoise, FreshNoise, N
from causynth.synthesis.noise import UniformNoise
from causynth.synthesis.plans import Step
from causynth.synthesis.rows import Rows

Intervention = Mapping[Name, Array]
"""For each node that is set, the values that it may take: one, or the levels that give a recoding
of it the value that was asked for."""


class Mechanism(Record, Generic[N, C]):
    """A step's columns are drawn in turn, each given the parents and the columns before it.

    Any joint distribution can be written so. Sampling and counterfactuals see only whole steps.
    """

    step: Step
    models: list[ColumnModel[N, C]]
    """One for each of the step's columns."""

    def draw(
        self, rows: Rows, noise: UniformNoise, do: Intervention, affected: Collection[Name]
    ) -> None:
        """Fill in the step's columns. `affected` are the columns that `do` reaches."""
        for name, model in zip(self.step.columns, self.models, strict=True):
            inputs = self.step.inputs_of(name)
            x = rows.matrix(inputs)
            # Noise is balanced within blocks of the first input, if any input is sure to matter.
            has_sure_input = set(inputs) != set(self.step.doubtful)
            blocked_by = x if has_sure_input else x[:, :0]
            fresh = FreshNoise(partial(noise.draw, blocked_by))
            column = rows.schema.named[name]
            rows.put(name, model.evaluate(column, x, fresh, do.get(name), name in affected))
            for variable in rows.variables(name):
                noise.observe(variable.values, variable.levels)

    def replay(
        self, actual: Rows, rows: Rows, do: Intervention, keep_noise: bool, rng: np.random.Generator
    ) -> None:
        """Bring the step's columns in `rows` to what they would have been with its inputs there.

        This is Pearl's abduction, action and prediction. A cell whose inputs are as in `actual`
        stays exactly as it is.
        """
        for name, model in zip(self.step.columns, self.models, strict=True):
            inputs = self.step.inputs_of(name)
            old_x = actual.matrix(inputs)
            new_x = rows.matrix(inputs)
            moved = (old_x != new_x).any(axis=1) | (name in do)
            if not moved.any():
                continue
            column = rows.schema.named[name]
            is_set_outright = name in do and len(do[name]) == 1
            noise: ColumnNoise
            if keep_noise and not is_set_outright:
                noise = model.invert(column, old_x[moved], actual.values[name][moved], rng)
            else:
                noise = FreshNoise(partial(UniformNoise(rng).draw, new_x[moved]))
            values = model.evaluate(column, new_x[moved], noise, do.get(name), is_affected=True)
            rows.put(name, values, moved)
