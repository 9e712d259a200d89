"""People with several rows are made up whole."""

import numpy as np
import pandas as pd
import pytest
from followed import FEEDBACK, VISITS, clinic, feedback, lag_correlation
from hypothesis import given, settings
from hypothesis import strategies as st

from causynth import InputError, Synthesizer, assess


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def real():
    return clinic(np.random.default_rng(0), 500)


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer().fit(real)


@pytest.fixture(scope="module")
def synthetic(model):
    return model.sample(people=1_000)


def nesting_of(table, **declared):
    return Synthesizer(**declared).describe(table).nesting


def test_traits_stay_and_visits_are_in_order(real, synthetic):
    people = synthetic.groupby("patient_id")
    assert people.ngroups == 1_000
    assert (people[["arm", "age"]].nunique() == 1).all(axis=None)
    assert (people.day.first() == 0).all()
    assert (people.day.diff().dropna() > 0).all()
    assert synthetic.dtypes.equals(real.dtypes)
    assert not synthetic.patient_id.isin(real.patient_id).any()


def test_nothing_follows_a_death(synthetic):
    assert synthetic.died.sum() > 50
    assert not synthetic.groupby("patient_id").died.shift().any()


def test_the_course_is_kept(real, synthetic):
    def figures(table):
        people = table.groupby("patient_id")
        is_last = people.cumcount(ascending=False) == 0
        return [
            lag_correlation(table),
            table.marker.corr(people.marker.shift(3)),
            is_last[table.marker > 7].mean(),
            is_last[table.marker < 5].mean(),
            people.day.diff().isin([182, 365]).mean(),
            people.size().mean() / 5,
        ]

    assert figures(synthetic) == pytest.approx(figures(real), abs=0.09)


def test_rows_or_people_can_be_asked_for(model, tmp_path):
    assert [len(model.sample(rows)) for rows in (0, 333)] == [0, 333]
    with pytest.raises(InputError, match="not for both"):
        model.sample(10, people=10)
    model.save(tmp_path)
    few = model.sample(people=7)
    assert few.patient_id.nunique() == 7
    pd.testing.assert_frame_equal(Synthesizer.load(tmp_path).sample(people=7), few)


def test_a_condition_keeps_the_rows_that_meet_it(model):
    old = model.sample(people=200, given={"age": {"min": 70}})
    assert (old.patient_id.nunique(), old.age.min()) == (200, 70)
    assert len(old) > 500
    late = model.sample(300, given={"day": {"min": 700}})
    assert (len(late), (late.day >= 700).all()) == (300, True)


def test_separate_samples_share_no_id(rng):
    flat = pd.DataFrame({"patient_id": range(200), "x": rng.normal(size=200).round(2)})
    first, second = (Synthesizer().fit(table) for table in (flat, flat.assign(x=-flat.x)))
    samples = [first.sample(500), first.sample(500, seed=1), second.sample(500)]
    assert pd.concat(samples).patient_id.is_unique


def test_the_time_is_found_where_it_is_plain(real, rng):
    assert nesting_of(real).time == "day"
    assert nesting_of(real.assign(visit=real.groupby("patient_id").cumcount())).time == "day"
    shuffled = real.sample(frac=1, random_state=rng)
    assert nesting_of(shuffled).time is None
    assert nesting_of(shuffled, time="Day").time == "day"
    assert nesting_of(real, time=[]).time is None
    dated = shuffled.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(shuffled.day, "D"))
    assert nesting_of(dated).time == "day"
    with pytest.raises(InputError, match="cannot order them"):
        nesting_of(real, time="age")


def test_labelled_visits_keep_their_round(rng):
    labels = ["screening", "week 2", "week 12", "end"]
    table = feedback(rng, 150).assign(visit=lambda t: np.array(labels)[t.visit])
    synthetic = Synthesizer().fit(table).sample(people=100)
    assert synthetic.visit.tolist() == labels * 100


def test_rows_without_an_order_keep_their_likeness(rng):
    person = np.repeat(np.arange(400), rng.integers(1, 7, 400))
    reading = rng.normal(0, 2, 400)[person] + rng.normal(size=len(person))
    table = pd.DataFrame({"patient_id": person, "reading": reading.round(2)})
    synthetic = Synthesizer(calibrate=False).fit(table).sample(people=2_000)
    likeness = [lag_correlation(each, "reading") for each in (table, synthetic)]
    assert likeness[1] == pytest.approx(likeness[0], abs=0.05)
    assert len(synthetic) / 2_000 == pytest.approx(len(table) / 400, abs=0.2)


