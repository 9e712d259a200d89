"""Attacks on splits of the real people into members, whom the generator saw, and the held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from causynth.checks.findings import FidelityScore, Result, Scope
from causynth.checks.privacy.attacks import MAX_ATTACKED_SYNTHETIC_ROWS, Attacker
from causynth.checks.privacy.contrast import Contrast
from causynth.checks.settings import GateSettings
from causynth.data.comparable import ComparedColumns
from causynth.records import Array, Record

MAX_ATTACKED_ROWS = 5_000
"""Of members, and of the held out. The attacks' time grows with its square, and an AUC is then
known to about 0.01."""
MEMBERSHIP_ATTACKS = ("distance ratio", "density ratio")
FURTHER_MEMBERSHIP_TESTS = 3
"""Each such attack is also judged by its confident guesses, and in both ways on outliers."""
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
    def alpha(self) -> float:
        """The level of each test. They share one budget of false alarms (Bonferroni)."""
        tests = len(self.names) + FURTHER_MEMBERSHIP_TESTS * len(MEMBERSHIP_ATTACKS)
        return self.gate.false_alarm / tests

    def contrast(self, attack: str, outliers_only: bool = False) -> Contrast:
        """An attack's scores of people as members, against those when held out."""
        scores = np.array([split.scores[attack] for split in self.splits])
        members = np.array([split.members for split in self.splits], dtype=bool)
        among = self.splits[0].outliers.astype(bool) if outliers_only else None
        return Contrast.of(scores, members, among)


def attack(
    attacker: Attacker,
    is_member: Array,
    synthetic: Array,
    sensitive: dict[str, int],
    rng: np.random.Generator,
    is_paired: bool = False,
) -> Attacked:
    """`is_member` has an entry for each of the attacker's real rows.

    If it `is_paired`, another split has the same people on the other sides.
    """
    members = np.bincount(attacker.people, is_member) > 0
    scores = attacker.scores(synthetic, ~is_member, sensitive, rng)
    scores[TRACING] = attacker.tracer.scores(synthetic, members, is_paired)
    return Attacked(
        members=members,
        outliers=attacker.outliers,
        scores=scores,
        rows_per_person=len(is_member) / len(members),
        synthetic_rows=min(len(synthetic), MAX_ATTACKED_SYNTHETIC_ROWS),
    )


def sensitive_columns(compared: ComparedColumns, gate: GateSettings) -> dict[str, int]:
    """The position of each sensitive column, by the name of the attack on it."""
    positions = [compared.position(name, "gate.sensitive") for name in gate.sensitive]
    return {f"{INFERENCE}{compared.names[position]}": position for position in positions}
