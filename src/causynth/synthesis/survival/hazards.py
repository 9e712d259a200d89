"""One cause's hazard, and which terms it gets.

Its logarithm is a baseline, each arm's own smooth departure from that, and a line in each parent.
Curves, effects that change in time and effects that differ by arm are added where a test finds
them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from causynth.records import Array, Record
from causynth.synthesis.engines.base import Role
from causynth.synthesis.engines.smooth.basis import Scale, Term
from causynth.synthesis.engines.smooth.evidence import UNSHRUNK, Prior
from causynth.synthesis.engines.smooth.priors import prior_of
from causynth.synthesis.survival.poisson import MAX_LOG_RATE, Block, Estimate, Likelihood, Spells

DRIFT = Prior(size=1.0, strength=0.4)
WANDERING = Prior(size=1.0, strength=0.4)
"""Of the baseline, a random walk with drift about the rate of all causes together."""
PILE = Prior(size=1.0, strength=0.4)
"""Of an atom's own weight. A pile is often all of one cause."""
ARM_IN_TIME = Prior(size=0.1, strength=0.4)
"""It is not doubted, since the arms' hazards are not taken to be proportional."""
PARENT_IN_TIME = Prior(size=0.01, strength=0.05, doubt=1.0)
ARM_WAVES = 6
PARENT_WAVES = 2
"""Cosines over follow-up. Two let an effect fade or peak. An arm's may also turn sharply."""
CURVE_FEATURES = 4
"""Enough for a bend or two. Events say less about a curve than as many numbers would."""
MAX_EXTRA_FEATURES = 24
"""A wider term has too few events behind each weight to change in time or by arm."""
EXTRA_TEST_LEVEL = 0.02
MAX_EXTRAS = 8
"""Dozens of terms are tested, and each that is let in by chance fits somebody's own time."""


class Hazard(Record):
    terms: list[Term]
    weights: Array
    """A row for the baseline and for each feature of the terms, and a column for each piece."""

    def rates(self, x: Array, scales: Sequence[Scale]) -> Array:
        """Rows × pieces."""
        features = [term.features(x, scales) for term in self.terms]
        log_rates = np.hstack([np.ones((len(x), 1)), *features]) @ self.weights
        return np.exp(log_rates.clip(-MAX_LOG_RATE, MAX_LOG_RATE))


@dataclass
class HazardLearner:
    x: Array
    scales: Sequence[Scale]
    roles: Sequence[Role]
    is_atom: Array
    """Of each piece."""
    _features: dict[Term | None, Array] = field(default_factory=dict)

    def first_fit(self, spells: Spells) -> tuple[Hazard, list[Block]]:
        """The hazard with the terms that it always has, and the extras that it seems to need."""
        blocks = self._baseline() + self._main_effects(spells)
        likelihood = self._likelihood(spells, blocks)
        estimate = likelihood.maximise()
        p_values = self._likelihood(spells, blocks + self._extras(spells)).p_values(estimate)
        found = [block for block, p_value in p_values.items() if p_value < EXTRA_TEST_LEVEL]
        extras = sorted(found, key=p_values.__getitem__)[:MAX_EXTRAS]
        return _hazard(likelihood, estimate), extras

    def final_fit(self, spells: Spells, extras: list[Block]) -> Hazard:
        blocks = self._baseline() + self._main_effects(spells) + extras
        likelihood = self._likelihood(spells, blocks)
        return _hazard(likelihood, likelihood.maximise())

    def _likelihood(self, spells: Spells, blocks: list[Block]) -> Likelihood:
        for term in {block.term for block in blocks}.difference(self._features):
            ones = np.ones((len(self.x), 1))
            self._features[term] = term.features(self.x, self.scales) if term else ones
        return Likelihood(spells, blocks, self._features)

    def _baseline(self) -> list[Block]:
        size = len(self.is_atom)
        steps = np.tri(size, size - 1, k=-1)
        blocks = [
            Block(None, np.ones((size, 1)), UNSHRUNK),
            Block(None, np.linspace(-1, 1, size)[:, None], DRIFT),
            Block(None, (steps - steps.mean(axis=0)) / np.sqrt(size), WANDERING),
            Block(None, np.eye(size)[:, self.is_atom], PILE),
        ]
        return [block for block in blocks if block.shapes.size]

    def _main_effects(self, spells: Spells) -> list[Block]:
        blocks = [self._steady(term) for term in self._main_terms + self._trends]
        return blocks + [Block(arm, _waves(spells, ARM_WAVES), ARM_IN_TIME) for arm in self._arms]

    def _extras(self, spells: Spells) -> list[Block]:
        numbers = [term for term in self._main_terms if term.shape == "linear"]
        curves = [
            Term(shape="curve", parents=line.parents, size=CURVE_FEATURES) for line in numbers
        ]
        others = [term for term in self._main_terms if term not in self._arms]
        pairs = [
            Term(shape="product", parents=a.parents + b.parents)
            for a, b in product(self._arms, others)
        ]
        waves = _waves(spells, PARENT_WAVES)
        blocks = [self._steady(term) for term in curves + pairs if self._is_narrow(term)]
        changing = [term for term in others if self._is_narrow(term)] + self._trends
        return blocks + [Block(term, waves, PARENT_IN_TIME) for term in changing]

    def _is_narrow(self, term: Term) -> bool:
        return math.prod(self.scales[parent].width for parent in term.parents) <= MAX_EXTRA_FEATURES

    @cached_property
    def _main_terms(self) -> list[Term]:
        return [
            Term(shape="levels" if scale.is_category else "linear", parents=(parent,))
            for parent, scale in enumerate(self.scales)
            if np.ptp(self.x[:, parent]) > 0
        ]

    @cached_property
    def _trends(self) -> list[Term]:
        """A line along the levels of each category, in case they are ordered."""
        many_levels = [parent for parent, scale in enumerate(self.scales) if scale.width > 2]
        return [Term(shape="linear", parents=(parent,)) for parent in many_levels]

    @cached_property
    def _arms(self) -> list[Term]:
        return [term for term in self._main_terms if self.roles[term.parents[0]] == Role.TREATMENT]

    def _steady(self, term: Term) -> Block:
        """The term, with the same weights at all times."""
        prior = prior_of(term, "count", self.roles, self.scales)
        return Block(term, np.ones((len(self.is_atom), 1)), prior)


def _waves(spells: Spells, count: int) -> Array:
    """Pieces × cosines of the share of events that have passed, each fainter than the last.

    They average 0 over the events, so shrinking them leaves an effect's mean alone.
    """
    events = spells.events.sum(axis=0)
    passed = (events.cumsum() - events / 2) / max(events.sum(), 1)
    frequencies = np.arange(1, count + 1)
    waves = np.cos(np.pi * np.outer(passed, frequencies)) / frequencies
    return waves - events @ waves / max(events.sum(), 1)


def _hazard(likelihood: Likelihood, estimate: Estimate) -> Hazard:
    weights = likelihood.by_piece(estimate.weights)
    weights[0] += likelihood.spells.offsets
    return Hazard(terms=[term for term in likelihood.terms if term], weights=weights)
