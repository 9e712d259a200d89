"""Every check of the gate. A new one needs a judge, and a line here and in `questions`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from causynth.checks.findings import Finding, Result, Scope


@dataclass(frozen=True)
class Check:
    id: str
    """Stored in releases, and read by users' programs. It never changes."""
    title: str
    judge: str
    """`module:function`, within this package. It yields a `Result`, or none if it does not apply.
    It is imported when it runs, since some judges' libraries take seconds to load."""

    def run(self, evidence: Any, scope: Scope = "table") -> list[Finding]:
        judge: Callable[[Any], Iterable[Result]] = resolve_name(f"{__package__}.{self.judge}")
        return [self.finding(result, scope) for result in judge(evidence)]

    def finding(self, result: Result, scope: Scope = "table") -> Finding:
        id = self.id
        title = result.title or self.title
        if result.column is not None:
            id = f"{id}:{result.column}"
            title = f"{title} of {result.column}"
        return Finding(
            id=id,
            check=title,
            verdict=result.verdict,
            detail=result.detail,
            scope=scope,
            advice=result.advice,
            figure=result.figure,
        )


# Their judges take a `Comparison`, whose attacks may not have been made yet.
TABLE_CHECKS = [
    Check("valid_table", "Valid table", "fidelity.validity:judge"),
    Check("real_identifiers", "Real identifiers", "privacy.identifiers:judge_reuse"),
    Check("identifying_values", "Identifying values", "privacy.identifiers:judge_values"),
    Check("table_copies", "Copies in the table", "privacy.copies:judge_exact"),
    Check("table_trajectories", "Copied trajectories", "privacy.copies:judge_trajectories"),
    Check("keys", "Keys", "fidelity.nesting:judge_keys"),
    Check("impossible_rows", "Impossible rows", "fidelity.logic:judge"),
    Check("usual_formulas", "Usual formulas", "fidelity.usual_formulas:judge"),
    Check("columns", "Columns", "fidelity.columns:judge"),
    Check("durations", "Times between dates", "fidelity.durations:judge"),
    Check("dependence", "Dependence", "fidelity.dependence:judge"),
    Check("nesting", "Rows that go together", "fidelity.nesting:judge"),
    Check("treatment_effect", "Treatment effect", "fidelity.effect:judge"),
    Check("intervention", "Effect under do", "fidelity.effect:judge_intervention"),
    Check("analyses", "Declared analyses", "fidelity.analyses:judge"),
    Check("interval_widths", "Widths of intervals", "fidelity.widths:judge"),
    Check("other_effects", "Effects on other columns", "fidelity.undeclared:judge_arms"),
    Check("undeclared_analyses", "Other findings", "fidelity.undeclared:judge"),
]

# Their judges take a `Comparison`, and learn from its attacks what chance would give.
ATTACKED_TABLE_CHECKS = [
    Check("table_near_copies", "Near copies in the table", "privacy.copies:judge_near"),
]

# Their judges take `Attacks`.
ATTACK_CHECKS = [
    Check("copies", "Copies", "privacy.disclosure:copies"),
    Check("near_copies", "Near copies", "privacy.disclosure:near_copies"),
    Check("trajectories", "Near copies of trajectories", "privacy.disclosure:trajectories"),
    Check("membership", "Membership inference", "privacy.disclosure:membership"),
    Check("tracing", "Tracing", "privacy.disclosure:tracing"),
    Check("confident_guesses", "Confident membership guesses", "privacy.disclosure:guesses"),
    Check("outlier_membership", "Membership inference on outliers", "privacy.disclosure:outliers"),
    Check("outlier_guesses", "Confident guesses on outliers", "privacy.disclosure:outlier_guesses"),
    Check("singling_out", "Singling out", "privacy.disclosure:singling_out"),
    Check("inference", "Inference", "privacy.disclosure:inference"),
]

CHECKS = [*TABLE_CHECKS, *ATTACKED_TABLE_CHECKS, *ATTACK_CHECKS]


def check_named(id: str) -> Check:
    return next(check for check in CHECKS if check.id == id)
