"""The gate: run every check, and say whether the table may be released."""

from collections.abc import Iterator

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.independences import independence_score
from causynth.checks.findings import Assessment, Audit, Finding
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import ATTACK_CHECKS, TABLE_CHECKS, check_named
from causynth.threads import one_blas_thread


def run_gate(comparison: Comparison) -> Assessment:
    """`assess`, `causynth check` and the flow all end here."""
    with one_blas_thread():
        findings = [finding for check in TABLE_CHECKS for finding in check.run(comparison)]
        columns = list(comparison.column_tests)
        for name, child in comparison.descendants():
            findings += _of_linked_table(name, child)
            own = [test for test in child.column_tests if test.column not in child.inherited]
            columns += [
                test.model_copy(update={"column": f"{name}: {test.column}"}) for test in own
            ]
        attacked = judge_attacks(comparison.attacks)
        independences = independence_score(comparison)
        return Assessment(
            findings=[*findings, *attacked.findings],
            scores=[*attacked.scores, independences] if independences else attacked.scores,
            effects=comparison.effects,
            analyses=comparison.regressions,
            columns=columns,
            accept_inconclusive=comparison.gate.accept_inconclusive,
        )


def _of_linked_table(name: str, comparison: Comparison) -> Iterator[Finding]:
    for check in TABLE_CHECKS:
        for finding in check.run(comparison):
            titles = {"id": f"{finding.id}:{name}", "check": f"{finding.check}, in {name}"}
            yield finding.model_copy(update=titles)


def judge_attacks(attacks: Attacks) -> Audit:
    """The part of the gate that needs people who were held out."""
    if attacks.obstacle:
        return Audit(findings=[check_named("membership").finding(attacks.obstacle)])
    findings = [finding for check in ATTACK_CHECKS for finding in check.run(attacks, attacks.scope)]
    return Audit(findings=findings, scores=attacks.scores)
