"""The real rows on the timeline, and the hazards that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causynth.records import Array
from causynth.synthesis.survival.hazards import Hazard, HazardLearner
from causynth.synthesis.survival.poisson import MAX_LOG_RATE, Spells
from causynth.synthesis.survival.race import total_rates
from causynth.synthesis.survival.timeline import Timeline

NO_CAUSE = -1
"""Of a row that was still at risk of every cause when its follow-up ended."""
LEAST_COUNT = 1e-3
"""Stands in for no exits, or no time at risk, in a piece, whose rate must have a logarithm."""
LEAST_DEPTH = 1e-3
"""A row is at risk in the piece in which it leaves, even at its very start."""
RATE_RANGE = (1e-4, 50.0)
"""Beyond it, the mean moment of leaving an atom no longer changes, but loses its precision."""


@dataclass(frozen=True)
class FollowUp:
    timeline: Timeline
    pieces: Array
    depths: Array
    causes: Array
    """Where, and why, each row left."""
    last_cause: int
    n_people: int

    def fit_hazards(self, learners: Sequence[HazardLearner]) -> list[Hazard]:
        """One for each cause. Their likelihoods are separate, given each row's time at risk.

        That is not seen within an atom. It is first taken from the rate of all rows, and then from
        each row's own fitted rate, as in a step of EM.
        """
        exposures = self._exposures(self._crude_rates[self.pieces])
        first_fits = [
            learner.first_fit(self._spells(cause, exposures))
            for cause, learner in enumerate(learners)
        ]
        hazards = [hazard for hazard, _ in first_fits]
        own_rates = total_rates(hazards, learners[0].scales, learners[0].x, self.pieces)
        exposures = self._exposures(own_rates)
        return [
            learner.final_fit(self._spells(cause, exposures), extras)
            for cause, (learner, (_, extras)) in enumerate(zip(learners, first_fits, strict=True))
        ]

    @cached_property
    def _exits(self) -> Array:
        """In each piece, by any cause."""
        exits = np.bincount(self.pieces[self.causes != NO_CAUSE], minlength=self.timeline.size)
        return np.maximum(exits, LEAST_COUNT)

    @cached_property
    def _crude_rates(self) -> Array:
        """The rate that gives each piece's share of exits."""
        at_risk = np.bincount(self.pieces, minlength=self.timeline.size)[::-1].cumsum()[::-1]
        return -np.log1p(-self._exits / (at_risk + 2 * LEAST_COUNT))

    def _exposures(self, rates: Array) -> Array:
        """Rows × pieces, if each row had this rate in the piece in which it left."""
        rates = rates.clip(*RATE_RANGE)
        mean_moments = 1 / rates - 1 / np.expm1(rates)
        is_unseen = self.timeline.is_atom[self.pieces] & (self.causes != NO_CAUSE)
        depths = np.where(is_unseen, mean_moments, np.maximum(self.depths, LEAST_DEPTH))
        return self.timeline.exposures(self.pieces + depths)

    def _spells(self, cause: int, exposures: Array) -> Spells:
        is_last_piece = self.pieces[:, None] == np.arange(self.timeline.size)
        events = is_last_piece & (self.causes == cause)[:, None]
        offsets = np.log(self._exits / np.maximum(exposures.sum(axis=0), LEAST_COUNT))
        if cause == self.last_cause and self.timeline.has_cut_off:
            offsets[-1] = -MAX_LOG_RATE  # It takes whoever is left, and needs no hazard for that.
        return Spells(exposures, events, offsets, row_weight=self.n_people / len(self.pieces))
