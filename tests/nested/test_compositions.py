"""What the rows of a household, a matched set or a ward keep together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causynth import Synthesizer, assess
from causynth.checks.assessing import compare
from causynth.checks.comparison import Origin
from causynth.checks.fidelity.logic import judge
from causynth.checks.settings import GateSettings
from causynth.data.nesting import places_within
from causynth.logic.wording import found_logic


def households(seed):
    rng = np.random.default_rng(seed)
    home = np.repeat(np.arange(400), rng.integers(1, 6, 400))
    line = places_within(home) + 1
    is_spouse = (line == 2) & (rng.random(len(home)) < 0.7)
    role = np.select([line == 1, is_spouse], ["head", "spouse"], "child")
    age = np.where(role == "child", rng.integers(0, 20, len(home)), rng.integers(25, 70, len(home)))
    return pd.DataFrame({"home": home, "line": line, "role": role, "age": age})


def stepped_wedge(seed):
    rng = np.random.default_rng(seed)
    ward = rng.integers(30, size=3_000)
    month = rng.integers(1, 9, len(ward))
    treated = (month >= rng.integers(2, 11, 30)[ward]).astype(int)
    y = 0.4 * treated + 0.1 * month + rng.normal(0, 0.5, 30)[ward] + rng.normal(size=len(ward))
    return pd.DataFrame({"treated": treated, "y": y.round(2), "ward": ward, "month": month})


def counts(table, role):
    return (table.role == role).groupby(table.home).sum()


@pytest.mark.parametrize("columns", [["home", "line", "role", "age"], ["age", "role", "home"]])
def test_a_household_has_one_head_and_at_most_one_spouse(columns):
    real = households(0)[columns].sample(frac=1, random_state=0)
    model = Synthesizer(cluster="home").fit(real)
    made = model.sample(1_500)
    made = made[made.home != made.home.iloc[-1]]  # The last may be cut short.
    assert set(counts(made, "head")) == {1}
    assert counts(made, "spouse").max() == 1
    assert made.age[made.role == "head"].min() >= 20
    assert "line" not in columns or not made.duplicated(["home", "line"]).any()
    assert "group" in " ".join(found_logic(model.model.table_schema).values())


def test_the_gate_holds_households_that_are_put_together_at_random():
    real, fresh = (households(seed).drop(columns="line") for seed in (0, 1))
    mixed = fresh.assign(home=np.random.default_rng(0).permutation(fresh.home))
    assert assess(real, fresh, cluster="home").finding("impossible_rows").verdict == "pass"
    held = assess(real, mixed, cluster="home").finding("impossible_rows")
    assert (held.verdict, '"role"' in held.detail) == ("fail", True)
    struck_out = assess(real, mixed, cluster="home", rules={"ignore": [["role"]]})
    assert '"role"' not in struck_out.finding("impossible_rows").detail


def test_a_stay_has_one_main_diagnosis_and_none_twice():
    rng = np.random.default_rng(0)
    stays = pd.DataFrame({"id": np.arange(400), "age": rng.integers(20, 90, 400)})
    codes = [rng.choice(list("abcdefghij"), size, False) for size in rng.integers(1, 6, 400)]
    real = pd.DataFrame({"id": stays.id, "code": codes}).explode("code", ignore_index=True)
    real["is_main"] = places_within(real.id.to_numpy()) == 0
    model = Synthesizer(linked={"codes": {"key": "id"}}).fit(stays, {"codes": real})
    made = model.sample_tables(people=400)["codes"]
    assert not made.duplicated(["id", "code"]).any()
    assert set(made.groupby("id").is_main.sum()) == {1}


@pytest.mark.parametrize("declared", [{"cluster": "ward"}, {}])
def test_a_ward_is_treated_from_one_month_on(declared):
    real = stepped_wedge(0)
    made = Synthesizer(**declared).fit(real).sample(len(real))
    is_mixed = made.groupby(["ward", "month"]).treated.transform("nunique") > 1
    assert is_mixed.mean() < 0.005  # A ward's month with under five people has no rule.
    assert made.treated.mean() == pytest.approx(real.treated.mean(), abs=0.03)

    slipped = real.assign(treated=real.treated ^ (np.arange(len(real)) % 30 == 0))
    assert assess(real, slipped, **declared).finding("impossible_rows").verdict == "fail"


def test_the_month_is_no_effect_of_a_randomized_switch():
    real = stepped_wedge(0)
    trial = {"treatment": "treated", "outcome": "y", "randomized": True}
    made = Synthesizer(cluster="ward", **trial).fit(real).sample(3_000, do={"treated": 1})
    assert made.month.mean() == pytest.approx(real.month.mean(), abs=0.2)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), size=st.sampled_from([2, 4, 30]))
def test_members_who_are_merely_alike_show_no_composition(seed, size):
    rng = np.random.default_rng(seed)
    site = np.arange(600) // size
    x = rng.normal(size=600) + rng.normal(size=600)[site]
    real = pd.DataFrame({"site": site, "x": x.round(1), "y": x + rng.normal(size=600) > 0})
    real["z"] = rng.choice(list("abcde"), 600)
    assert not Synthesizer(cluster="site").describe(real).compositions
    assert all(len(rule.columns) < 3 for rule in Synthesizer(person=[]).describe(real).rules)


def stays(seed):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(300), rng.integers(1, 6, 300))
    nights = rng.geometric(0.02, len(patient))
    waits = rng.integers(1, 40, len(patient)) * (rng.random(len(patient)) < 0.5)
    left = (
        pd.Series(nights + waits).groupby(patient).cumsum() + rng.integers(300, size=300)[patient]
    )
    table = pd.DataFrame({"patient_id": patient, "number": places_within(patient) + 1})
    days = {"admitted": left - nights, "discharged": left}
    return table.assign(
        **{name: pd.to_datetime(day + 18_000, unit="D") for name, day in days.items()}
    )


def days_at_home(table):
    return (table.admitted - table.groupby("patient_id").discharged.shift()).dt.days.dropna()


@pytest.mark.parametrize("time", ["admitted", "discharged", "number"])
def test_a_stay_ends_before_the_next_begins(time):
    real = stays(0) if time == "number" else stays(0).drop(columns="number")
    at_home = days_at_home(Synthesizer(time=time).fit(real).sample(people=300))
    assert at_home.min() == 0
    assert (at_home == 0).mean() == pytest.approx(0.5, abs=0.1)


def test_the_gate_holds_stays_that_overlap():
    real, fresh = (stays(seed).drop(columns="number") for seed in (0, 1))
    longer = fresh.assign(discharged=fresh.discharged + pd.Timedelta(days=3))
    assert assess(real, fresh).finding("impossible_rows").verdict == "pass"
    assert '"admitted", "discharged"' in assess(real, longer).finding("impossible_rows").detail


def test_the_gate_holds_a_stage_that_falls_and_a_visit_after_death():
    def followed(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {"patient_id": np.repeat(np.arange(400), 4), "year": [1, 2, 3, 4] * 400}
        )
        rises = pd.Series(rng.random(1_600) < 0.4).groupby(table.patient_id).cumsum()
        table["stage"] = rises + rng.integers(3, size=400)[table.patient_id]
        table["died"] = rng.random(1_600) < 0.15
        return table, table.groupby("patient_id").died.cumsum() <= table.died

    (real, is_alive), (fresh, is_fresh_alive) = followed(0), followed(1)
    real, sound = real[is_alive], fresh[is_fresh_alive]
    shuffled = sound.assign(
        stage=sound.groupby("patient_id").stage.transform(lambda s: s.array[::-1])
    )
    verdicts = [assess(real, each).finding("impossible_rows") for each in (sound, shuffled, fresh)]
    assert [each.verdict for each in verdicts] == ["pass", "fail", "fail"]
    assert '"stage" and the visit before' in verdicts[1].detail
    assert '"died" and the last visit' in verdicts[2].detail


def test_one_case_in_each_set_leaves_the_exposure_its_effect():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"set": np.arange(900) // 3, "case": [1, 0, 0] * 300})
    real["exposed"] = (rng.random(900) < 0.3 + 0.3 * real.case).astype(int)
    question = {"treatment": "exposed", "outcome": "case", "covariates": []}
    model = Synthesizer(cluster="set", **question).fit(real)
    assert set(model.sample(900).groupby("set").case.sum()) == {1}
    risks = [model.sample(3_000, do={"exposed": level}).case.mean() for level in (0, 1)]
    assert risks == pytest.approx(real.groupby("exposed").case.mean().tolist(), abs=0.06)


def test_a_pass_mark_of_each_school_leaves_the_score_its_cause():
    rng = np.random.default_rng(0)
    school = np.arange(1_200) // 30
    real = pd.DataFrame({"school": school, "tutored": rng.integers(2, size=1_200)})
    real["score"] = rng.normal(50 + 8 * real.tutored, 10).round()
    real["passed"] = real.score >= rng.integers(40, 65, 40)[school]
    question = {"treatment": "tutored", "outcome": "score", "randomized": True}
    model = Synthesizer(cluster="school", **question).fit(real)
    means = [model.sample(1_200, do={"tutored": level}).score.mean() for level in (0, 1)]
    assert means == pytest.approx(real.groupby("tutored").score.mean().tolist(), abs=1.5)


@pytest.mark.parametrize(("given", "verdict"), [("sex", "fail"), ("discharged", "pass")])
def test_a_conditioned_release_is_judged_itself_if_its_people_are_whole(given, verdict):
    real, fresh = (
        stays(seed).drop(columns="number").assign(sex=lambda rows: rows.patient_id % 2)
        for seed in (0, 1)
    )
    longer = fresh.assign(discharged=fresh.discharged + pd.Timedelta(days=3))
    comparison = compare(real, {"longer": longer}, None, Synthesizer(), GateSettings())
    (result,) = judge(replace(comparison, origin=Origin(given=[given], plain=fresh)))
    assert result.verdict == verdict
