"""From the attacks' scores to findings. The tests share one budget of false alarms (Bonferroni)."""

from collections.abc import Sequence

import numpy as np

from causynth.checks.findings import Finding, GateSettings, Verdict, passes
from causynth.checks.privacy.contrast import Contrast
from causynth.records import Array, Record

MEMBERSHIP_ATTACKS = ("distance ratio", "density ratio")
FALSE_POSITIVE_RATE = 0.01
COPY_FACTOR = 3.0
"""Even a few copies fail, if they are this many times more frequent than chance."""
INFERENCE = "Inference of "

SIMPLER = "Use fewer columns or a sparser graph, coarsen detailed columns, or release fewer rows."
MORE_EVIDENCE = (
    'Raise "refits" under "gate", use a table with more people, or set "accept_inconclusive".'
)


class Attacked(Record):
    """The attacks on one split. Every array has one entry for each person."""

    members: Array
    outliers: Array
    scores: dict[str, Array]
    rows_per_person: float = 1.0


def judge_disclosure(splits: Sequence[Attacked], settings: GateSettings) -> list[Finding]:
    members, outliers = np.array([split.members for split in splits]) > 0, splits[0].outliers > 0
    scores = {name: np.array([split.scores[name] for split in splits]) for name in splits[0].scores}
    alpha = settings.false_alarm / (len(scores) + 3 * len(MEMBERSHIP_ATTACKS))
    everyone = {name: Contrast.of(values, members) for name, values in scores.items()}
    attacks = [everyone[name] for name in MEMBERSHIP_ATTACKS]
    on_outliers = [Contrast.of(scores[name], members, outliers) for name in MEMBERSHIP_ATTACKS]
    findings = [
        _copies("Copies", everyone["copy"], settings.max_copy_excess, alpha),
        _copies(
            "Near copies",
            everyone["near copy"],
            _near_copy_limit(settings, splits[0].rows_per_person),
            alpha,
        ),
        _membership(attacks, settings, alpha),
        _confident_hits("Confident membership guesses", attacks, settings, alpha),
    ]
    if not on_outliers[0].is_empty:
        findings.append(_outlier_membership(on_outliers, settings, alpha))
        findings.append(
            _confident_hits("Confident guesses on outliers", on_outliers, settings, alpha)
        )
    others = {"Singling out": "singling out"} | {
        name: name for name in scores if name.startswith(INFERENCE)
    }
    return findings + [
        _advantage(check, everyone[name], settings.max_advantage, alpha)
        for check, name in others.items()
    ]


def _near_copy_limit(settings: GateSettings, rows_per_person: float) -> float:
    """Each of a person's rows is another chance of a near match, so the limit adds up too, as far as any attack's."""
    added_up = min(settings.max_copy_excess * rows_per_person, settings.max_advantage)
    return max(settings.max_copy_excess, added_up)


def _copies(check: str, contrast: Contrast, limit: float, alpha: float) -> Finding:
    if contrast.is_empty:
        return Finding(
            check=check,
            verdict="pass",
            detail="No real row is unique, so a match points to no one.",
        )
    excess = contrast.advantage()
    leaks = excess.exceeds(limit, alpha) or contrast.is_multiple(COPY_FACTOR, alpha)
    return Finding(
        check=check,
        verdict=passes(not leaks),
        detail=f"Of people with a unique row, {contrast.inside.mean():.1%} are matched as members and "
        f"{contrast.outside.mean():.1%} when held out.",
        advice=f"The generator reproduces real rows. {SIMPLER}",
        figure=excess.interval(least=-1),
    )


def _membership(attacks: list[Contrast], settings: GateSettings, alpha: float) -> Finding:
    name, worst = max(
        zip(MEMBERSHIP_ATTACKS, (a.auc() for a in attacks), strict=True),
        key=lambda x: x[1].interval().high,
    )
    figure, limit = worst.interval(), settings.max_membership_auc
    verdict: Verdict = "pass" if figure.high < limit else "inconclusive"
    if verdict != "pass" and worst.value >= limit and worst.exceeds(0.5, alpha):
        verdict = "fail"
    return Finding(
        check="Membership inference",
        verdict=verdict,
        detail=f"The stronger attack ({name}) has an AUC of {figure.value:.3f} (95%: {figure.low:.3f} to "
        f"{figure.high:.3f}). Guessing gives 0.5, and the upper bound must be under {limit:.2f}.",
        advice=f"Members can be told from others. {SIMPLER}"
        if verdict == "fail"
        else MORE_EVIDENCE,
        figure=figure,
    )


def _outlier_membership(attacks: list[Contrast], settings: GateSettings, alpha: float) -> Finding:
    """Outliers are too few to be cleared by an upper bound, so they fail only on clear evidence."""
    estimates = [attack.auc() for attack in attacks]
    figure = max(estimates, key=lambda estimate: estimate.value).interval()
    return Finding(
        check="Membership inference on outliers",
        verdict=passes(
            not any(each.exceeds(settings.max_membership_auc, alpha) for each in estimates)
        ),
        detail=f"On the most isolated tenth of people, the AUC is {figure.value:.3f} (95%: {figure.low:.3f} to "
        f"{figure.high:.3f}). It must not be clearly over {settings.max_membership_auc:.2f}.",
        advice=f"Unusual people can be recognised. {SIMPLER}",
        figure=figure,
    )


def _confident_hits(
    check: str, attacks: list[Contrast], settings: GateSettings, alpha: float
) -> Finding:
    worst = max(
        (attack.flagged(FALSE_POSITIVE_RATE) for attack in attacks),
        key=lambda each: each.advantage().value,
    )
    return _advantage(check, worst, settings.max_advantage, alpha)


def _advantage(check: str, contrast: Contrast, limit: float, alpha: float) -> Finding:
    estimate = contrast.advantage()
    return Finding(
        check=check,
        verdict=passes(not estimate.exceeds(limit, alpha)),
        detail=f"The attack hits {contrast.inside.mean():.1%} of members and {contrast.outside.mean():.1%} of "
        f"held-out people. Only the gap is disclosure, and it must not be clearly over {limit:.0%}.",
        advice=f"The table tells more about its members than about others. {SIMPLER}",
        figure=estimate.interval(least=-1),
    )
