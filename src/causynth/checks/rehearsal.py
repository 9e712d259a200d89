"""Auditing a procedure: refit it on half the people, discovery included, and attack what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causynth.checks.attacks import MAX_SYNTHETIC_ROWS, Attacker
from causynth.checks.audit import MAX_ROWS, attack, some_people
from causynth.checks.disclosure import MORE_EVIDENCE, Attacked, judge_disclosure
from causynth.checks.findings import Audit, GateSettings, Score
from causynth.checks.space import Space
from causynth.checks.usefulness import held_out_scores
from causynth.records import Array, Name, Record
from causynth.synthesis.synthesizer import Synthesizer
from causynth.table.limits import MIN_ROWS
from causynth.table.schema import Schema
from causynth.threads import one_blas_thread

Generator = Callable[[pd.DataFrame, int, int], pd.DataFrame]
"""Takes the members' rows, a number of rows to make, and a seed."""

PEOPLE_TIMES_PAIRS = 2_000
MAX_PAIRS = 20
MOST_GROWTH = 8
SCORED_REFITS = 6


class Refit(Record):
    attacked: Attacked
    scores: list[Score]


@dataclass(frozen=True)
class Rehearsal:
    real: pd.DataFrame
    schema: Schema
    gate: GateSettings
    rows_per_real_row: float = 1.0
    """How many rows are released for each real one. More rows disclose more."""
    target: Name | None = None
    seed: int = 0
    scored: bool = True
    """Whether the first refits are scored for fidelity too."""

    @cached_property
    def refits(self) -> int:
        """One for a large table, or else pairs of complementary halves: the fewer the people, the more."""
        people = self._people.max() + 1
        if people < 2 * MIN_ROWS:
            return 0
        if self.gate.refits:
            return self.gate.refits + self.gate.refits % 2 * (self.gate.refits > 1)
        return 1 if people >= MAX_ROWS else 2 * min(-(-PEOPLE_TIMES_PAIRS // people), MAX_PAIRS)

    def refit(self, index: int, generate: Generator) -> Refit:
        people, space = self._people, Space.of(self.schema)
        halves = np.random.default_rng([self.seed, 1, index // 2]).permutation(people.max() + 1) % 2
        is_member = halves[people] == index % 2
        rng = np.random.default_rng([self.seed, 2, index])
        size = int(np.clip(is_member.sum() * self.rows_per_real_row, is_member.sum(), MAX_SYNTHETIC_ROWS))
        members = self.real.iloc[self._rows[is_member]].reset_index(drop=True)
        with one_blas_thread():
            synthetic, real = (space.matrix(generate(members, size, int(rng.integers(2**31)))), self._attacker.real)
            attacked = attack(self._attacker, is_member, synthetic, space, self.gate, rng)
            scored = self.scored and index < SCORED_REFITS
            scores = (
                held_out_scores(real[is_member], synthetic, real[~is_member], space, self.target, rng) if scored else []
            )
        return Refit(attacked=attacked, scores=scores)

    def still_due(self, done: Sequence[Refit]) -> range:
        """The refits to run next. While the verdict is inconclusive their number doubles, up to three times."""
        if not done:
            return range(self.refits)
        may_grow = not self.gate.refits and 1 < len(done) < MOST_GROWTH * self.refits
        is_open = may_grow and judge_refits(done, self.gate).verdict == "inconclusive"
        return range(len(done), 2 * len(done) if is_open else 0)

    def run(self, generate: Generator) -> Audit:
        done: list[Refit] = []
        while due := self.still_due(done):
            done += [self.refit(index, generate) for index in due]
        return judge_refits(done, self.gate)

    @cached_property
    def _rows(self) -> Array:
        people = self.schema.people(self.real)
        return some_people(people, np.arange(len(people)), 2 * MAX_ROWS, np.random.default_rng([self.seed, 0]))

    @cached_property
    def _people(self) -> Array:
        return np.unique(self.schema.people(self.real)[self._rows], return_inverse=True)[1]

    @cached_property
    def _attacker(self) -> Attacker:
        space = Space.of(self.schema)
        return Attacker(space.matrix(self.real.iloc[self._rows]), self._people, space.categorical)


def refitter(fitted: Synthesizer) -> Generator:
    """The fitted model's own procedure. Kinds and the engine are held fixed, since half a table might
    suggest others; everything else is learned anew."""
    model = fitted.model
    kinds = {column.name: column.kind for column in model.table.columns}
    recipe = model.recipe.model_copy(update={"kinds": kinds, "person": model.table.person, "engine": model.engine})

    def generate(members: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
        again = Synthesizer.of(recipe.model_copy(update={"seed": seed}), model.given)
        return again.fit(members, again.describe(members, like=model.table)).sample(rows)

    return generate


def judge_refits(refits: Sequence[Refit], gate: GateSettings) -> Audit:
    if not refits:
        return Audit.impossible(f"With fewer than {2 * MIN_ROWS} people, none can be held out.", MORE_EVIDENCE)
    findings = judge_disclosure([refit.attacked for refit in refits], gate)
    scores = pd.DataFrame([dict(score) for refit in refits for score in refit.scores], columns=list(Score.model_fields))
    means = scores.groupby(["name", "ideal"], sort=False, as_index=False).mean()
    return Audit(
        findings=[finding.model_copy(update={"scope": "procedure"}) for finding in findings],
        scores=[Score(**row) for row in means.to_dict("records")],
    )
