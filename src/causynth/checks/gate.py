"""The gate: run every check, and say whether the table may be released."""

from collections.abc import Iterator

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.independences import independence_score
from causynth.checks.findings import Assessment, Audit, Finding, Result
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import ATTACK_CHECKS, TABLE_CHECKS, check_named
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.threads import one_blas_thread


def run_gate(comparison: Comparison) -> Assessment:
    """`assess` and `causynth check` end here. The flow runs the two parts side by side."""
    return with_attacks(judge_tables(comparison), comparison.attacks)


def with_attacks(of_tables: Assessment, attacks: Attacks) -> Assessment:
    attacked = judge_attacks(attacks)
    findings = [*of_tables.findings, *attacked.findings]
    scores = [*attacked.scores, *of_tables.scores]
    return of_tables.model_copy(update={"findings": findings, "scores": scores})


def judge_tables(comparison: Comparison) -> Assessment:
    """The part of the gate that needs nobody held out."""
    with one_blas_thread():
        findings = [finding for check in TABLE_CHECKS for finding in check.run(comparison)]
        columns = list(comparison.column_tests)
        for name, child in comparison.descendants():
            findings += _of_linked_table(name, child)
            own = [
                test
                for test in (child.column_tests if _has_rows(child) else ())
                if test.column not in child.inherited
            ]
            columns += [
                test.model_copy(update={"column": f"{name}: {test.column}"}) for test in own
            ]
        independences = independence_score(comparison)
        return Assessment(
            findings=findings,
            scores=[independences] if independences else [],
            effects=comparison.effects,
            analyses=comparison.regressions,
            columns=columns,
            accept_inconclusive=comparison.gate.accept_inconclusive,
        )


def _has_rows(comparison: Comparison) -> bool:
    """Enough to judge likeness by."""
    return comparison.synthetic_sample.n_rows >= MIN_INPUT_ROWS


def _of_linked_table(name: str, comparison: Comparison) -> Iterator[Finding]:
    findings = []
    for check in TABLE_CHECKS:
        is_of_privacy = check.judge.startswith("privacy.")
        if comparison.released_sample.n_rows and (is_of_privacy or _has_rows(comparison)):
            findings += check.run(comparison)
    if not _has_rows(comparison):
        detail = f"It has under {MIN_INPUT_ROWS} synthetic rows, too few to compare."
        result = Result("inconclusive", detail, "Make more people, or leave the table out.")
        findings.append(check_named("nesting").finding(result))
    for finding in findings:
        titles = {"id": f"{finding.id}:{name}", "check": f"{finding.check}, in {name}"}
        yield finding.model_copy(update=titles)


def judge_attacks(attacks: Attacks) -> Audit:
    """The part of the gate that needs people who were held out."""
    if attacks.obstacle:
        return Audit(findings=[check_named("membership").finding(attacks.obstacle)])
    findings = [finding for check in ATTACK_CHECKS for finding in check.run(attacks, attacks.scope)]
    return Audit(findings=findings, scores=attacks.scores)
