"""The attack on means and correlations, and the battery of regressions."""

import numpy as np
import pandas as pd
import pytest
from leaky import on_frames
from scipy.special import ndtr

from causynth import Synthesizer, assess, audit
from causynth.checks.gate import judge_attacks
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Rehearsal
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset

COLUMNS = 12
STATISTICS = COLUMNS * (COLUMNS + 3) // 2


def normal_table(rows, rng):
    return pd.DataFrame(rng.normal(size=(rows, COLUMNS))).add_prefix("c")


def with_exact_moments(real, rng):
    """Fresh normal rows that have the real table's means and covariances."""
    fresh = normal_table(len(real), rng)
    white = (fresh - fresh.mean()) @ np.linalg.inv(np.linalg.cholesky(fresh.cov())).T
    return (white @ np.linalg.cholesky(real.cov()).T).set_axis(real.columns, axis=1) + real.mean()


def rehearsed(real, procedure, refits):
    dataset = Dataset.of(real, Synthesizer().describe(real))
    rehearsal = Rehearsal(dataset, GateSettings(refits=refits), scored=False)
    return judge_attacks(rehearsal.run(procedure)).finding("tracing")


@pytest.mark.parametrize("held_out", [200, 2_000])
def test_exact_moments_are_traced_as_the_formula_says(held_out):
    rng = np.random.default_rng(0)
    real = normal_table(200, rng)
    holdout = normal_table(held_out, rng)
    exact = audit(real, with_exact_moments(real, rng), holdout, fidelity=False).finding("tracing")
    assert exact.verdict == "fail"
    assert exact.figure.value == pytest.approx(ndtr(np.sqrt(STATISTICS / 400)), abs=0.07)

    fresh = audit(real, normal_table(200, rng), holdout, fidelity=False).finding("tracing")
    assert fresh.verdict == "pass"
    assert fresh.figure.value == pytest.approx(0.5, abs=0.09)


def test_refits_are_traced_as_the_formula_says():
    @on_frames
    def exact(members, rows, seed):
        return with_exact_moments(members, np.random.default_rng(seed))

    finding = rehearsed(normal_table(600, np.random.default_rng(0)), exact, refits=6)
    assert finding.verdict == "fail"
    assert finding.figure.value == pytest.approx(ndtr(np.sqrt(STATISTICS / 600)), abs=0.04)


@pytest.mark.slow
def test_the_blur_hides_those_whom_the_model_gives_away():
    real = normal_table(120, np.random.default_rng(0))
    dataset = Dataset.of(real, Synthesizer().describe(real))
    blurred, plain = (
        rehearsed(real, procedure_of(Synthesizer(calibrate=calibrate), dataset), refits=20)
        for calibrate in (True, False)
    )
    assert plain.verdict == "fail"
    assert blurred.figure.value < 0.63 < plain.figure.value


def chain(rows, rng):
    return normal_table(rows, rng).iloc[:, :6].cumsum(axis=1)


def other_findings(real, synthetic):
    return assess(real, synthetic).finding("undeclared_analyses")


def test_findings_that_nobody_declared():
    rng = np.random.default_rng(0)
    real = chain(500, rng)
    assert other_findings(real, real).figure.value == 1
    assert other_findings(real, chain(500, rng)).verdict == "pass"
    assert other_findings(real, chain(40, rng)).verdict == "pass"

    lost = other_findings(real, real.apply(rng.permutation))
    assert lost.verdict == "fail"
    assert lost.figure.value < 0.25

    unrelated = real.apply(rng.permutation)
    assert other_findings(unrelated, real).verdict == "fail"
