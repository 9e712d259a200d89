"""Auditing a procedure: refit it on half the people, discovery included, and attack what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causynth.checks.audit import MAX_ROWS, attack, some_people
from causynth.checks.fidelity.usefulness import held_out_scores
from causynth.checks.findings import Audit, FidelityScore, GateSettings
from causynth.checks.privacy.attacks import MAX_SYNTHETIC_ROWS, Attacker
from causynth.checks.privacy.disclosure import Attacked, judge_disclosure
from causynth.data.comparable import ComparedColumns
from causynth.data.limits import MIN_ROWS
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.records import Array, Name, Record
from causynth.synthesis.model import Model
from causynth.synthesis.questions import conditions, fixed_nodes, with_known_levels
from causynth.synthesis.sampling import sample_given, sample_values
from causynth.synthesis.synthesizer import Question, Synthesizer
from causynth.threads import one_blas_thread

Generator = Callable[[pd.DataFrame, int, int], pd.DataFrame]
"""Takes the members' rows, a number of rows to make, and a seed."""

PEOPLE_TIMES_PAIRS = 2_000
MAX_PAIRS = 20
MOST_GROWTH = 8
SCORED_REFITS = 6

FEW_PEOPLE = 'Use more people. If the report\'s notes take groups for people, set "person" to their id, or to [].'


class TooRareError(InputError):
    """Half the people are too few to answer the release's question."""


class Refit(Record):
    attacked: Attacked | None
    """None if the refit could not draw as the release does."""
    scores: list[FidelityScore]


