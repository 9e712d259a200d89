"""Whether formulas that hold in many real rows hold in about as many synthetic ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta, binom

from causynth.arrays import count_true
from causynth.checks.comparison import Comparison
from causynth.checks.findings import Result, passes
from causynth.data.dataset import Dataset
from causynth.data.relations import Arithmetic
from causynth.logic.evidence import exact_values
from causynth.logic.sums import rounding_slack
from causynth.logic.usual_formulas import rows_that_keep, telling_rows
from causynth.text import quoted, yaml_text

MIN_SHARE_OF_THE_REAL_SHARE = 0.5
"""A model that does not know of a formula keeps it in next to no row."""


@dataclass(frozen=True)
class Keeping:
    kept: int
    rows: int

    @property
    def share(self) -> float:
        return self.kept / max(self.rows, 1)

    def least_share(self, chance: float) -> float:
        """Clopper and Pearson's lower bound."""
        return float(beta.ppf(chance, self.kept, self.rows - self.kept + 1)) if self.kept else 0.0


def judge(comparison: Comparison) -> Iterator[Result]:
    formulas = comparison.schema.usual_formulas
    if not formulas:
        return
    real = [_keeping(each, comparison.real, comparison.real) for each in formulas]
    synthetic = [
        _keeping(each, comparison.sample_as_observed, comparison.real) for each in formulas
    ]
    false_alarm = comparison.gate.false_alarm / len(formulas)
    floors = [MIN_SHARE_OF_THE_REAL_SHARE * each.least_share(false_alarm) for each in real]
    chances = [
        binom.cdf(own.kept, own.rows, floor) for own, floor in zip(synthetic, floors, strict=True)
    ]
    worst = int(np.argmin(chances))
    columns = list(formulas[worst].columns)
    detail = (
        f"{len(formulas)} formula(s) hold in only some of the real rows. The worst kept, on "
        f"{quoted(columns)}, holds in {real[worst].share:.0%} of the real rows that could show "
        f"it, and in {synthetic[worst].share:.0%} of the synthetic ones."
    )
    advice = (
        "Correct the rows that miss it, so that it is always computed. A declared graph must join "
        "its columns. If it does not matter, strike it out: "
        f"rules: {{ignore: [{yaml_text(columns)}]}}."
    )
    is_lost = chances[worst] < false_alarm
    yield Result(passes(not is_lost), detail, advice)


def _keeping(formula: Arithmetic, table: Dataset, real: Dataset) -> Keeping:
    """Whichever of its columns was computed last is the one that was rounded."""
    columns = [real.schema.named[name] for name in formula.columns]
    values = {each.name: exact_values(each, table.frame[each.name]) for each in columns}
    keeps = np.zeros(table.n_rows, dtype=bool)
    for column in columns:
        slack = rounding_slack(column, exact_values(column, real.frame[column.name]))
        keeps |= rows_that_keep(formula.solved_for(column.name), values, slack)
    is_telling = telling_rows(formula, values)
    return Keeping(count_true(keeps & is_telling), count_true(is_telling))
