import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leaky import KINDS, jittered, memorising_tree, mixed_in, table
from sklearn.metrics import roc_auc_score

from causynth import InputError, Synthesizer, audit
from causynth.checks.findings import Audit, GateSettings
from causynth.checks.gate import Comparison
from causynth.checks.privacy.contrast import Contrast
from causynth.checks.privacy.rehearsal import Rehearsal, refitter
from causynth.graph.knowledge import Knowledge
from causynth.profiling.schema import infer_schema


def tables(kind, rows=500):
    rng = np.random.default_rng(0)
    return rng, *(table(kind, rows, rng) for _ in range(3))


def failed(result):
    return {finding.check for finding in result.findings if finding.verdict == "fail"}


@pytest.mark.parametrize("kind", KINDS)
def test_fresh_rows_pass_and_copies_fail(kind):
    rng, train, holdout, fresh = tables(kind)
    assert audit(train, fresh, holdout).verdict == "pass"
    assert failed(audit(train, train, holdout)) >= {
        "Copies",
        "Membership inference",
        "Singling out",
    }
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
    assert failed(audit(train, fresh, holdout)) == {"Real identifiers"}


def test_a_person_on_both_sides_is_refused():
    _, *parts = tables("mixed")
    train, holdout, fresh = (part.assign(patient_id=np.arange(500) // 2) for part in parts)
    with pytest.raises(InputError, match="Split by person"):
        audit(train, fresh, holdout)


def test_attribute_inference_and_several_tables():
    rng, train, holdout, fresh = tables("mixed")
    assert audit(train, fresh, holdout, sensitive=["h"]).verdict == "pass"
    assert "Inference of h" in failed(
        audit(train, [fresh, jittered(train, rng)], holdout, sensitive=["h"])
    )


def test_repeated_splits_give_a_small_table_an_answer():
    real = table("continuous", 200, np.random.default_rng(1))
    model = Synthesizer().fit(real)
    rehearsal = Rehearsal(real, model.model.table, GateSettings(), scored=False)
    assert rehearsal.run(refitter(model)).verdict == "pass"
    assert (
        rehearsal.run(
            lambda members, _, seed: memorising_tree(members, np.random.default_rng(seed))
        ).verdict
        == "fail"
    )


def test_refits_split_by_person_and_in_complementary_pairs():
    real, seen = (
        table("mixed", 200, np.random.default_rng(2)).assign(patient_id=np.arange(200) // 4),
        [],
    )
    Rehearsal(real, infer_schema(real), GateSettings(refits=4), scored=False).run(
        lambda members, *_: seen.append(members["patient_id"]) or members
    )
    assert all((ids.value_counts() == 4).all() for ids in seen)
    assert (
        sorted([*seen[0], *seen[1]]) == sorted([*seen[2], *seen[3]]) == real["patient_id"].tolist()
    )
    assert set(seen[0]) != set(seen[2])


def test_the_table_itself_is_judged():
    rng, real, _, fresh = tables("mixed")

    def failures(synthetic):
        return failed(
            Comparison(real, lambda: [synthetic], infer_schema(real)).assess(
                Audit(findings=[]), GateSettings(), Knowledge()
            )
        )

    assert failures(fresh) == set()
    assert failures(mixed_in(real, fresh)) == {
        "Copies in the table",
        "Near copies in the table",
        "Identifying values",
    }
    assert failures(jittered(real, rng)) == {"Near copies in the table"}
    assert failures(fresh.apply(rng.permutation)) == {"Dependence"}
    assert failures(fresh.assign(**fresh.select_dtypes("number") + 3)) >= {"Columns"}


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


def test_refits_draw_what_the_release_draws():
    real = table("mixed", 600, np.random.default_rng(3))
    model, condition, asked = Synthesizer().fit(real), {"b": "w"}, []
    generate = refitter(model, given=condition)

    def spy(members, rows, seed):
        asked.append(((members["b"] == "w").sum(), drawn := generate(members, rows, seed)))
        return drawn

    exposed = (real["b"] == "w").sum()
    rehearsal = Rehearsal(
        real, model.model.table, GateSettings(refits=2), 3 * exposed, given=condition
    )
    result = rehearsal.run(spy, refitter(model))
    assert all(abs(members - exposed / 2) < 1 for members, _ in asked)
    assert all((len(drawn), set(drawn["b"])) == (3 * members, {"w"}) for members, drawn in asked)
    assert {score.name: score.synthetic for score in result.scores}["Detection AUC"] < 0.65


def test_a_leak_in_the_released_subgroup_is_not_diluted_by_everyone_else():
    rng = np.random.default_rng(4)
    real = table("continuous", 2_000, rng).assign(
        group=lambda rows: np.where(rows.index < 40, "small", "large")
    )

    def leak(members, rows, seed):
        return jittered(members[members["group"] == "small"], rng)

    schema, gate = infer_schema(real), GateSettings(refits=2)
    assert "Membership inference" not in failed(
        Rehearsal(real, schema, gate, scored=False).run(leak)
    )
    assert "Membership inference" in failed(
        Rehearsal(real, schema, gate, scored=False, given={"group": "small"}).run(leak)
    )


@pytest.mark.parametrize(
    ("question", "verdicts"),
    [
        ({"given": {"group": "small"}}, {"inconclusive"}),
        ({"do": {"group": "small"}}, {"inconclusive"}),
        ({"given": {"group": ["small", "large"]}}, {"pass"}),
    ],
)
def test_a_level_that_half_the_people_do_not_have(question, verdicts):
    real = table("continuous", 600, np.random.default_rng(5))
    real["group"] = np.where(real.index < 6, "small", "large")
    model, gate = Synthesizer().fit(real), GateSettings(refits=2, max_membership_auc=0.7)
    rehearsal = Rehearsal(
        real, model.model.table, gate, scored=False, given=question.get("given", {})
    )
    assert {
        each.verdict for each in rehearsal.run(refitter(model, **question)).findings
    } == verdicts


def test_one_jittered_row_of_each_frequent_visitor_is_a_near_copy():
    rng = np.random.default_rng(6)
    real = table("continuous", 2_400, rng).assign(patient_id=np.arange(2_400) // 40)

    def leak(members, rows, seed):
        return pd.concat([jittered(members[::40], rng), table("continuous", rows, rng)])

    assert "Near copies" in failed(
        Rehearsal(real, infer_schema(real), GateSettings(refits=2), scored=False).run(leak)
    )