@dataclass(frozen=True)
class Rehearsal:
    real: pd.DataFrame
    schema: Schema
    gate: GateSettings
    released_rows: int = 0
    """In all datasets. More rows disclose more, so a refit makes as many for each real one."""
    target: Name | None = None
    seed: int = 0
    scored: bool = True
    """Whether the first refits are scored for fidelity too."""
    given: Mapping[Name, Any] = field(default_factory=dict)
    """The condition of the release. Only the people who meet it are exposed, so only they are attacked."""

    @cached_property
    def refits(self) -> int:
        """One for a large table, or else pairs of complementary halves: the fewer the people, the more."""
        people = self._people.max(initial=-1) + 1
        if people < 2 * MIN_ROWS:
            return 0
        if self.gate.refits:
            return self.gate.refits + self.gate.refits % 2 * (self.gate.refits > 1)
        return 1 if people >= MAX_ROWS else 2 * min(-(-PEOPLE_TIMES_PAIRS // people), MAX_PAIRS)

    def refit(self, index: int, generate: Generator, plain: Generator | None = None) -> Refit:
        """`generate` draws as the release does. If that is under a question, fidelity is scored on `plain`."""
        space, rng = ComparedColumns.of(self.schema), np.random.default_rng([self.seed, 2, index])
        is_member, is_exposed = self._half(index), self._is_exposed[self._rows]
        members = self.real.iloc[self._rows[is_member]].reset_index(drop=True)
        exposed_members = np.count_nonzero(is_member & is_exposed)
        rows_per_real_row = max(self.released_rows / np.count_nonzero(self._is_exposed), 1)
        size = min(int(exposed_members * rows_per_real_row), MAX_SYNTHETIC_ROWS)
        seed, scores = int(rng.integers(2**31)), []
        with one_blas_thread():
            try:
                synthetic = space.matrix(generate(members, size, seed))
            except TooRareError:
                return Refit(attacked=None, scores=[])
            attacked = attack(
                self._attacker, is_member[is_exposed], synthetic, space, self.gate, rng
            )
            if self.scored and index < SCORED_REFITS:
                real = space.matrix(self.real.iloc[self._rows])
                synthetic = space.matrix(plain(members, len(members), seed)) if plain else synthetic
                scores = held_out_scores(
                    real[is_member], synthetic, real[~is_member], space, self.target, rng
                )
        return Refit(attacked=attacked, scores=scores)

    def still_due(self, done: Sequence[Refit]) -> range:
        """The refits to run next. While the verdict is inconclusive their number doubles, up to three times."""
        if not done:
            return range(self.refits)
        may_grow = not self.gate.refits and 1 < len(done) < MOST_GROWTH * self.refits
        is_open = (
            may_grow
            and all(refit.attacked for refit in done)
            and judge_refits(done, self.gate).verdict == "inconclusive"
        )
        return range(len(done), 2 * len(done) if is_open else 0)

    def run(self, generate: Generator, plain: Generator | None = None) -> Audit:
        done: list[Refit] = []
        while due := self.still_due(done):
            done += [self.refit(index, generate, plain) for index in due]
        return judge_refits(done, self.gate)

    def _half(self, index: int) -> Array:
        """Whether each row is a member's. Half of the exposed people are members, and half of the others."""
        rng = np.random.default_rng([self.seed, 1, index // 2])
        people = np.unique(self._everyone[self._rows], return_inverse=True)[1]
        is_exposed = np.bincount(people, self._is_exposed[self._rows]) > 0
        halves = np.empty(len(is_exposed), dtype=int)
        for among in (is_exposed, ~is_exposed):
            halves[among] = rng.permutation(np.count_nonzero(among)) % 2
        return halves[people] == index % 2

    @cached_property
    def _everyone(self) -> Array:
        return self.schema.people(self.real)

    @cached_property
    def _is_exposed(self) -> Array:
        meets = np.ones(len(self.real), dtype=bool)
        for condition in conditions(self.schema, self.given):
            name = condition.column
            meets &= condition.holds({name: self.schema.named[name].encode(self.real[name])})
        return meets

    @cached_property
    def _rows(self) -> Array:
        """The rows that refits are made from. A small subgroup is not sampled away."""
        rng, people = np.random.default_rng([self.seed, 0]), self._everyone
        is_exposed = np.isin(people, people[self._is_exposed])
        sides = [np.flatnonzero(side) for side in (is_exposed, ~is_exposed) if side.any()]
        return np.sort(
            np.concatenate([some_people(people, rows, 2 * MAX_ROWS, rng) for rows in sides])
        )

    @cached_property
    def _attacked_rows(self) -> Array:
        return self._rows[self._is_exposed[self._rows]]

    @cached_property
    def _people(self) -> Array:
        return np.unique(self._everyone[self._attacked_rows], return_inverse=True)[1]

    @cached_property
    def _attacker(self) -> Attacker:
        space = ComparedColumns.of(self.schema)
        return Attacker(
            space.matrix(self.real.iloc[self._attacked_rows]), self._people, space.categorical
        )


def refitter(fitted: Synthesizer, do: Question = None, given: Question = None) -> Generator:
    """The fitted model's own procedure. Kinds, people and the engine are held fixed, since half a table
    might suggest others; everything else is learned anew."""
    model = fitted.model
    recipe = model.recipe.model_copy(update={"engine": model.engine})

    def generate(members: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
        again = Synthesizer.of(recipe.model_copy(update={"seed": seed}), model.given)
        again.fit(members, again.describe(members, like=model.table))
        if not (do or given):
            return again.sample(rows)
        try:
            return _sample_asked(
                again.model, rows, np.random.default_rng(seed), do or {}, given or {}
            )
        except InputError:
            raise TooRareError from None

    return generate


def _sample_asked(
    model: Model[Any, Any],
    rows: int,
    rng: np.random.Generator,
    do: Mapping[Name, Any],
    given: Mapping[Name, Any],
) -> pd.DataFrame:
    """The release's own model has settled that the intervention is placed, so half the rows do not judge it."""
    fixed = fixed_nodes(model.table, do)
    if not given:
        return model.table.decode(sample_values(model, rows, rng, fixed))
    wanted = conditions(model.table, with_known_levels(model.table, given))
    return model.table.decode(sample_given(model, rows, rng, fixed, wanted))


def judge_refits(refits: Sequence[Refit], gate: GateSettings) -> Audit:
    if not refits:
        return Audit.impossible(
            f"The release describes fewer than {2 * MIN_ROWS} people, so none can be held out.",
            FEW_PEOPLE,
        )
    splits = [refit.attacked for refit in refits if refit.attacked]
    if len(splits) < len(refits):
        detail = 'What "do" or "given" asks for is too rare to be drawn from half the people.'
        return Audit.impossible(detail, "Ask for values that more people have.")
    findings = judge_disclosure(splits, gate)
    scores = pd.DataFrame(
        [dict(score) for refit in refits for score in refit.scores],
        columns=list(FidelityScore.model_fields),
    )
    means = scores.groupby(["name", "ideal"], sort=False, as_index=False).mean()
    return Audit(
        findings=[finding.model_copy(update={"scope": "procedure"}) for finding in findings],
        scores=[FidelityScore(**row) for row in means.to_dict("records")],
    )
