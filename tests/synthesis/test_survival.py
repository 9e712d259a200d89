"""The race between latent times, against simulations whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from causynth import CausalGraph, Synthesizer
from causynth.synthesis.survival.timeline import Timeline, Times

SEED = 0
CUT_OFF = 1_000
QUESTION = {"treatment": "arm", "outcome": "days", "event": "died", "calibrate": False}
TRIAL = {"randomized": True, "covariates": ["age"]}


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


def fit(real, **settings):
    return Synthesizer(seed=SEED, **QUESTION | settings).fit(real)


def observed(lifetime, followed, **columns):
    days = np.ceil(np.minimum(lifetime, followed))
    return pd.DataFrame(columns | {"days": days, "died": (lifetime <= followed).astype(int)})


def trial(rng, rows=2_000, followed=CUT_OFF, **columns):
    """The treatment halves a constant hazard, which rises with age."""
    arm = rng.permutation(rows) % 2
    age = rng.normal(60, 10, rows).round()
    rate = np.exp(0.04 * (age - 60)) * 0.5**arm / 800
    return observed(rng.exponential(1 / rate), followed, arm=arm, age=age, **columns)


def survival(table, days):
    curve = SurvfuncRight(table["days"], table["died"])
    return np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, days, side="right")]


def assert_same_curves(real, fake, days, tolerance=0.03):
    for arm in (0, 1):
        curves = [survival(table[table["arm"] == arm], days) for table in (real, fake)]
        np.testing.assert_allclose(*curves, atol=tolerance)


def cox(table, names):
    return PHReg(table["days"], table[names], status=table["died"], ties="efron").fit().params


def race_of(model):
    return next((each.race for each in model.model.mechanisms if each.race), None)


def reasons(model, name="days"):
    return " ".join(model.model.describe_columns()[name])


@pytest.fixture(scope="module")
def real():
    return trial(np.random.default_rng(SEED))


@pytest.fixture(scope="module")
def model(real):
    return fit(real, **TRIAL)


def test_hazard_ratios_are_kept(model, real):
    found = cox(model.sample(10_000), ["arm", "age"])
    assert found == pytest.approx(cox(real, ["arm", "age"]), rel=0.1)


def test_a_common_end_of_follow_up(model, real):
    fake = model.sample(10_000)
    assert fake["days"].between(1, CUT_OFF).all()
    assert (fake["days"] % 1 == 0).all()
    assert (fake.loc[fake["died"] == 0, "days"] == CUT_OFF).mean() > 0.995
    assert fake["died"].mean() == pytest.approx(real["died"].mean(), abs=0.015)
    assert "common end" in reasons(model)


def test_a_better_treatment_leaves_more_people_at_the_cut_off(model, real):
    for arm, people in real.groupby("arm"):
        fake = model.sample(5_000, do={"arm": arm})
        assert fake["days"].max() == CUT_OFF
        assert (fake["days"] == CUT_OFF).mean() == pytest.approx(
            1 - people["died"].mean(), abs=0.03
        )


def test_curves_that_cross(rng):
    arm = rng.permutation(3_000) % 2
    lifetime = 500 * rng.weibull(np.where(arm, 0.6, 2.0))
    real = observed(lifetime, rng.uniform(100, 2_500, 3_000), arm=arm)
    fake = fit(real, randomized=True).sample(20_000)
    assert_same_curves(real, fake, [30, 100, 300, 500, 800, 1_200])


def test_an_effect_that_fades(rng):
    """Frailty quadruples the hazard for 200 days, and then does nothing."""
    frail = rng.integers(2, size=3_000)
    early = rng.exponential(1_200 / 4**frail)
    lifetime = np.where(early < 200, early, 200 + rng.exponential(600, 3_000))
    real = observed(lifetime, CUT_OFF, arm=rng.integers(2, size=3_000), frail=frail)
    fake = fit(real, randomized=True, covariates=["frail"]).sample(10_000)
    first_days = fake.assign(died=fake["died"] * (fake["days"] < 150))
    assert cox(first_days, ["frail"])[0] > 1.0
    assert cox(fake[fake["days"] > 400], ["frail"])[0] == pytest.approx(0, abs=0.35)


def test_competing_causes(rng):
    """The treatment prevents relapse, and is toxic early."""
    arm = rng.permutation(3_000) % 2
    latent = {
        "relapse": 900 * 2**arm * rng.weibull(1.5, 3_000),
        "toxicity": 8_000 / 4**arm * rng.weibull(0.6, 3_000),
        "alive": np.minimum(rng.exponential(3_000, 3_000), CUT_OFF),
    }
    latent = pd.DataFrame(latent)
    real = pd.DataFrame({"arm": arm, "days": latent.min(axis=1).round(1)})
    real["end"] = latent.idxmin(axis=1)
    fake = fit(real, event={"end": "relapse"}, randomized=True).sample(20_000)

    def incidences(table, day):
        ends = table["end"].where(table["days"] <= day, "later")
        return pd.crosstab(table["arm"], ends, normalize="index")

    for day in (150, 500, CUT_OFF):
        np.testing.assert_allclose(incidences(fake, day), incidences(real, day), atol=0.025)


def test_do_removes_confounding(rng):
    """The sick are treated more, so the treated die sooner, though treatment halves the hazard."""
    sickness = rng.normal(size=4_000)
    arm = (sickness + rng.normal(size=4_000) > 0).astype(int)
    lifetime = rng.exponential(800 * 2**arm / np.exp(sickness))
    real = observed(lifetime, CUT_OFF, arm=arm, sickness=sickness.round(2))
    model = fit(real, covariates=["sickness"])
    assert cox(model.sample(4_000), ["arm"])[0] > 0
    for level in (0, 1):
        truth = np.exp(-500 * np.exp(sickness) / (800 * 2**level)).mean()
        found = survival(model.sample(10_000, do={"arm": level}), 500)
        assert found == pytest.approx(truth, abs=0.04)


def test_doubtful_parents_are_shrunk(rng):
    noise = {f"x{index}": rng.normal(size=300).round(2) for index in range(10)}
    real = trial(rng, 300, **noise)
    model = fit(real, tiers=[list(noise), ["age"], ["days", "died"]])
    fake = model.sample(10_000)
    assert np.linalg.norm(cox(fake, list(noise))) < 0.8 * np.linalg.norm(cox(real, list(noise)))


@pytest.mark.parametrize("is_rounded", [False, True], ids=["date", "year"])
def test_staggered_entry(rng, is_rounded):
    entered = rng.integers(0, 5 * 365, 1_500)
    closed = 6 * 365 - entered
    followed = np.minimum(closed, rng.exponential(5_000, 1_500))
    entry = pd.Timestamp("2001-01-01") + pd.to_timedelta(entered, "D")
    real = trial(rng, 1_500, followed, entry=entry.year if is_rounded else entry)
    model = fit(real, randomized=True, covariates=["age", "entry"])

    def days_to_spare(table):
        if is_rounded:
            return (2007 - table["entry"]) * 365 - table["days"]
        return 6 * 365 - (table["entry"] - pd.Timestamp("2001-01-01")).dt.days - table["days"]

    fake = model.sample(10_000)
    slack = 365 if is_rounded else 0
    assert days_to_spare(fake).min() >= -0.15 * slack
    closed_shares = [(days_to_spare(table) <= slack).mean() for table in (real, fake)]
    assert closed_shares[1] == pytest.approx(closed_shares[0], abs=0.03)
    assert_same_curves(real, fake, [200, 600, 1_200], tolerance=0.04)

    treated = model.counterfactual(real[real["arm"] == 0], {"arm": 1})
    assert days_to_spare(treated).min() >= -0.15 * slack
    assert treated["died"].mean() < real.loc[real["arm"] == 0, "died"].mean() - 0.1


def test_censoring_that_ignores_the_parents_has_no_closing_line(rng):
    real = trial(rng, 500, followed=rng.uniform(0, 1_500, 500))
    assert race_of(fit(real, **TRIAL)).closing is None


def test_a_counterfactual_keeps_each_rows_noise(model, real):
    """Under half the hazard, each lifetime doubles."""
    changed = model.counterfactual(real, {"arm": 1})
    was_treated = real["arm"] == 1
    pd.testing.assert_frame_equal(changed[was_treated], real[was_treated])

    before, after = real[~was_treated], changed[~was_treated]
    died_early = before["days"].between(50, 350)
    assert (after["days"] / before["days"])[died_early].median() == pytest.approx(2, rel=0.3)
    assert after["days"].corr(before["days"], method="spearman") > 0.85
    assert after.loc[before["died"] == 0, "died"].mean() < 0.01
    assert after["days"].max() == CUT_OFF
    assert after["died"].mean() == pytest.approx(real.loc[was_treated, "died"].mean(), abs=0.04)


def test_a_counterfactual_that_changes_nothing(model, real):
    treated = real[real["arm"] == 1]
    pd.testing.assert_frame_equal(model.counterfactual(treated, {"arm": 1}), treated)


def test_a_few_distinct_times(rng):
    real = trial(rng).assign(days=lambda table: np.ceil(table["days"] / 250).astype(int))
    model = fit(real, **TRIAL)
    fake = model.sample(20_000)
    shares = [pd.crosstab(t["arm"], [t["days"], t["died"]], normalize=True) for t in (real, fake)]
    np.testing.assert_allclose(*shares[0].align(shares[1], fill_value=0), atol=0.015)
    assert cox(fake, ["age"]) == pytest.approx(cox(real, ["age"]), rel=0.12)
    treated = model.counterfactual(real, {"arm": 1})
    assert (treated["days"] >= real["days"]).mean() > 0.98


def test_gaps_in_either_column(real, rng):
    real = real.copy()
    real["days"] = real["days"].mask(rng.random(len(real)) < 0.05 + 0.15 * real["arm"])
    real["died"] = real["died"].mask(rng.random(len(real)) < 0.1)
    model = fit(real, **TRIAL)
    fake = model.sample(10_000)
    gaps = [table[["days", "died"]].isna().groupby(table["arm"]).mean() for table in (real, fake)]
    np.testing.assert_allclose(*gaps, atol=0.03)
    assert_same_curves(real.dropna(), fake.dropna(), [200, 600, 900], tolerance=0.04)
    treated = model.counterfactual(real, {"arm": 1})
    pd.testing.assert_frame_equal(treated[real["arm"] == 1], real[real["arm"] == 1])
    assert treated["days"].isna().mean() == pytest.approx(0.2, abs=0.04)


def test_a_time_counts_from_an_earlier_one(rng):
    relapse = np.ceil(rng.exponential(500, 1_000))
    arm = rng.integers(2, size=1_000)
    real = observed(relapse + rng.exponential(100 * 2**arm), 9_000, arm=arm, relapse=relapse)
    real["died"] = (rng.random(1_000) < 0.8).astype(int)
    model = fit(real, tiers=[["arm"], ["relapse"], ["days", "died"]], randomized=True)
    fake = model.sample(5_000)
    waits = [(t["days"] - t["relapse"]).groupby(t["arm"]).median() for t in (real, fake)]
    assert (fake["days"] >= fake["relapse"]).all()
    np.testing.assert_allclose(*waits, rtol=0.15)


def test_a_rule_with_a_later_time_holds(real, rng):
    real = real.assign(relapse=np.ceil(real["days"] * rng.uniform(0.2, 1, len(real))))
    rules = {"inequalities": [{"left": "relapse", "op": "<=", "right": "days"}]}
    fake = fit(real, rules=rules, **TRIAL).sample(5_000)
    assert (fake["relapse"] <= fake["days"]).all()
    assert_same_curves(real, fake, [200, 600, 900], tolerance=0.04)


def test_a_status_that_is_recoded_from_a_cause(real, rng):
    cause = np.where(real["died"], rng.choice(["cancer", "heart"], len(real)), "none")
    model = fit(real.assign(cause=cause), **TRIAL)
    fake = model.sample(5_000)
    assert race_of(model).status == "cause"
    assert (fake["died"] == (fake["cause"] != "none")).all()
    assert_same_curves(real, fake, [200, 600, 900], tolerance=0.04)


def test_setting_the_time_or_the_status(real):
    edges = [("arm", "days"), ("age", "days"), ("days", "died")]
    model = fit(real, graph=CausalGraph.from_edges(edges))
    assert race_of(model)
    assert model.sample(500, do={"days": 300})["died"].mean() > 0.9
    assert model.sample(500, do={"days": CUT_OFF})["died"].mean() < 0.1
    spared = model.counterfactual(real, {"died": 0})
    pd.testing.assert_frame_equal(spared, real.assign(died=0))


@pytest.mark.parametrize("edge", [("cost", "days"), ("cost", "died"), ("days", "cost")])
def test_an_edge_of_one_column_leaves_the_two_in_one_step(edge, rng):
    real = trial(rng, 200, cost=rng.gamma(2, 50, 200).round())
    assert race_of(fit(real, randomized=True, required=[edge]))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"strategy": "sequential"}, "keeps the plan of the paper"),
        ({"required": [("days", "cost"), ("cost", "died")]}, 'put "cost" between the two'),
        ({"rules": {"derived": {"days": {"sum": {"left": 1, "came": -1}}}}}, "computed from"),
    ],
)
def test_the_report_says_why_there_is_no_race(settings, reason, rng):
    real = trial(rng, 200, cost=rng.gamma(2, 50, 200).round(), came=rng.integers(0, 300, 200))
    real["left"] = real["came"] + real["days"]
    model = fit(real, **settings)
    assert race_of(model) is None
    assert reason in reasons(model, "died")
    assert len(model.sample(20)) == 20


@pytest.mark.parametrize(
    "engine", ["smooth", "boosted", pytest.param("dagaf", marks=pytest.mark.slow)]
)
def test_any_engine_stores_and_conditions(engine, rng, tmp_path):
    model = fit(trial(rng, 200), engine=engine, **TRIAL)
    model.save(tmp_path)
    pd.testing.assert_frame_equal(Synthesizer.load(tmp_path).sample(50), model.sample(50))
    assert "latent times" in reasons(model, "died")
    given = model.sample(50, given={"died": 1, "days": {"max": 300}})
    assert (given["died"] == 1).all()
    assert given["days"].max() <= 300
    assert [len(model.sample(rows)) for rows in (0, 1)] == [0, 1]


@pytest.mark.parametrize("rows_each", [1, 4])
@pytest.mark.parametrize("min_people", [5, 20])
def test_no_piece_rests_on_a_few_people(min_people, rows_each, rng):
    """Two people outlast a pile, and two come before another."""
    own = np.r_[0.1, 0.2, np.full(45, 1.0), 1 + rng.exponential(size=150).clip(0, 8)]
    own = np.sort(np.r_[own, np.full(40, 10.0), 11, 12])
    people = np.arange(len(own)).repeat(rows_each)
    times = Times(
        own[people], people, min_people, 0, 13, step=0, exact=np.array([1, 10]), levels=np.empty(0)
    )
    timeline = Timeline.fit(times)
    assert np.bincount(timeline.locate(own)[0]).min() >= min_people
    assert set(own).intersection([*timeline.starts, *timeline.ends]) == {1, 10}
    assert timeline.has_cut_off