def test_peoples_levels_keep_their_two_humps(rng):
    person = np.repeat(np.arange(600), 4)
    reading = rng.normal(rng.choice([30, 70], 600), 4)[person] + rng.normal(0, 2, len(person))
    table = pd.DataFrame({"patient_id": person, "reading": reading.round(1)})
    synthetic = Synthesizer(calibrate=False).fit(table).sample(people=2_000)
    assert synthetic.reading.between(42, 58).mean() < 0.04
    assert synthetic.reading.value_counts(normalize=True).max() < 0.02


def test_what_follows_from_the_last_visit_does_so(real, rng):
    start = pd.bdate_range("2020-01-01", periods=300)[rng.integers(0, 300, 501)]
    table = real.drop(columns=["day", "died", "arm"])
    weeks = pd.to_timedelta(real.day // 7, "W")
    table["seen"] = start[real.patient_id] + pd.TimedeltaIndex(weeks)
    table["age"] = (real.age + weeks.dt.days / 365.25).round(1)
    table["dose"] = rng.integers(5, 60, len(table))
    table["total"] = table.groupby("patient_id").dose.cumsum()
    wards = rng.integers(0, 20, len(table))
    moves = (rng.random(len(table)) < 0.1) | (real.day == 0)
    table["ward"] = pd.Series(wards).where(moves).ffill().map("ward {:.0f}".format)

    synthetic = Synthesizer(calibrate=False).fit(table).sample(people=500)
    people = synthetic.groupby("patient_id")
    assert (synthetic.seen.dt.day_of_week < 5).all()
    years = (synthetic.seen - people.seen.transform("first")).dt.days / 365.25
    assert np.mean((synthetic.age - people.age.transform("first") - years).abs() < 0.11) > 0.99
    assert np.mean(synthetic.total == people.dose.cumsum()) > 0.99
    stays = (synthetic.ward == people.ward.shift()).sum() / (len(synthetic) - 500)
    assert stays == pytest.approx(0.9, abs=0.04)


def test_do_is_the_g_formula(rng):
    table = feedback(rng, 2_500)
    truth = feedback(rng, 100_000, 1).outcome.mean() - feedback(rng, 100_000, 0).outcome.mean()
    people = table.groupby("patient_id")
    plain_slope = np.polyfit(people.drug.sum(), people.outcome.first(), 1)[0]
    assert truth < 0 < plain_slope

    model = Synthesizer(**FEEDBACK).fit(table)
    always, never = (model.sample(people=5_000, do={"drug": each}) for each in (1, 0))
    assert always.drug.all()
    assert always.outcome.mean() - never.outcome.mean() == pytest.approx(truth, rel=0.1)

    some = table[: 200 * VISITS].sample(frac=1, random_state=rng)
    treated, untreated = (model.counterfactual(some, {"drug": each}) for each in (1, 0))
    assert (treated.outcome - untreated.outcome).median() == pytest.approx(truth, rel=0.15)
    assert treated.illness[some.visit == 0].equals(some.illness[some.visit == 0])
    with pytest.raises(InputError):
        model.sample(10, do={"visit": 1})


def test_no_counterfactual_visit_follows_a_death(real):
    table = real.assign(died=real.died * (real.arm == 1) * (real.patient_id % 5 > 0))
    table.loc[(real.patient_id % 5 == 0) & (real.died == 1), "died"] = 1
    model = Synthesizer(treatment="arm", outcome="died", randomized=True).fit(table)
    changed = model.counterfactual(table, {"arm": 1})
    assert len(changed) < len(table)
    assert not changed.groupby("patient_id").died.shift().any()


def test_the_gate_follows_people(real, synthetic, rng):
    def verdicts(table):
        result = assess(real, table)
        return result.finding("nesting").verdict, result.finding("table_trajectories").verdict

    assert verdicts(synthetic) == ("pass", "pass")
    one_by_one = synthetic.assign(patient_id=range(9_000, 9_000 + len(synthetic)))
    assert assess(real, one_by_one).finding("nesting").verdict == "fail"
    copied = real[real.patient_id <= 50].eval("patient_id = patient_id + 9000")
    jittered = copied.assign(marker=(copied.marker + rng.normal(0, 0.05, len(copied))).round(2))
    assert verdicts(pd.concat([synthetic, jittered]))[1] == "fail"


@settings(max_examples=6)
@given(seed=st.integers(0, 10_000), people=st.integers(8, 60), is_shuffled=st.booleans())
def test_any_small_panel_gives_whole_people(seed, people, is_shuffled):
    rng = np.random.default_rng(seed)
    table = clinic(rng, people)
    table.loc[rng.random(len(table)) < 0.2, "marker"] = np.nan
    table = table.sample(frac=1, random_state=rng) if is_shuffled else table
    synthetic = Synthesizer(time="day").fit(table).sample(people=20)
    assert synthetic.patient_id.nunique() == 20


@pytest.mark.slow
@pytest.mark.parametrize(
    "declared",
    [{"engine": "boosted"}, {"engine": "dagaf"}, {"strategy": "sequential"}],
    ids=str,
)
def test_other_engines_and_plans_serve_the_steps(declared, real, tmp_path):
    Synthesizer(calibrate=False, **declared).fit(real).save(tmp_path)
    synthetic = Synthesizer.load(tmp_path).sample(people=500)
    assert lag_correlation(synthetic) == pytest.approx(lag_correlation(real), abs=0.15)


def test_a_date_is_one_series_however_it_differs_between_levels():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"patient_id": np.repeat(np.arange(100), 2), "visit": [1, 2] * 100})
    real["era"] = rng.choice(["early", "late"], 200)
    days = rng.integers(0, 300, 200) + 2_000 * (real.era == "late")
    real["referred"] = pd.Timestamp("2010-01-01") + pd.to_timedelta(days, "D")
    assert not Synthesizer(time="visit").describe(real).nesting.series


