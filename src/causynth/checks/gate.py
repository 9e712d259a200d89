"""The gate: run every check, and say whether the table may be released."""

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.independences import independence_score
from causynth.checks.findings import Assessment, Audit
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import ATTACK_CHECKS, TABLE_CHECKS, check_named
from causynth.threads import one_blas_thread


def run_gate(comparison: Comparison) -> Assessment:
    """`assess`, `causynth check` and the flow all end here."""
    with one_blas_thread():
        findings = [finding for check in TABLE_CHECKS for finding in check.run(comparison)]
        attacked = judge_attacks(comparison.attacks)
        independences = independence_score(comparison)
        return Assessment(
            findings=[*findings, *attacked.findings],
            scores=[*attacked.scores, independences] if independences else attacked.scores,
            effects=comparison.effects,
            analyses=comparison.regressions,
            columns=comparison.column_tests,
            accept_inconclusive=comparison.gate.accept_inconclusive,
        )


def judge_attacks(attacks: Attacks) -> Audit:
    """The part of the gate that needs people who were held out."""
    if attacks.obstacle:
        return Audit(findings=[check_named("membership").finding(attacks.obstacle)])
    findings = [finding for check in ATTACK_CHECKS for finding in check.run(attacks, attacks.scope)]
    return Audit(findings=findings, scores=attacks.scores)
