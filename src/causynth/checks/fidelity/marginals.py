"""Whether each synthetic column, taken alone, is like the real one."""

import numpy as np
from scipy.stats import chi2_contingency, ks_2samp

from causynth.checks.fidelity.measures import column_shares, total_variation
from causynth.checks.findings import Finding, GateSettings, passes
from causynth.data.comparable import ComparedColumns
from causynth.records import Array, Name, Record
from causynth.text import quoted

RESAMPLES = 4
WELL_FILLED = 50
"""The rows that a level needs before its share is held to a ratio."""
MAX_RATIO = 3.0
BEYOND_DOUBT = 1e-5
"""A p-value that hardly any of 1,000 sound columns reaches."""


class ColumnTest(Record):
    column: Name
    distance: float
    chance: float
    """The distance between two samples of real rows of the same sizes."""
    p_value: float
    has_skewed_level: bool
    """Whether a well-filled level has over `MAX_RATIO` times its share in one table as in the other."""

    @property
    def stands_out(self) -> bool:
        return self.has_skewed_level or self.distance > 2 * self.chance + 0.02

    def is_ruined(self, limit: float) -> bool:
        return self.has_skewed_level or (
            self.distance > 2 * self.chance + limit and self.p_value < BEYOND_DOUBT
        )


def column_tests(
    real: Array, synthetic: Array, space: ComparedColumns, rng: np.random.Generator
) -> list[ColumnTest]:
    """The p-values are Kolmogorov–Smirnov's for numbers and χ² for categories."""
    sizes, categorical = (len(real), len(synthetic)), space.categorical
    resampled = (
        [real[rng.integers(len(real), size=size)] for size in sizes] for _ in range(RESAMPLES)
    )
    chances = np.mean(
        [[total_variation(*x) for x in column_shares(a, b, categorical)] for a, b in resampled],
        axis=0,
    )
    tests = []
    for j, shares in enumerate(column_shares(real, synthetic, categorical)):
        if categorical[j]:
            p_value = chi2_contingency(np.array(shares) * np.array(sizes)[:, None]).pvalue
        else:
            a, b = (rows[~np.isnan(rows[:, j]), j] for rows in (real, synthetic))
            p_value = ks_2samp(a, b, method="asymp").pvalue if min(len(a), len(b)) > 1 else 1.0
        larger, smaller = np.maximum(*shares), np.minimum(*shares)
        tests.append(
            ColumnTest(
                column=space.names[j],
                distance=total_variation(*shares),
                chance=chances[j],
                p_value=p_value,
                has_skewed_level=np.any(
                    (larger * min(sizes) >= WELL_FILLED) & (larger > MAX_RATIO * smaller)
                ),
            )
        )
    return tests


def judge_columns(tests: list[ColumnTest], settings: GateSettings) -> Finding:
    """One ruined column hardly moves the mean, so each is judged alone too, with more room for chance."""
    distance, chance = np.mean([(test.distance, test.chance) for test in tests] or [(0, 0)], axis=0)
    limit, worst_first = (
        settings.max_column_distance,
        sorted(tests, key=lambda test: test.chance - test.distance),
    )
    ruined = [test.column for test in worst_first if test.is_ruined(limit)]
    return Finding(
        check="Columns",
        verdict=passes(distance <= 1.5 * chance + limit and not ruined),
        detail=f"Real and synthetic columns differ by {distance:.3f} on average (0 to 1). "
        f"Two real samples differ by {chance:.3f}."
        + f" Far from the real one: {quoted(ruined[:5])}."
        * bool(ruined),
        advice=f'Check the kind of "{(ruined or [worst_first[0].column])[0]}", or try another engine.'
        if tests
        else "",
    )
