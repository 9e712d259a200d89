"""`audit`: the attacks on a table whose training rows and holdout are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leaky import KINDS, jittered, memorising_tree, mixed_in, table
from sklearn.metrics import roc_auc_score

from causynth import InputError, audit
from causynth.checks.privacy.contrast import Contrast


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tables(kind, rng, rows=500):
    """Three independent tables: one to train on, a holdout, and one of fresh rows."""
    return [table(kind, rows, rng) for _ in range(3)]


def failed(result):
    return {finding.id for finding in result.findings if finding.verdict == "fail"}


@pytest.mark.parametrize("kind", KINDS)
def test_fresh_rows_pass_and_copies_fail(kind, rng):
    train, holdout, fresh = tables(kind, rng)
    assert audit(train, fresh, holdout).verdict == "pass"
    assert failed(audit(train, train, holdout)) >= {"copies", "membership", "singling_out"}
    for leaking in (jittered(train, rng), mixed_in(train, fresh), memorising_tree(train, rng)):
        assert audit(train, leaking, holdout).verdict == "fail"


def test_few_rows_are_inconclusive(rng):
    train, holdout, fresh = tables("mixed", rng, rows=20)
    assert audit(train, fresh, holdout).verdict == "inconclusive"


def test_one_reused_id_fails(rng):
    train, holdout, fresh = tables("mixed", rng)
    train["patient_id"] = np.arange(500)
    holdout["patient_id"] = np.arange(1_000, 1_500)
    fresh["patient_id"] = np.arange(2_000, 2_500)
    fresh.loc[0, "patient_id"] = 17
    assert failed(audit(train, fresh, holdout)) == {"real_identifiers"}


def test_a_person_on_both_sides_is_refused(rng):
    train, holdout, fresh = tables("mixed", rng)
    for part in (train, holdout, fresh):
        part["patient_id"] = np.arange(500) // 2
    with pytest.raises(InputError, match="Split by person"):
        audit(train, fresh, holdout)


def test_attribute_inference_and_several_tables(rng):
    train, holdout, fresh = tables("mixed", rng)
    assert audit(train, fresh, holdout, sensitive=["h"]).verdict == "pass"
    one_leaks = [fresh, jittered(train, rng)]
    assert "inference:h" in failed(audit(train, one_leaks, holdout, sensitive=["h"]))


@given(seed=st.integers(0, 10**6))
def test_auc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 9, 60).astype(float)
    members = rng.permutation(60) < 25
    auc = Contrast.of(scores[None], members[None]).auc()
    assert auc.value == pytest.approx(roc_auc_score(members, scores))


def test_a_table_of_other_columns_is_refused(rng):
    train, holdout, fresh = tables("mixed", rng, rows=50)
    with pytest.raises(InputError, match=r'lacks the column.s. "a"'):
        audit(train, fresh.drop(columns="a"), holdout)
    with pytest.raises(InputError, match='"a" must hold finite numbers'):
        audit(train, fresh.assign(a=pd.Series(["SECRET"] * 50)), holdout)