def test_visits_under_do_and_given_agree_with_the_real_arms(rng):
    """The effect is too weak for the model alone, and no outcome is declared."""
    person = np.repeat(np.arange(800), 4)
    table = pd.DataFrame({"id": person, "week": np.tile(np.arange(4), 800), "arm": person % 2})
    level = rng.normal(size=800)[person] + rng.normal(size=3_200)
    table["pain"] = (level - pd.Series(level).groupby(table.arm).transform("mean")).round(2)
    table["pain"] += 0.12 * table.arm
    model = Synthesizer(person="id", treatment="arm", randomized=True).fit(table)
    for how in ("do", "given"):
        control, treated = (model.sample(people=2_000, **{how: {"arm": arm}}) for arm in (0, 1))
        assert treated.pain.mean() - control.pain.mean() == pytest.approx(0.12, abs=0.05)


def test_a_number_that_moves_with_the_clock_keeps_its_bound(rng):
    person = np.repeat(np.arange(500), 6)
    year = np.tile(np.arange(6), 500)
    school = rng.integers(6, 17, 500)
    started = rng.integers(0, 18 - school)
    table = pd.DataFrame({"id": person, "year": 1980 + year, "school": school[person]})
    table = table.assign(worked=started[person] + year, wage=rng.normal(size=3_000).round(2))
    made = Synthesizer(person="id").fit(table).sample(people=1_000)
    assert (made.school + made.worked).max() <= (table.school + table.worked).max()


@pytest.mark.parametrize("unit", [1, 100_000])
def test_a_slope_over_time_is_steered_in_any_unit(unit):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"patient_id": np.arange(2_000) // 4})
    real["time"] = unit * pd.Series(rng.integers(1, 30, 2_000)).groupby(real.patient_id).cumsum()
    real["y"] = (rng.normal(size=500)[real.patient_id] + rng.normal(size=2_000)).round(2)

    def slope(table):
        own = table[["time", "y"]] - table.groupby("patient_id")[["time", "y"]].transform("mean")
        return unit * (own.time @ own.y) / (own.time @ own.time)

    model = Synthesizer().fit(real)
    slopes = [slope(model.sample(people=500, seed=seed)) for seed in range(3)]
    assert slopes == pytest.approx([slope(real)] * 3, abs=0.0003)  # A quarter of its error.


def test_a_declared_time_is_a_number_whatever_its_header(rng):
    people = np.repeat(np.arange(150), rng.geometric(0.12, 150))
    real = pd.DataFrame({"patient_id": people, "score": rng.normal(size=len(people)).round(1)})
    real["visit_id"] = real.groupby("patient_id").cumcount() + 1
    assert nesting_of(real, time="visit_id").time == "visit_id"
