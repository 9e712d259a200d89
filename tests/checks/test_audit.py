import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leaky import KINDS, jittered, memorising_tree, mixed_in, table
from sklearn.metrics import roc_auc_score

from causynth import InputError, audit
from causynth.checks.privacy.contrast import Contrast


def tables(kind, rows=500):
    rng = np.random.default_rng(0)
    return rng, *(table(kind, rows, rng) for _ in range(3))


def failed(result):
    return {finding.id for finding in result.findings if finding.verdict == "fail"}


@pytest.mark.parametrize("kind", KINDS)
def test_fresh_rows_pass_and_copies_fail(kind):
    rng, train, holdout, fresh = tables(kind)
    assert audit(train, fresh, holdout).verdict == "pass"
    assert failed(audit(train, train, holdout)) >= {"copies", "membership", "singling_out"}
    for leaking in (jittered(train, rng), mixed_in(train, fresh), memorising_tree(train, rng)):
        assert audit(train, leaking, holdout).verdict == "fail"


def test_few_rows_are_inconclusive():
    _, train, holdout, fresh = tables("mixed", 20)
    assert audit(train, fresh, holdout).verdict == "inconclusive"


def test_one_reused_id_fails():
    _, *parts = tables("mixed")
    train, holdout, fresh = (
        part.assign(patient_id=np.arange(500) + 1_000 * i) for i, part in enumerate(parts)
    )
    fresh.loc[0, "patient_id"] = 17
    assert failed(audit(train, fresh, holdout)) == {"real_identifiers"}


def test_a_person_on_both_sides_is_refused():
    _, *parts = tables("mixed")
    train, holdout, fresh = (part.assign(patient_id=np.arange(500) // 2) for part in parts)
    with pytest.raises(InputError, match="Split by person"):
        audit(train, fresh, holdout)


def test_attribute_inference_and_several_tables():
    rng, train, holdout, fresh = tables("mixed")
    assert audit(train, fresh, holdout, sensitive=["h"]).verdict == "pass"
    assert "inference:h" in failed(
        audit(train, [fresh, jittered(train, rng)], holdout, sensitive=["h"])
    )


@given(seed=st.integers(0, 10**6))
def test_auc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, members = rng.integers(0, 9, 60).astype(float), rng.permutation(60) < 25
    assert Contrast.of(scores[None], members[None]).auc().value == pytest.approx(
        roc_auc_score(members, scores)
    )


def test_a_table_of_other_columns_is_refused():
    _, train, holdout, fresh = tables("mixed", 50)
    with pytest.raises(InputError, match=r'lacks the column.s. "a"'):
        audit(train, fresh.drop(columns="a"), holdout)
    with pytest.raises(InputError, match='"a" must hold finite numbers'):
        audit(train, fresh.assign(a=pd.Series(["SECRET"] * 50)), holdout)
