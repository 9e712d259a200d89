"""What a person's earlier visits lead one to expect of a number, by their own level and slope.

It is the best linear prediction under a mixed model, from running sums. It rests on the past alone,
so an intervention that changes the past changes it too.
"""

from typing import Self

import numpy as np

from causynth.analyses.mixed import MixedFit, posterior
from causynth.arrays import codes_of
from causynth.data.columns import Column
from causynth.data.encoding import Encoder
from causynth.data.nesting import PERSON
from causynth.data.relations import Values
from causynth.records import Array, Name, Record
from causynth.synthesis.nested.effects import MAX_FITTED_ROWS, MAX_INPUT_LEVELS, tamed
from causynth.synthesis.nested.helpers import Cells, helper_name

MIN_REPEATS = 5
"""Of values beyond each person's first. Fewer cannot tell people's differences from noise."""
USUAL_DEGREES = 3
"""A person's variance is judged as if so many further values had the usual one."""
MIN_NOISE = 1e-6
"""Of a standardised number that hardly changes."""
MAX_LOGARITHM = 200
"""It keeps a prediction finite."""


class Trend(Record):
    column: Name
    softness: float | None
    """If the number is taken by its logarithm."""
    scale: Encoder
    clock: Encoder
    traits: list[tuple[Name, Encoder]]
    weights: Array
    """Of a constant, the time and the traits. A person's own line is added to theirs."""
    covariance: Array
    noise: float

    @classmethod
    def fit(cls, column: Name, traits: list[Column], values: Values, moments: Array) -> Self | None:
        """None if the number is seldom seen twice in a person."""
        numbers, softness = tamed(values[column])
        people = values[PERSON]
        rows = np.flatnonzero(~np.isnan(numbers))[:MAX_FITTED_ROWS]
        if len(rows) - len(np.unique(people[rows])) < MIN_REPEATS or not np.ptp(numbers[rows]):
            return None
        scale = Encoder.fit(numbers)
        clock = Encoder.fit(moments)
        encoders = [(trait.name, _encoder(trait, values[trait.name])) for trait in traits]
        x = _design(clock, encoders, values, moments)[rows]
        fit = MixedFit.of(scale.encode(numbers[rows])[:, 0], x, x[:, :2], codes_of(people[rows]))
        return cls(
            column=column,
            softness=softness,
            scale=scale,
            clock=clock,
            traits=encoders,
            weights=fit.weights,
            covariance=fit.effects_covariance,
            noise=fit.noise,
        )

    @property
    def name(self) -> str:
        return helper_name("expected", self.column)

    @property
    def unrest_name(self) -> str:
        return helper_name("unrest of", self.column)

    def remembering(self, visit: Values, moments: Array) -> Cells:
        """The sums of 1, t, t², r, r t and r², for the time t and the residual r."""
        numbers = visit[self.column]
        if self.softness:
            numbers = np.arcsinh(numbers / self.softness)
        x = _design(self.clock, self.traits, visit, moments)
        t = x[:, 1]
        r = self.scale.encode(numbers)[:, 0] - x @ self.weights
        terms = np.column_stack([np.ones(len(t)), t, t * t, r, r * t, r * r])
        terms[np.isnan(r)] = 0
        return {self._sums: visit.get(self._sums, 0) + terms}

    def expected(self, memory: Values, moments: Array) -> Array:
        """At these moments, in the number's own units."""
        sums = memory[self._sums]
        z_z = sums[:, [0, 1, 1, 2]].reshape(-1, 2, 2)
        effects, _ = posterior(z_z, sums[:, 3:5], self.covariance, self.noise)
        x = _design(self.clock, self.traits, memory, moments)
        scores = x @ self.weights + np.sum(x[:, :2] * effects, axis=1)
        numbers = self.scale.mean + self.scale.spread * scores
        if self.softness:
            return self.softness * np.sinh(numbers.clip(-MAX_LOGARITHM, MAX_LOGARITHM))
        return numbers

    def unrest(self, memory: Values) -> Array:
        """The log ratio of the person's own variance so far to the usual one. Some are steadier."""
        counts, _, _, sums, _, squares = memory[self._sums].T
        scatter = squares - np.square(sums) / counts.clip(1)
        degrees = (counts - 1).clip(0)
        usual = max(self.noise, MIN_NOISE)
        return np.log((scatter / usual + USUAL_DEGREES) / (degrees + USUAL_DEGREES))

    @property
    def _sums(self) -> str:
        return helper_name("sums of", self.column)


def _encoder(trait: Column, cells: Array) -> Encoder:
    if trait.is_numeric:
        return Encoder.fit(cells)
    levels = Encoder.fit(cells[~np.isnan(cells)], MAX_INPUT_LEVELS).levels
    return Encoder(levels=levels[1:] if len(levels) > 1 else levels)


def _design(
    clock: Encoder, traits: list[tuple[Name, Encoder]], values: Values, moments: Array
) -> Array:
    """An empty trait counts as the mean."""
    blocks = [encoder.encode(values[name]) for name, encoder in traits]
    return np.nan_to_num(np.column_stack([np.ones(len(moments)), clock.encode(moments), *blocks]))
