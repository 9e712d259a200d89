"""The check that compares each column with the real one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth import Synthesizer
from causynth.checks.assessing import compare
from causynth.checks.fidelity.columns import judge
from causynth.checks.settings import GateSettings


def table(seed, rows=3_000, arms=(0.55, 0.4, 0.05), shift=0.0):
    rng = np.random.default_rng(seed)
    numbers = pd.DataFrame(rng.normal(size=(rows, 12)), columns=list("abcdefghijkl"))
    return numbers.assign(a=numbers["a"] + shift, arm=rng.choice(["x", "y", "z"], rows, p=arms))


def judged(real, synthetic):
    comparison = compare(real, {"": synthetic}, None, Synthesizer(), GateSettings())
    (finding,) = judge(comparison)
    return finding


@pytest.mark.parametrize(
    ("change", "column"), [({"arms": (0.597, 0.4, 0.003)}, "arm"), ({"shift": 0.6}, "a")]
)
def test_one_ruined_column_among_many_fails(change, column):
    finding = judged(table(0), table(1, **change))
    assert finding.verdict == "fail"
    assert f'real one: "{column}".' in finding.detail


@given(seed=st.integers(0, 10**6), rows=st.sampled_from([30, 200, 1_000]))
def test_fresh_real_rows_pass(seed, rows):
    assert judged(table(seed, rows), table(seed + 1, rows)).verdict == "pass"


@pytest.mark.parametrize("seed", range(4))
def test_what_a_cluster_shares_counts_once(seed):
    def clustered(seed):
        site = np.arange(3_000) // 60
        shared = np.random.default_rng(seed).normal(size=(50, 3)).round(2)[site]
        return pd.DataFrame(shared, columns=list("abc")).assign(site=site)

    declared = Synthesizer(cluster="site")
    comparison = compare(clustered(seed), {"": clustered(seed + 9)}, None, declared, GateSettings())
    assert not any(test.has_skewed_level for test in comparison.column_tests)
