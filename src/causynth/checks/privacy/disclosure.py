"""The judges of the attacks. Only what an attack gains on members over the held out is a leak."""

from collections.abc import Iterator

from causynth.analyses.intervals import Interval
from causynth.checks.findings import Result, Verdict, passes
from causynth.checks.privacy.contrast import Contrast
from causynth.checks.privacy.splits import INFERENCE, TRACING, TRAJECTORY_ATTACKS, Attacks
from causynth.records import Name

GUESSING_AUC = 0.5
CONFIDENT_FALSE_POSITIVES = 0.01
"""An attacker who is wrong about only this share of the held out is sure enough to act."""
MAX_COPY_RATIO = 3.0
"""Even a few copies fail, if they are this many times more frequent than chance."""

SIMPLER = "Use fewer columns or a sparser graph, coarsen detailed columns, or release fewer rows."
MORE_EVIDENCE = (
    'Raise "refits" under "gate", use a table with more people, or set "accept_inconclusive".'
)


def copies(attacks: Attacks) -> Iterator[Result]:
    yield _copy_excess(attacks.contrast("copy"), attacks.gate.max_copy_excess, attacks.alpha)


def near_copies(attacks: Attacks) -> Iterator[Result]:
    """Each of a person's rows is another chance of a near match, so the limit adds up too, as far
    as that of any attack."""
    gate = attacks.gate
    added_up = gate.max_copy_excess * attacks.splits[0].rows_per_person
    limit = max(gate.max_copy_excess, min(added_up, gate.max_advantage))
    yield _copy_excess(attacks.contrast("near copy"), limit, attacks.alpha)


def trajectories(attacks: Attacks) -> Iterator[Result]:
    name = TRAJECTORY_ATTACKS["near copy"]
    if name in attacks.names:
        yield _copy_excess(attacks.contrast(name), attacks.gate.max_copy_excess, attacks.alpha)


def membership(attacks: Attacks) -> Iterator[Result]:
    """The one check that must prove its pass: the AUC's upper bound has to be under the limit."""
    aucs = {name: attacks.contrast(name).auc() for name in attacks.of_membership}
    stronger = max(aucs, key=lambda name: aucs[name].interval().high)
    auc = aucs[stronger]
    figure = auc.interval()
    limit = attacks.gate.max_membership_auc
    verdict: Verdict = "inconclusive"
    advice = MORE_EVIDENCE
    if figure.high < limit:
        verdict = "pass"
    elif auc.value >= limit and auc.exceeds(GUESSING_AUC, attacks.alpha):
        verdict = "fail"
        advice = f"Members can be told from others. {SIMPLER}"
    detail = (
        f"The stronger attack ({stronger}) has an AUC of {_spelled(figure)}. "
        f"Guessing gives 0.5, and the upper bound must be under {limit:.2f}."
    )
    yield Result(verdict, detail, advice, figure)


def tracing(attacks: Attacks) -> Iterator[Result]:
    """A release spends its budget up to near the limit, so no upper bound could clear it."""
    if TRACING not in attacks.names:  # Refits that were stored in format version 1.
        return
    auc = attacks.contrast(TRACING).auc()
    figure = auc.interval()
    limit = attacks.gate.max_membership_auc
    detail = (
        f"Someone who knows the population, and compares means and correlations, has an AUC of "
        f"{_spelled(figure)}. Guessing gives 0.5, and it must be under {limit:.2f}."
    )
    if auc.value >= limit and not auc.exceeds(GUESSING_AUC, attacks.alpha):
        yield Result("inconclusive", detail, MORE_EVIDENCE, figure)
        return
    advice = (
        "The table has too many exact statistics for its people. Leave out columns or analyses, "
        'or lower "disclosure_budget". Only "calibrate" with the strategy "auto" blurs them.'
    )
    yield Result(passes(auc.value < limit), detail, advice, figure)


def guesses(attacks: Attacks) -> Iterator[Result]:
    yield _confident_guesses([attacks.contrast(name) for name in attacks.of_membership], attacks)


def outliers(attacks: Attacks) -> Iterator[Result]:
    """Outliers are too few to be cleared by an upper bound, so they fail only on clear evidence."""
    aucs = [contrast.auc() for contrast in _on_outliers(attacks)]
    if not aucs:
        return
    limit = attacks.gate.max_membership_auc
    figure = max(aucs, key=lambda auc: auc.value).interval()
    is_over = any(auc.exceeds(limit, attacks.alpha) for auc in aucs)
    detail = (
        f"On the most isolated tenth of people, the AUC is {_spelled(figure)}. "
        f"It must not be clearly over {limit:.2f}."
    )
    yield Result(
        passes(not is_over), detail, f"Unusual people can be recognised. {SIMPLER}", figure
    )


def outlier_guesses(attacks: Attacks) -> Iterator[Result]:
    if contrasts := _on_outliers(attacks):
        yield _confident_guesses(contrasts, attacks)


def singling_out(attacks: Attacks) -> Iterator[Result]:
    yield _advantage(attacks.contrast("singling out"), attacks)


def inference(attacks: Attacks) -> Iterator[Result]:
    """One result for each sensitive column."""
    for name in attacks.names:
        if name.startswith(INFERENCE):
            yield _advantage(attacks.contrast(name), attacks, name.removeprefix(INFERENCE))


def _on_outliers(attacks: Attacks) -> list[Contrast]:
    contrasts = [attacks.contrast(name, outliers_only=True) for name in attacks.of_membership]
    return [contrast for contrast in contrasts if not contrast.is_empty]


def _copy_excess(contrast: Contrast, limit: float, alpha: float) -> Result:
    if contrast.is_empty:
        return Result("pass", "No real row is unique, so a match points to no one.")
    excess = contrast.advantage()
    leaks = excess.exceeds(limit, alpha) or contrast.exceeds_by_factor(MAX_COPY_RATIO, alpha)
    detail = (
        f"Of people with a unique row, {contrast.inside.mean():.1%} are matched as members and "
        f"{contrast.outside.mean():.1%} when held out."
    )
    advice = f"The generator reproduces real rows. {SIMPLER}"
    return Result(passes(not leaks), detail, advice, excess.interval(least=-1))


def _confident_guesses(contrasts: list[Contrast], attacks: Attacks) -> Result:
    accused = [contrast.flagged(CONFIDENT_FALSE_POSITIVES) for contrast in contrasts]
    strongest = max(accused, key=lambda contrast: contrast.advantage().value)
    return _advantage(strongest, attacks)


def _advantage(contrast: Contrast, attacks: Attacks, column: Name | None = None) -> Result:
    limit = attacks.gate.max_advantage
    advantage = contrast.advantage()
    detail = (
        f"The attack hits {contrast.inside.mean():.1%} of members and "
        f"{contrast.outside.mean():.1%} of held-out people. Only the gap is disclosure, and it "
        f"must not be clearly over {limit:.0%}."
    )
    return Result(
        verdict=passes(not advantage.exceeds(limit, attacks.alpha)),
        detail=detail,
        advice=f"The table tells more about its members than about others. {SIMPLER}",
        figure=advantage.interval(least=-1),
        column=column,
    )


def _spelled(figure: Interval) -> str:
    return f"{figure.value:.3f} (95%: {figure.low:.3f} to {figure.high:.3f})"
