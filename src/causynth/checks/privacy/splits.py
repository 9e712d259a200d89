"""Attacks on splits of the real people into members, whom the generator saw, and the held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from causynth.checks.findings import FidelityScore, Result, Scope
from causynth.checks.privacy.attacks import MAX_ATTACKED_SYNTHETIC_ROWS, Attacker
from causynth.checks.privacy.contrast import Contrast
from causynth.checks.privacy.tracing import Tracing
from causynth.checks.privacy.trajectories import Trajectories, has_trajectories
from causynth.checks.settings import GateSettings
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset
from causynth.records import Array, Record

MAX_ATTACKED_ROWS = 5_000
"""Of members, and of the held out. The attacks' time grows with its square, and an AUC is then
known to about 0.01."""
MEMBERSHIP_ATTACKS = ("distance ratio", "density ratio")
FURTHER_MEMBERSHIP_TESTS = 3
"""Each such attack is also judged by its confident guesses, and in both ways on outliers."""
TRAJECTORY_ATTACKS = {"near copy": "trajectory near copy", "distance ratio": "trajectory distance"}
"""The attacks that are made on whole trajectories too, and their names there."""
TRACING = "tracing"
INFERENCE = "inference:"
"""The name of an attack on a sensitive column is this, and then the column's."""


class Attacked(Record):
    """The attacks on one split. Every array has one entry for each person."""

    members: Array
    outliers: Array
    scores: dict[str, Array]
    rows_per_person: float = 1.0
    synthetic_rows: int | None = None
    """Those that were searched for near copies, if that is known."""


@dataclass(frozen=True)
class Attacks:
    """The evidence of the checks that compare members with people who were held out."""

    gate: GateSettings
    splits: Sequence[Attacked]
    scope: Scope = "table"
    scores: list[FidelityScore] = field(default_factory=list)
    """Of the synthetic rows, against the people who were held out."""
    obstacle: Result | None = None
    """Why there are no splits."""

    @classmethod
    def impossible(cls, gate: GateSettings, detail: str, advice: str) -> Self:
        return cls(gate, splits=[], obstacle=Result("inconclusive", detail, advice))

    @property
    def names(self) -> list[str]:
        return list(self.splits[0].scores)

    @property
    def of_membership(self) -> list[str]:
        wanted = (*MEMBERSHIP_ATTACKS, TRAJECTORY_ATTACKS["distance ratio"])
        return [name for name in wanted if name in self.names]

    @property
    def alpha(self) -> float:
        """The level of each test. They share one budget of false alarms (Bonferroni)."""
        tests = len(self.names) + FURTHER_MEMBERSHIP_TESTS * len(self.of_membership)
        return self.gate.false_alarm / tests

    def contrast(self, attack: str, outliers_only: bool = False) -> Contrast:
        """An attack's scores of people as members, against those when held out."""
        scores = np.array([split.scores[attack] for split in self.splits])
        members = np.array([split.members for split in self.splits], dtype=bool)
        among = self.splits[0].outliers.astype(bool) if outliers_only else None
        return Contrast.of(scores, members, among)


@dataclass(frozen=True)
class Targets:
    """The real people who are attacked, members and held out alike."""

    real: Dataset
    gate: GateSettings

    def attack(
        self,
        is_member: Array,
        synthetic: Dataset,
        rng: np.random.Generator,
        is_paired: bool = False,
    ) -> Attacked:
        """`is_member` has an entry for each real row.

        If it `is_paired`, another split has the same people on the other sides.
        """
        attacker = self._of_rows
        members = np.bincount(attacker.people, is_member) > 0
        sensitive = sensitive_columns(self.real.compared, self.gate)
        scores = attacker.scores(synthetic.matrix, ~is_member, sensitive, rng)
        scores[TRACING] = self._tracing.scores(synthetic, members, is_paired)
        if has_trajectories(self.real.schema):
            whole = self._of_trajectories.scores(
                Trajectories.of(synthetic).matrix, ~members, {}, rng
            )
            scores |= {title: whole[name] for name, title in TRAJECTORY_ATTACKS.items()}
        return Attacked(
            members=members,
            outliers=attacker.outliers,
            scores=scores,
            rows_per_person=len(is_member) / len(members),
            synthetic_rows=min(synthetic.n_rows, MAX_ATTACKED_SYNTHETIC_ROWS),
        )

    @cached_property
    def _of_rows(self) -> Attacker:
        return Attacker(self.real.matrix, self.real.people, self.real.compared.categorical)

    @cached_property
    def _tracing(self) -> Tracing:
        return Tracing.of(self.real)

    @cached_property
    def _of_trajectories(self) -> Attacker:
        real = Trajectories.of(self.real)
        return Attacker(real.matrix, np.arange(self.real.n_people), real.categorical)


def sensitive_columns(compared: ComparedColumns, gate: GateSettings) -> dict[str, int]:
    """The position of each sensitive column, by the name of the attack on it."""
    positions = [compared.position(name, "gate.sensitive") for name in gate.sensitive]
    return {f"{INFERENCE}{compared.names[position]}": position for position in positions}
