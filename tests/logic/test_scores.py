"""Columns that sum up others in a row: scores, worst grades, and flags for an event within days."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.logic.lines import verified_sum

ROWS = 800
ITEMS = list("abcd")
SCORES = {
    "mean": lambda items: items.mean(axis=1).round(2),
    "sum": lambda items: items.sum(axis=1),
    "prorated": lambda items: (4 * items.mean(axis=1)).round(2),
    "greatest": lambda items: items[ITEMS[:3]].max(axis=1),
}


def questionnaire(rng, score):
    trait = rng.normal(size=(ROWS, 1))
    answers = (50 + 10 * trait + 8 * rng.normal(size=(ROWS, 4))).round()
    items = pd.DataFrame(answers, columns=ITEMS).mask(rng.random((ROWS, 4)) < 0.08)
    return items.assign(score=SCORES[score](items))


@pytest.mark.parametrize("score", SCORES)
def test_a_score_is_of_the_items_that_are_there(score, tmp_path):
    Synthesizer().fit(questionnaire(np.random.default_rng(0), score)).save(tmp_path)
    synthetic = Synthesizer.load(tmp_path).sample(ROWS).dropna(subset=ITEMS[:3], how="all")
    assert synthetic[ITEMS].isna().any(axis=1).mean() > 0.2
    truth = SCORES[score](synthetic[ITEMS]).to_numpy(float)
    assert synthetic["score"].to_numpy(float) == pytest.approx(truth, abs=0.011)


def test_a_total_that_knew_the_empty_items_is_left_to_the_model():
    real = questionnaire(np.random.default_rng(0), "sum")
    real["score"] += real[ITEMS].isna().sum(axis=1) * (40 + real.index % 17)
    (relation,) = Synthesizer().describe(real).relations
    assert relation.gaps == "empty"


def discharges(rng):
    arm = rng.integers(2, size=ROWS)
    left = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1_000, size=ROWS), "D")
    days = np.ceil(rng.exponential(40 + 50 * arm))
    back = pd.Series(left + pd.to_timedelta(days, "D")).where(rng.random(ROWS) < 0.7)
    table = pd.DataFrame({"arm": arm, "left": left, "back": back})
    return table.assign(soon=within_30_days(table))


def within_30_days(table):
    return ((table["back"] - table["left"]).dt.days <= 30).astype(int)


@pytest.mark.parametrize("outcome", [None, "soon"])
def test_a_readmission_within_30_days_follows_the_dates_and_keeps_its_effect(outcome):
    real = discharges(np.random.default_rng(0))
    model = Synthesizer(treatment="arm", outcome=outcome, randomized=True).fit(real)
    plain = model.sample(ROWS)
    arms = [model.sample(2_000, do={"arm": arm}) for arm in (0, 1)]
    for table in (plain, *arms):
        assert (table["soon"] != within_30_days(table)).mean() < 0.005  # No real row may be at 31.
    shares = real.groupby("arm")["soon"].mean().tolist()
    assert plain.groupby("arm")["soon"].mean().tolist() == pytest.approx(shares, abs=0.02)
    assert [table["soon"].mean() for table in arms] == pytest.approx(shares, abs=0.03)


def test_the_gate_holds_flags_that_their_dates_belie():
    rng = np.random.default_rng(0)
    real, other = discharges(rng), discharges(rng)
    assert assess(real, other).finding("impossible_rows").verdict == "pass"
    other["back"] += pd.to_timedelta(rng.integers(20, size=ROWS), "D")
    assert assess(real, other).finding("impossible_rows").verdict == "fail"


@pytest.mark.parametrize("extreme", ["min", "max"])
def test_the_worst_of_six_grades(extreme):
    rng = np.random.default_rng(0)
    grades = (2 + rng.normal(size=(ROWS, 1)) + rng.normal(size=(ROWS, 6))).round().clip(0, 4)
    real = pd.DataFrame(grades.astype(int), columns=list("abcdef"))
    real.insert(0, "worst", real.agg(extreme, axis=1))
    synthetic = Synthesizer().fit(real).sample(ROWS)
    assert (synthetic["worst"] == synthetic[list("abcdef")].agg(extreme, axis=1)).all()


POINTS = {"not at all": 0, "some days": 1, "most days": 2, "daily": 3}


def total_of(table, skips_gaps):
    points = table[ITEMS].apply(lambda answers: answers.map(POINTS).astype(float))
    return points.sum(axis=1, skipna=skips_gaps)


def labelled_answers(rng, skips_gaps):
    grades = (1 + rng.normal(size=(ROWS, 1)) + rng.normal(size=(ROWS, 4))).round().clip(0, 3)
    answers = pd.DataFrame(np.array(list(POINTS))[grades.astype(int)], columns=ITEMS)
    answers = answers.mask(rng.random((ROWS, 4)) < 0.04)
    return answers.assign(total=total_of(answers, skips_gaps))


@pytest.mark.parametrize("skips_gaps", [False, True])
def test_a_total_adds_up_the_points_of_its_labels(skips_gaps, tmp_path):
    rng = np.random.default_rng(0)
    real = labelled_answers(rng, skips_gaps)
    Synthesizer().fit(real).save(tmp_path)
    synthetic = Synthesizer.load(tmp_path).sample(ROWS)
    truth = total_of(synthetic, skips_gaps)
    np.testing.assert_array_equal(synthetic["total"].astype(float), truth)

    other = labelled_answers(rng, skips_gaps)
    other.loc[:80, "total"] = rng.permutation(other.loc[:80, "total"])
    assert assess(real, other).finding("impossible_rows").verdict == "fail"


def test_a_number_that_labels_only_go_with_is_no_score():
    rng = np.random.default_rng(0)
    real = labelled_answers(rng, skips_gaps=True)
    real["total"] += rng.random(ROWS) < 0.1
    assert Synthesizer().describe(real).relations == []


def test_no_diagnosis_is_listed_twice():
    rng = np.random.default_rng(0)
    codes = np.array([f"code {letter}" for letter in "abcdefghijklmnopqrst"])
    listed = codes[rng.random((ROWS, len(codes))).argsort(axis=1)[:, :3]]
    synthetic = Synthesizer().fit(pd.DataFrame(listed, columns=list("abc"))).sample(ROWS)
    assert (synthetic.nunique(axis=1) == 3).all()


def test_a_level_that_comes_only_in_both_columns_stays():
    rng = np.random.default_rng(0)
    places = np.array(["north", "south", "east"])[rng.random((1_400, 3)).argsort(axis=1)[:, :2]]
    real = pd.DataFrame(places, columns=["origin", "destination"])
    real.loc[:7] = "unknown"
    synthetic = Synthesizer().fit(real).sample(4_000)
    assert set(synthetic.query("origin == destination")["origin"]) == {"unknown"}


@pytest.mark.parametrize("count", [4, 8, 9])
def test_a_rounded_mean_of_a_few_grades_is_the_computed_column(count):
    rng = np.random.default_rng(0)
    grades = (3 + rng.normal(size=(ROWS, 1)) + rng.normal(size=(ROWS, count))).round().clip(1, 5)
    items = pd.DataFrame(grades).add_prefix("item ").mask(rng.random(grades.shape) < 0.08)
    (mean,) = Synthesizer().describe(items.assign(score=items.mean(axis=1).round(2))).relations
    assert (mean.column, mean.gaps) == ("score", "prorated")


def drugs(rng):
    takes = rng.random((ROWS, 4)) < 0.22
    real = pd.DataFrame(np.where(takes, "yes", "no"), columns=ITEMS)
    return real.assign(drugs=takes.sum(axis=1), falls=2 * takes.sum(axis=1) + rng.normal(size=ROWS))


def test_a_count_of_labels_can_be_set_as_a_treatment():
    model = Synthesizer(treatment="drugs", outcome="falls", randomized=True)
    model.fit(drugs(np.random.default_rng(0)))
    none, two = (model.sample(1_000, do={"drugs": count})["falls"].mean() for count in (0, 2))
    assert two - none == pytest.approx(4, abs=0.35)


def test_a_rare_count_has_the_label_of_the_nearest_common_one():
    real = drugs(np.random.default_rng(0)).drop(columns="falls")
    real = real.drop(index=real.index[real["drugs"] == 4])
    real.iloc[:3] = ["yes"] * 4 + [4]
    real["risk"] = np.where(real["drugs"] > 1, "high", "low")
    synthetic = Synthesizer().fit(real).sample(4_000)
    assert (synthetic["drugs"] == 4).any()
    assert (synthetic["risk"] == np.where(synthetic["drugs"] > 1, "high", "low")).all()


def test_an_early_operation_can_be_set_and_its_date_follows():
    rng = np.random.default_rng(0)
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=ROWS), "D")
    wait = rng.integers(1, 9, ROWS)
    real = pd.DataFrame({"admitted": admitted, "operated": admitted + pd.to_timedelta(wait, "D")})
    real["early"] = (wait <= 3).astype(int)
    real["stay"] = (9 - 2 * real["early"] + rng.normal(size=ROWS)).round(2)
    model = Synthesizer(treatment="early", outcome="stay", covariates=["admitted"]).fit(real)
    late, early = (model.sample(2_000, do={"early": level}) for level in (0, 1))
    effect = real.groupby("early")["stay"].mean().diff()[1]
    assert early["stay"].mean() - late["stay"].mean() == pytest.approx(effect, abs=0.12)
    assert (early["operated"] - early["admitted"]).dt.days.max() == 3


def test_a_sum_is_no_mean_just_because_its_slack_is_wide():
    a, b = np.random.default_rng(0).normal(size=(2, ROWS))
    line = verified_sum("y", ["a", "b"], {"a": a, "b": b, "y": 0.2 * a + 0.1 * b}, slack=10)
    assert line.weights.tolist() == [0.2, 0.1]
