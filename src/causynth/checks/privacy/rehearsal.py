"""Auditing a procedure: refit it on half the people, discovery included, and attack the result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from causynth.checks.fidelity.scores import held_out_scores, mean_scores
from causynth.checks.findings import FidelityScore
from causynth.checks.gate import judge_attacks
from causynth.checks.privacy.attacks import MAX_ATTACKED_SYNTHETIC_ROWS
from causynth.checks.privacy.refitting import Procedure, TooRareError
from causynth.checks.privacy.splits import (
    MAX_ATTACKED_ROWS,
    TRACING,
    Attacked,
    Attacks,
    Targets,
)
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.errors import find_column
from causynth.records import Array, Name, Record
from causynth.synthesis.conditions import conditions_of
from causynth.synthesis.training import SEED_RANGE
from causynth.threads import one_blas_thread

MIN_SPLIT_PEOPLE = 2 * MIN_INPUT_ROWS
"""Each half must be a table that can be fitted."""
ENOUGH_FOR_ONE_SPLIT = MAX_ATTACKED_ROWS
"""In people. One split of so many gives the AUC to about 0.02."""
PEOPLE_TIMES_PAIRS = 2_000
"""Each pair of refits compares every person with themselves once. So many comparisons give the
AUC to about 0.02, so that a sound procedure usually passes at once."""
MAX_PAIRS = 20
"""The same few people, split yet again, tell little more."""
MAX_GROWTH = 8
"""While the verdict is inconclusive the refits double, up to this multiple of the first round."""
SCORED_REFITS = 6
"""Scores of fidelity cost about as much as a refit, and a few give a steady mean."""

# Each choice has its own stream of random numbers, so that refits can run in any order.
_SAMPLE, _HALVES, _REFIT = range(3)


class Refit(Record):
    attacked: Attacked | None
    """None if the refit could not draw as the release does."""
    scores: list[FidelityScore]


@dataclass(frozen=True)
class Rehearsal:
    real: Dataset
    gate: GateSettings
    released_rows: int = 0
    """In all datasets. More rows disclose more, so a refit makes as many for each real one."""
    target: Name | None = None
    """The column that the score of prediction predicts."""
    seed: int = 0
    scored: bool = True
    """Whether the first refits are scored for fidelity too."""
    do: Mapping[Name, Any] = field(default_factory=dict)
    given: Mapping[Name, Any] = field(default_factory=dict)
    """Those of the release. Only the people who meet its condition are exposed, and attacked."""

    @cached_property
    def refits(self) -> int:
        """One for a large table, or else pairs of complementary halves: more for fewer people."""
        people = self._attacked.n_people
        if people < MIN_SPLIT_PEOPLE:
            return 0
        if self.gate.refits == 1:
            return 1
        if self.gate.refits:
            return 2 * math.ceil(self.gate.refits / 2)
        if people >= ENOUGH_FOR_ONE_SPLIT:
            return 1
        pairs = math.ceil(PEOPLE_TIMES_PAIRS / people)
        return 2 * min(pairs, MAX_PAIRS)

    def refit(self, index: int, released: Procedure, plain: Procedure | None = None) -> Refit:
        """`released` draws as the release does. If that is under `do` or `given`, fidelity is
        scored on the rows of `plain`."""
        rng = np.random.default_rng([self.seed, _REFIT, index])
        seed = int(rng.integers(SEED_RANGE))
        is_member = self._half(index)
        members = self._sample.take(is_member)
        is_attacked_member = is_member[self._is_attacked]
        with one_blas_thread():
            try:
                rows = self._rows_to_draw(int(is_attacked_member.sum()))
                synthetic = released(members, rows, seed)
            except TooRareError:
                return Refit(attacked=None, scores=[])
            attacked = self._targets.attack(is_attacked_member, synthetic, rng, self.refits > 1)
            if not self.scored or index >= SCORED_REFITS:
                return Refit(attacked=attacked, scores=[])
            if plain:
                synthetic = plain(members, members.n_rows, seed)
            scores = held_out_scores(self._sample, is_member, synthetic.matrix, self.target, rng)
        return Refit(attacked=attacked, scores=scores)

    def still_due(self, done: Sequence[Refit]) -> range:
        """The indices of the refits to run next."""
        if not done:
            return range(self.refits)
        may_grow = not self.gate.refits and 1 < len(done) < MAX_GROWTH * self.refits
        attacks = attacks_of(done, self.gate)
        if may_grow and attacks.splits and _is_undecided(attacks):
            return range(len(done), 2 * len(done))
        return range(0)

    def run(self, released: Procedure, plain: Procedure | None = None) -> Attacks:
        """All the refits, in this process."""
        done: list[Refit] = []
        while due := self.still_due(done):
            done += [self.refit(index, released, plain) for index in due]
        return attacks_of(done, self.gate)

    def _rows_to_draw(self, member_rows: int) -> int:
        rows_per_real_row = max(self.released_rows / np.count_nonzero(self._is_exposed), 1)
        return min(int(member_rows * rows_per_real_row), MAX_ATTACKED_SYNTHETIC_ROWS)

    def _half(self, index: int) -> Array:
        """Which of the sample's rows are members': half the exposed people's, and half the rest's.

        The refits 2k and 2k + 1 take the two halves of one split.
        """
        split, side = divmod(index, 2)
        rng = np.random.default_rng([self.seed, _HALVES, split])
        people = self._sample.people
        is_exposed = np.bincount(people, self._is_attacked) > 0
        side_of_person = np.empty(self._sample.n_people, dtype=int)
        for stratum in (is_exposed, ~is_exposed):
            side_of_person[stratum] = rng.permutation(np.count_nonzero(stratum)) % 2
        return side_of_person[people] == side

    @cached_property
    def _is_exposed(self) -> Array:
        """Whether each real row meets the release's condition."""
        schema = self.real.schema
        set_columns = [find_column(name, schema.named, "do") for name in self.do]
        meets = np.ones(self.real.n_rows, dtype=bool)
        for condition in conditions_of(schema, self.given):
            name = condition.column
            # A column that is set by intervention says nothing of who the real people are.
            if name not in set_columns:
                values = schema.named[name].encode(self.real.frame[name])
                meets &= condition.holds({name: values})
        return meets

    @cached_property
    def _sampled_rows(self) -> Array:
        """Exposed people are sampled apart, so that a small subgroup is not sampled away."""
        rng = np.random.default_rng([self.seed, _SAMPLE])
        people = self.real.people
        of_exposed_person = np.isin(people, people[self._is_exposed])
        strata = [of_exposed_person, ~of_exposed_person]
        return self.real.sampled_rows_of_each(strata, 2 * MAX_ATTACKED_ROWS, rng)

    @cached_property
    def _sample(self) -> Dataset:
        """The rows that are split in halves."""
        return self.real.take(self._sampled_rows)

    @cached_property
    def _is_attacked(self) -> Array:
        """For each of the sample's rows."""
        return self._is_exposed[self._sampled_rows]

    @cached_property
    def _attacked(self) -> Dataset:
        return self._sample.take(self._is_attacked)

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._attacked, self.gate)


def _is_undecided(attacks: Attacks) -> bool:
    """Tracing is judged by its estimate, which is left to luck within an error of the limit."""
    audit = judge_attacks(attacks)
    failed = {finding.id for finding in audit.findings if finding.verdict == "fail"}
    if failed - {TRACING}:
        return False
    tracing = attacks.contrast(TRACING).auc()
    is_close = abs(tracing.value - attacks.gate.max_membership_auc) < tracing.error
    return is_close or audit.verdict == "inconclusive"


def attacks_of(refits: Sequence[Refit], gate: GateSettings) -> Attacks:
    if not refits:
        return Attacks.impossible(
            gate,
            f"The release describes fewer than {MIN_SPLIT_PEOPLE} people, so none can be held out.",
            "Use more people. If the report's notes take groups for people, "
            'set "person" to their id, or to [].',
        )
    splits = [refit.attacked for refit in refits if refit.attacked]
    if len(splits) < len(refits):
        return Attacks.impossible(
            gate,
            'Half the people are too few for "do", "given", an analysis or a linked table.',
            "Ask for values that more people have.",
        )
    scores = mean_scores(score for refit in refits for score in refit.scores)
    return Attacks(gate, splits, "procedure", scores)
