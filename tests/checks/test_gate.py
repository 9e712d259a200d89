"""`assess`: the whole gate, by the ids of its checks."""

import json
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from leaky import jittered, mixed_in, table

from causynth import InputError, Synthesizer, assess
from causynth.checks.assessing import compare
from causynth.checks.comparison import Origin
from causynth.checks.gate import judge_tables, with_attacks
from causynth.checks.privacy.splits import Attacks
from causynth.checks.registry import CHECKS, check_named
from causynth.checks.settings import GateSettings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def trial(rng, effect=1.0, arms=2, rows=1_000):
    treated = rng.integers(arms, size=rows)
    return pd.DataFrame({"t": treated, "y": effect * treated + rng.normal(size=rows)})


def effect_finding(real, synthetic, **declarations):
    result = assess(real, synthetic, treatment="t", outcome="y", **declarations)
    return result.finding("treatment_effect")


def failed(assessment):
    return {finding.id for finding in assessment.findings if finding.verdict == "fail"}


def test_every_check_has_its_own_id_and_a_judge():
    assert len({check.id for check in CHECKS}) == len(CHECKS)
    for check in CHECKS:
        assert callable(resolve_name(f"causynth.checks.{check.judge}"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_chance_matches_are_foreseen_where_no_real_rows_match(seed):
    rng = np.random.default_rng(seed)

    def rows():
        return pd.DataFrame(rng.normal(size=(2_000, 2)).round(2)).add_prefix("x")

    real = rows().drop_duplicates()
    assert not {"table_copies", "table_near_copies"} & failed(assess(real, rows()))
    assert "table_copies" in failed(assess(real, mixed_in(real, rows())))


def test_rows_on_a_grid_are_near_copies_only_if_held_out_ones_are_not(rng):
    grid = pd.MultiIndex.from_product([list("ABCDEFGHIJ"), [f"week {i}" for i in range(60)]])
    cells = grid.to_frame(index=False, name=["ward", "week"])

    def with_figures(table):
        return table.assign(stay=rng.normal(9, 2, len(table)), cost=rng.normal(50, 5, len(table)))

    shuffled = with_figures(cells).sample(frac=1, random_state=rng)
    real, holdout = shuffled[:400], shuffled[400:]
    fresh = with_figures(cells.sample(400, replace=True, random_state=rng))
    declared = {"person": [], "kinds": {"week": "category"}, "min_people": 1}
    at_once = assess(real, fresh, holdout, **declared)
    assert "table_near_copies" not in failed(at_once)
    assert "table_near_copies" in failed(assess(real, jittered(real, rng), holdout, **declared))

    # The flow judges the tables before the attacks are made.
    gate = GateSettings()
    comparison = compare(real, {"synthetic": fresh}, holdout, Synthesizer(**declared), gate)
    early = judge_tables(replace(comparison, attacks=Attacks(gate, splits=[])))
    assert with_attacks(early, comparison).findings == at_once.findings


def test_fresh_rows_pass_every_check(rng):
    real = table("mixed", 500, rng)
    holdout = table("mixed", 500, rng)
    fresh = table("mixed", 500, rng)
    result = assess(real, fresh, holdout, sensitive=["h"])
    assert result.verdict == "pass"
    assert result.may_release
    # Users' programs read these, so they never change.
    assert {finding.id for finding in result.findings} >= {
        "valid_table",
        "real_identifiers",
        "identifying_values",
        "table_copies",
        "table_near_copies",
        "impossible_rows",
        "columns",
        "dependence",
        "copies",
        "near_copies",
        "membership",
        "confident_guesses",
        "outlier_membership",
        "outlier_guesses",
        "singling_out",
        "inference:h",
    }


def test_without_a_holdout_the_verdict_is_at_best_inconclusive(rng):
    real = table("mixed", 300, rng)
    fresh = table("mixed", 300, rng)
    result = assess(real, fresh)
    (reason,) = result.reasons
    assert reason.id == "membership"
    assert reason.verdict == "inconclusive"
    assert not result.may_release
    assert assess(real, fresh, gate={"accept_inconclusive": True}).may_release


def test_each_fault_of_the_table_fails_its_own_check(rng):
    real = table("mixed", 500, rng)
    fresh = table("mixed", 500, rng)
    copied = {"table_copies", "table_near_copies", "identifying_values"}
    assert failed(assess(real, mixed_in(real, fresh))) == copied
    assert failed(assess(real, [fresh, mixed_in(real, fresh)])) == copied
    assert failed(assess(real, jittered(real, rng))) == {"table_near_copies"}
    assert failed(assess(real, fresh.apply(rng.permutation))) == {
        "dependence",
        "undeclared_analyses",
    }
    shifted = fresh.assign(**fresh.select_dtypes("number") + 3)
    assert "columns" in failed(assess(real, shifted))


def test_a_lost_effect_fails(rng):
    real = trial(rng)
    assert effect_finding(real, real, randomized=True).verdict == "pass"
    assert effect_finding(real, trial(rng, effect=0), randomized=True).verdict == "fail"
    assert effect_finding(real, real[real["t"] == 1], randomized=True).verdict == "fail"
    assert effect_finding(real, real).check == "Association"


def test_the_finding_gives_the_comparison_that_is_furthest_off(rng):
    real = trial(rng, effect=0, arms=3)
    nudged = real.assign(y=real["y"].mask(real["t"] == 2, real["y"] + 0.05))
    result = assess(real, nudged, treatment="t", outcome="y", control=0, randomized=True)
    finding = result.finding("treatment_effect")
    assert finding.verdict == "pass"
    assert "of 2 comparisons" in finding.detail
    assert f"{result.effects[1].synthetic.value:.4g}" in finding.detail


def test_another_tools_table_is_held_to_what_is_declared(rng, tmp_path):
    real = trial(rng).assign(age=rng.integers(18, 90, 1_000))
    fresh = trial(rng).assign(age=rng.integers(18, 90, 1_000))[["age", "y", "t"]]
    with_a_child = fresh.assign(age=fresh["age"].mask(fresh.index == 0, 9))
    rules = {"bounds": {"age": {"min": 18}}}
    assert "valid_table" not in failed(assess(real, fresh, rules=rules))
    assert "valid_table" in failed(assess(real, with_a_child, rules=rules))

    adults = {"column": "age", "min_value": 18}
    suite = {"expectations": [{"type": "expect_column_values_to_be_between", "kwargs": adults}]}
    (tmp_path / "suite.json").write_text(json.dumps(suite))
    assert "valid_table" in failed(assess(real, with_a_child, expectations=tmp_path / "suite.json"))


def test_a_misspelled_keyword_is_refused(rng):
    with pytest.raises(InputError, match=r'"treatmnt". Did you mean "treatment"'):
        assess(trial(rng), trial(rng), treatmnt="t")


def test_a_covariate_that_the_synthetic_table_lost_is_judged_not_fatal(rng):
    real = trial(rng).assign(c=rng.normal(size=1_000))
    result = assess(real, real.assign(c=np.nan), treatment="t", outcome="y", covariates=["c"])
    assert "columns" in failed(result)
    with pytest.raises(InputError, match="two columns of one name"):
        assess(real, real[["t", "y", "c", "c"]], gate=None)


@pytest.mark.parametrize(("effect", "verdict"), [(1.0, "pass"), (0.5, "fail"), (-1.0, "fail")])
def test_rows_under_do_must_show_the_real_effect(rng, effect, verdict):
    real = trial(rng)
    treated = trial(rng, effect).query("t == 1")
    declared = Synthesizer(treatment="t", outcome="y", randomized=True)
    comparison = compare(real, {"": treated}, None, declared, GateSettings())

    def verdicts(**origin):
        of_origin = replace(comparison, origin=Origin(plain=real, **origin))
        return [finding.verdict for finding in check_named("intervention").run(of_origin)]

    assert verdicts(do=["T"]) == [verdict]
    assert verdicts(do=["t"], given=["x"]) == verdicts(do=["t", "y"]) == []


def test_typing_errors_in_a_sum_are_no_findings_to_keep(rng):
    def stays():
        entry, months = rng.integers(700, 1_100, 500), rng.integers(1, 140, 500)
        died = rng.random(500) < (entry - 600) / 800
        return pd.DataFrame(
            {"entry": entry, "months": months, "exit": entry + months, "died": died}
        )

    real = stays()
    mistyped = real.assign(exit=real.exit.mask(real.index == 7, 600))
    assert assess(mistyped, real).finding("undeclared_analyses").figure.value > 0.9


def test_one_extreme_number_in_a_rare_level_is_no_dependence_to_keep():
    rng = np.random.default_rng(0)
    real, fresh = (
        pd.DataFrame({"sbp": rng.normal(130, 15, 400).round(), "disease": ["flu", "cold"] * 200})
        for _ in range(2)
    )
    real.loc[:1, "disease"] = "kuru"
    real.loc[0, "sbp"] = 98_765
    assert assess(real, fresh).finding("dependence").verdict == "pass"
