"""The gate: run every check, and say whether the table may be released."""

from causynth.checks.comparison import Comparison
from causynth.checks.fidelity.independences import independence_score
from causynth.checks.findings import Assessment, Audit, Finding, Result
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import (
    ATTACK_CHECKS,
    ATTACKED_TABLE_CHECKS,
    TABLE_CHECKS,
    Check,
    check_named,
)
from causynth.data.limits import MIN_INPUT_ROWS
from causynth.threads import one_blas_thread


def run_gate(comparison: Comparison) -> Assessment:
    """`assess` and `causynth check` end here. The flow runs the two parts side by side."""
    return with_attacks(judge_tables(comparison), comparison)


def with_attacks(of_tables: Assessment, comparison: Comparison) -> Assessment:
    with one_blas_thread():
        against_chance = _findings(comparison, ATTACKED_TABLE_CHECKS)
    attacked = judge_attacks(comparison.attacks)
    findings = [*of_tables.findings, *against_chance, *attacked.findings]
    scores = [*attacked.scores, *of_tables.scores]
    return of_tables.model_copy(update={"findings": findings, "scores": scores})


def judge_tables(comparison: Comparison) -> Assessment:
    """The part of the gate that needs nobody held out."""
    with one_blas_thread():
        findings = _findings(comparison, TABLE_CHECKS)
        columns = list(comparison.column_tests)
        for name, child in comparison.descendants():
            if not _has_rows(child):
                findings.append(_in_table(name, _too_few_rows()))
                continue
            own = [test for test in child.column_tests if test.column not in child.inherited]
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


def _findings(comparison: Comparison, checks: list[Check]) -> list[Finding]:
    """Of the main table, and then of each linked one."""
    findings = [finding for check in checks for finding in check.run(comparison)]
    for name, child in comparison.descendants():
        for check in checks:
            is_of_privacy = check.judge.startswith("privacy.")
            if child.released_sample.n_rows and (is_of_privacy or _has_rows(child)):
                findings += [_in_table(name, finding) for finding in check.run(child)]
    return findings


def _too_few_rows() -> Finding:
    detail = f"It has under {MIN_INPUT_ROWS} synthetic rows, too few to compare."
    result = Result("inconclusive", detail, "Make more people, or leave the table out.")
    return check_named("nesting").finding(result)


def _in_table(name: str, finding: Finding) -> Finding:
    titles = {"id": f"{finding.id}:{name}", "check": f"{finding.check}, in {name}"}
    return finding.model_copy(update=titles)


def judge_attacks(attacks: Attacks) -> Audit:
    """The part of the gate that needs people who were held out."""
    if attacks.obstacle:
        return Audit(findings=[check_named("membership").finding(attacks.obstacle)])
    findings = [finding for check in ATTACK_CHECKS for finding in check.run(attacks, attacks.scope)]
    return Audit(findings=findings, scores=attacks.scores)
