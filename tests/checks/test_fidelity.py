import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from causynth.checks.fidelity.measures import associations, cmd, kmtvd, nnaa

NUMBERS = np.array([False, False])
LABELS = np.array([True, True])


def test_cmd_of_reversed_ranks():
    rising = np.array([[1.0, 1], [2, 4], [3, 9]])
    assert cmd(rising, rising * [1, -1], NUMBERS) == pytest.approx(np.sqrt(2 * 2**2))


def test_eta_squared_by_hand():
    # The group means are 2 and 6 around 4, so 16 of the 20 units of variation lie between groups.
    rows = np.array([[0.0, 1], [0, 3], [1, 5], [1, 7]])
    assert associations(rows, np.array([True, False]))[0, 1] == pytest.approx(0.8)


@given(seed=st.integers(0, 10**6), levels=st.tuples(st.integers(2, 4), st.integers(2, 4)))
def test_cramers_v_squared_agrees_with_scipy(seed, levels):
    rows = np.random.default_rng(seed).integers(0, levels, (80, 2))
    counts = crosstab(*rows.T).count
    expected = chi2_contingency(counts).statistic / 80 / (min(counts.shape) - 1)
    assert associations(rows.astype(float), LABELS)[0, 1] == pytest.approx(expected, abs=1e-12)


def test_kmtvd_by_hand():
    # Pairs (0, 1) and (1, 2) each move half their mass, and pair (0, 2) none.
    real = np.array([[0.0, 0, 0], [1, 1, 1]])
    synthetic = np.array([[0.0, 0, 0], [1, 0, 1]])
    assert kmtvd(real, synthetic, np.ones(3, bool)) == pytest.approx(1 / 3)


def test_kmtvd_of_one_column_is_its_total_variation():
    real = np.array([[0.0], [0], [1], [1]])
    synthetic = np.array([[0.0], [1], [1], [1]])
    assert kmtvd(real, synthetic, np.array([True])) == pytest.approx(0.25)


def test_kmtvd_puts_outside_values_in_the_end_bins():
    real = np.tile(np.arange(40.0), (2, 1)).T
    assert kmtvd(real, real + 1_000, NUMBERS) == pytest.approx(0.95)


def test_nnaa_by_hand():
    # Real 0 and 1 have each other, and 10 has a synthetic 9.
    # Of the synthetic rows only 20 and 21 stay apart.
    real = np.array([[0.0], [1], [10]])
    synthetic = np.array([[9.0], [20], [21]])
    assert nnaa(real, synthetic, np.array([False])) == pytest.approx(2 / 3)
    assert nnaa(real, real, np.array([False])) == 0


def test_nnaa_agrees_with_syntheval():
    """SynthEval 1.7.3 gives this figure. benchmarks/nnaa_agreement.py compares the two directly."""
    rng = np.random.default_rng(0)

    def table(mean):
        numbers = rng.normal(mean, [1, 50], (200, 2))
        labels = rng.integers(0, 3, 200)
        return np.column_stack([numbers, labels])

    real = table(mean=0)
    synthetic = table(mean=0.8)
    assert nnaa(real, synthetic, np.array([False, False, True])) == pytest.approx(0.5925)
