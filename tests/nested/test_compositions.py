"""What the rows of a household, a matched set or a ward keep together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causynth import Synthesizer, assess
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
