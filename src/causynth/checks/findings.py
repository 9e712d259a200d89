"""The results that checks give."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from causynth.analyses.effects import Effect
from causynth.analyses.intervals import Interval
from causynth.analyses.regressions import RegressionResult
from causynth.checks.fidelity.marginals import ColumnTest
from causynth.records import Name, Record

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Scope: TypeAlias = Literal["table", "procedure"]
"""What a finding describes: the table itself, or refits of its settings on half the people."""


@dataclass(frozen=True)
class Result:
    """What a check's judge gives. The gate adds the check's id and title."""

    verdict: Verdict
    detail: str
    """The figures in plain words. It quotes no cell."""
    advice: str = ""
    """What to do if it does not pass."""
    figure: Interval | None = None
    column: Name | None = None
    """For a check that judges each of several columns apart."""
    title: str = ""
    """Where the check's own would mislead."""


class Finding(Record):
    id: str
    """The check's stable name, for programs. A column's name may follow a colon."""
    check: str
    """Its title, for readers."""
    verdict: Verdict
    detail: str
    scope: Scope = "table"
    advice: str = ""
    figure: Interval | None = None


class FidelityScore(Record):
    """A measure of fidelity, beside what real rows score. It decides nothing."""

    name: str
    synthetic: float
    real: float
    ideal: str


class Audit(Record):
    findings: list[Finding]
    scores: list[FidelityScore] = []

    @property
    def verdict(self) -> Verdict:
        """The worst of the findings'."""
        verdicts = {finding.verdict for finding in self.findings}
        if "fail" in verdicts:
            return "fail"
        return "inconclusive" if "inconclusive" in verdicts else "pass"

    def finding(self, id: str) -> Finding | None:
        """None if that check did not apply."""
        return next((finding for finding in self.findings if finding.id == id), None)


class Assessment(Audit):
    """The whole gate's result."""

    effects: list[Effect]
    columns: list[ColumnTest]
    analyses: list[RegressionResult] = []
    accept_inconclusive: bool

    @property
    def may_release(self) -> bool:
        if self.verdict == "inconclusive":
            return self.accept_inconclusive
        return self.verdict == "pass"

    @property
    def reasons(self) -> list[Finding]:
        """What did not pass, failures first."""
        failed = [finding for finding in self.findings if finding.verdict == "fail"]
        undecided = [finding for finding in self.findings if finding.verdict == "inconclusive"]
        return failed + undecided

    def overruled_by(self, later: Finding) -> Self:
        """With a later failure of a check in place of its pass."""
        findings = list(self.findings)
        for index, earlier in enumerate(findings):
            if (earlier.id, earlier.verdict, later.verdict) == (later.id, "pass", "fail"):
                findings[index] = later
        return self.model_copy(update={"findings": findings})


def passes(condition: bool) -> Verdict:
    return "pass" if condition else "fail"
