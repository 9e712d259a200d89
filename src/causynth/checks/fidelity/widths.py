"""Whether the declared answers are as sure as the real ones.

An estimate may be exact, and yet be significant in only one table, if its interval is much
narrower or wider there. That happens where a few extreme people make the real one wide.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from causynth.analyses.clusters import treated_group
from causynth.analyses.compared import Compared
from causynth.analyses.declared import analysed_rows
from causynth.analyses.regressions import INTERCEPT
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes

MAX_WIDTH_RATIO = 1.5
"""Intervals from two samples of one population seldom differ by more, unless a few rows rule."""


@dataclass(frozen=True)
class _Widths:
    """The margins are those of two equally long tables."""

    where: str
    ratio: float
    """Of the synthetic margin to the real one."""
    is_finding: bool
    is_found: bool

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / self.ratio)

    @property
    def misleads(self) -> bool:
        invents = self.ratio < 1 and self.is_found and not self.is_finding
        loses = self.ratio > 1 and self.is_finding and not self.is_found
        return self.factor > MAX_WIDTH_RATIO and (invents or loses)


def judge(comparison: Comparison) -> Iterator[Result]:
    """An interval of another width fails only if it changes a conclusion."""
    widths = list(_of_declared_answers(comparison))
    if not widths:
        return
    worst = max(widths, key=lambda each: (each.misleads, each.factor))
    detail = (
        f"For as many rows, the interval that differs most, in {worst.where}, is "
        f"{worst.ratio:.2f} times as wide as the real one."
    )
    if worst.misleads:
        table = "real" if worst.is_finding else "synthetic"
        detail += f" So that estimate is significant only in the {table} table."
    advice = (
        "Look for extreme values in its columns, and correct them or analyse their logarithm. "
        "If there are none, leave out columns or release more rows."
    )
    yield Result(passes(not worst.misleads), detail, advice)


def _of_declared_answers(comparison: Comparison) -> Iterator[_Widths]:
    synthetic = comparison.synthetic_sample
    relative_rows = synthetic.n_rows / comparison.real_sample.n_rows
    overall = [effect for effect in comparison.effects if effect.subgroup is None]
    if not _is_clustered_by_a_category(comparison):
        yield from _widths(overall, "the treatment's effect", relative_rows)
    for settings, result in zip(comparison.declared.analyses, comparison.regressions, strict=True):
        real_rows = analysed_rows(comparison.real, settings.table).n_rows
        relative_rows = synthetic.table(settings.table).n_rows / real_rows
        slopes = [each for each in result.coefficients if each.term != INTERCEPT]
        # A term's name may quote a level, and findings go to the terminal and to Prefect.
        yield from _widths(slopes or result.coefficients, f'"{result.title}"', relative_rows)


def _is_clustered_by_a_category(comparison: Comparison) -> bool:
    """Further rows bring no further levels, so the widths of two tables do not compare."""
    effect = comparison.treatment_effect
    if effect is None:
        return False
    names = effect.treatment.name, effect.outcome.name
    group = treated_group(comparison.real_sample, *names, effect.randomized)
    return group not in (None, comparison.schema.nesting.cluster)


def _widths(estimates: Sequence[Compared], where: str, relative_rows: float) -> Iterator[_Widths]:
    for estimate in estimates:
        if estimate.synthetic is None:
            continue
        real = estimate.linear(estimate.real)
        synthetic = estimate.linear(estimate.synthetic)
        real_margin = real.margin + estimate.rounding
        synthetic_margin = synthetic.margin * math.sqrt(relative_rows) + estimate.rounding
        yield _Widths(
            where,
            ratio=synthetic_margin / real_margin,
            is_finding=abs(real.value) > real_margin,
            is_found=abs(synthetic.value) > synthetic_margin,
        )
