"""What every engine must do with tables as people have them."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from causynth import CausalGraph, InputError, Synthesizer, read_table
from causynth.synthesis.engines import ENGINES, TORCH_ENGINES

N = 600


def marked(engine):
    return pytest.param(engine, marks=pytest.mark.slow) if engine in TORCH_ENGINES else engine


@pytest.fixture(scope="module", params=[marked(engine) for engine in ENGINES])
def make(request):
    options = {"steps": 200} if request.param == "dagaf" else {}
    if request.param == "tabpfn":
        weights = request.getfixturevalue("tiny_weights")
        options = {"weights": weights, "estimators": 1, "permutations": 1, "context_rows": 300}

    def make(**settings):
        return Synthesizer(engine=request.param, engine_options=options, **settings)

    return make


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)

    def chance(probability):
        return rng.random(N) < probability

    def up_to(limit, unit):
        return pd.to_timedelta(rng.integers(0, limit, N), unit)

    treated = chance(0.5)
    arm = rng.choice(["placebo", "low", "high"], N)
    a = rng.gamma(4, 10, N).round(2)
    b = rng.gamma(3, 5, N).round(2)
    start = pd.Timestamp("2023-01-01") + up_to(300, "days")
    income = rng.normal(50_000, 9_000, N).round()
    income[7] = 9_876_543
    notes = pd.Series([f"seen on ward {i}, stable" for i in range(N)])
    columns = {
        "patient_id": rng.permutation(N) + 1,
        "name": [f"Zq{i} Plantedson" for i in range(N)],
        "note": notes.where(chance(0.4)),
        "postcode": rng.choice(["02139", "00501", "10001"], N),
        "count": pd.Series(rng.poisson(2, N), dtype="Int64").mask(chance(0.2)),
        "visits": rng.negative_binomial(1, 0.15, N),
        "sparse": np.where(chance(0.9), np.nan, rng.normal(size=N)),
        "empty": np.nan,
        "constant": "same",
        "treated": treated,
        "dose": np.where(treated, rng.uniform(5, 50, N).round(1), np.nan),
        "earnings": np.where(chance(1 / 3), 0, rng.lognormal(9, 1, N).round(2)),
        "age": np.where(chance(0.1), 999, rng.integers(18, 90, N)),
        "start": start,
        "end": (start + up_to(20, "days")).where(chance(0.8)),
        "seen": (start + up_to(86_400, "seconds")).tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "disease": ["Kuru"] * 3 + ["Noma"] * 4 + list(rng.choice(["flu", "cold"], N - 7)),
        "site": [7777] * 2 + list(rng.choice([101, 205, 330], N - 2)),
        "rare_flag": [True] * 2 + [False] * (N - 2),
        "arm": arm,
        "active": (arm != "placebo").astype("int8"),
        "a": a,
        "b": b,
        "total": (a + b).round(2),
        "a_again": a,
        "income": income,
        "größe": rng.normal(size=N).astype("float32"),
        7: pd.Categorical(rng.choice(["lo", "hi"], N), ["lo", "hi"], ordered=True),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def model(make, real):
    rules = {"inequalities": [{"left": "start", "right": "end"}], "bounds": {"visits": {"min": 0}}}
    graph = CausalGraph.from_edges([("treated", "dose"), ("start", "seen")], nodes=real.columns)
    return make(graph=graph, strategy="dag", missing={"age": [999]}, rules=rules).fit(real)


@pytest.fixture(scope="module")
def fake(model):
    return model.sample(3_000, seed=1)


def test_columns_and_types_are_kept(real, fake):
    gained_gaps = {"age": pd.Int64Dtype(), "site": pd.Int64Dtype()}
    assert list(fake.columns) == list(real.columns)
    assert fake.dtypes.to_dict() == real.dtypes.to_dict() | gained_gaps


def test_postcodes_stay_text(fake):
    assert set(fake["postcode"]) == {"02139", "00501", "10001"}


def test_counts_keep_their_gaps(fake):
    assert fake["count"].isna().mean() == pytest.approx(0.2, abs=0.05)
    assert fake["count"].min() == 0


def test_prices_keep_two_decimals(fake):
    assert (fake["earnings"] == fake["earnings"].round(2)).all()
    assert (fake["earnings"] != fake["earnings"].round(1)).any()


def test_sparse_empty_and_constant_columns(fake):
    assert fake["sparse"].isna().mean() == pytest.approx(0.9, abs=0.04)
    assert fake["empty"].isna().all()
    assert set(fake["constant"]) == {"same"}


def test_dose_is_empty_exactly_when_untreated(fake):
    assert (fake["dose"].isna() == ~fake["treated"]).all()
    assert fake["treated"].mean() == pytest.approx(0.5, abs=0.08)


def test_spike_and_bound_survive(real, fake):
    real_share = (real["earnings"] == 0).mean()
    assert (fake["earnings"] == 0).mean() == pytest.approx(real_share, abs=0.04)
    assert fake["earnings"].min() == 0
    assert fake["visits"].min() == 0


def test_missing_mark_is_not_an_age(fake):
    assert fake["age"].dropna().between(16, 92).all()
    assert fake["age"].isna().mean() == pytest.approx(0.1, abs=0.04)


def test_dates_stay_in_their_span(real, fake):
    assert fake["start"].between(real["start"].min(), real["start"].max()).all()
    assert (fake["start"] == fake["start"].dt.normalize()).all()
    assert fake["seen"].between(real["seen"].min(), real["seen"].max()).all()


def test_ids_names_and_text_are_replaced(real, fake):
    assert fake["patient_id"].is_unique
    for name in ("patient_id", "name", "note"):
        assert not set(fake[name].dropna()) & set(real[name])
    assert fake["note"].isna().mean() == pytest.approx(0.6, abs=0.07)


def test_rare_levels_are_not_released(fake):
    assert set(fake["disease"]) == {"flu", "cold", "other"}
    assert set(fake["site"].dropna()) == {101, 205, 330}
    assert fake["rare_flag"].mean() < 0.02


def test_lone_extreme_is_not_released(fake):
    assert fake["income"].max() < 100_000


def test_unshared_numbers_are_drawn_afresh(real, fake):
    assert fake["größe"].isin(real["größe"]).mean() < 0.002
    assert not fake["sparse"].dropna().isin(real["sparse"]).any()


def test_copies_recodings_and_sums_hold(fake):
    assert (fake["a_again"] == fake["a"]).all()
    assert (fake["active"] == (fake["arm"] != "placebo")).all()
    np.testing.assert_allclose(fake["total"], fake["a"] + fake["b"], atol=1e-9)


def test_declared_inequality_holds(fake):
    assert not (fake["start"] > fake["end"]).any()
    assert fake["end"].isna().mean() == pytest.approx(0.2, abs=0.06)


def test_seeds(model, fake):
    pd.testing.assert_frame_equal(model.sample(3_000, seed=1), fake)
    assert not model.sample(50, seed=1).equals(model.sample(50, seed=2))


def test_saved_model_gives_the_same_rows(model, tmp_path):
    model.save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.sample(200, seed=3), model.sample(200, seed=3))


@pytest.mark.parametrize("rows", [0, 1])
def test_tiny_samples(model, fake, rows):
    assert model.sample(rows).dtypes.equals(fake.dtypes)
    assert len(model.sample(rows)) == rows


def test_fit_is_reproducible(make, real):
    part = real[["a", "arm", "visits"]]
    first = make(seed=4).fit(part).sample(100)
    second = make(seed=4).fit(part).sample(100)
    pd.testing.assert_frame_equal(first, second)


def test_draws_follow_the_parents(make):
    rng = np.random.default_rng(1)
    x = rng.normal(size=N)
    y = 2 * x + rng.normal(0, 0.5, N)
    high = x + rng.normal(0, 0.5, N) > 0
    frame = pd.DataFrame({"x": x, "y": y, "high": high})
    graph = CausalGraph.from_edges([("x", "y"), ("x", "high")])
    fake = make(graph=graph, strategy="dag").fit(frame).sample(2_000)
    assert fake["x"].corr(fake["y"]) > 0.85
    assert fake["x"].corr(fake["high"]) > 0.5
    np.testing.assert_allclose(fake.std(), frame.std(), rtol=0.2)


def test_a_trials_effects_are_kept(make):
    rng = np.random.default_rng(3)
    treated = rng.permutation(N) % 2
    y = 3 * treated + rng.normal(size=N)
    cured = rng.random(N) < 0.2 + 0.6 * treated
    frame = pd.DataFrame({"treated": treated, "y": y, "cured": cured})
    fake = make(treatment="treated", outcome="y", randomized=True).fit(frame).sample(2_000)
    real_means = frame.groupby("treated").mean()
    fake_means = fake.groupby("treated").mean()
    np.testing.assert_allclose(fake_means["y"], real_means["y"], atol=0.5)
    np.testing.assert_allclose(fake_means["cured"], real_means["cured"], atol=0.15)


def test_a_declared_analysis_is_kept(make):
    rng = np.random.default_rng(5)
    x = rng.normal(size=N)
    frame = pd.DataFrame({"x": x, "y": 0.08 * x + rng.normal(size=N)})
    fake = make(analyses=[{"model": "linear", "formula": "y ~ x"}]).fit(frame).sample(N)
    real_line = np.polyfit(frame["x"], frame["y"], 1)
    np.testing.assert_allclose(np.polyfit(fake["x"], fake["y"], 1), real_line, atol=0.005)


def test_a_number_rises_with_its_noise_and_can_be_inverted(make):
    """Balanced noise and counterfactuals rest on this."""
    rng = np.random.default_rng(4)
    x = rng.normal(size=N)
    frame = pd.DataFrame({"x": x, "y": x + rng.normal(size=N)})
    model = make(strategy="sequential").fit(frame).model
    number = model.mechanisms[1].models[0].number
    parents = np.full((19, 1), 0.5)
    noise = np.linspace(0.05, 0.95, 19)
    drawn = number.draw(parents, noise)
    assert (np.diff(drawn) > 0).all()
    least, greatest = number.noise_range(parents, drawn)
    np.testing.assert_allclose([least, greatest], [noise, noise], atol=1e-3)


def test_rare_event_and_many_codes(make):
    rng = np.random.default_rng(2)
    numbers = np.concatenate([np.arange(3_000), rng.zipf(1.3, 2_000) % 3_000])
    event = rng.random(5_000) < 0.01
    codes = [f"C{number}" for number in rng.permutation(numbers)]
    frame = pd.DataFrame({"event": event, "code": codes})
    fake = make(strategy="sequential").fit(frame).sample(5_000)
    assert fake["event"].mean() == pytest.approx(0.01, abs=0.006)
    counts = frame["code"].value_counts()
    assert set(fake["code"]) <= {"other", *counts.index[counts >= 5]}
    assert fake["code"].nunique() > 20


def test_twenty_rows(make):
    rng = np.random.default_rng(3)
    x = rng.normal(size=20)
    y = rng.normal(5, 1, 20)
    frame = pd.DataFrame({"x": x, "group": ["a", "b"] * 10, "y": y})
    fake = make().fit(frame).sample(500)
    assert fake["y"].mean() == pytest.approx(frame["y"].mean(), abs=0.5)
    assert not fake["x"].isin(x).any()
    # A few in a hundred may be clipped at the ends of the range.
    assert fake["x"].nunique() > 475


def test_dates_from_a_day_first_file(make, tmp_path):
    rng = np.random.default_rng(4)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, 200), "D")
    frame = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "n": range(200)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    fake = make().fit(read_table(tmp_path / "t.csv")).sample(300)
    assert set(fake["day"].dt.year) == {2024}


def test_boxed_types(make):
    rng = np.random.default_rng(5)
    first_day = datetime.date(2020, 1, 1)
    days = [first_day + datetime.timedelta(int(offset)) for offset in rng.integers(0, 900, 100)]
    prices = [decimal.Decimal(int(cents)) / 100 for cents in rng.integers(100, 9_999, 100)]
    spelled = [day.isoformat() for day in rng.permutation(days)]
    frame = pd.DataFrame({"day": days, "price": prices, "spelled": spelled})
    row = make(strategy="sequential").fit(frame).sample(5).iloc[0]
    assert type(row["day"]) is datetime.date
    assert row["price"].as_tuple().exponent == -2
    assert 2020 <= datetime.date.fromisoformat(row["spelled"]).year <= 2022


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (
            pd.DataFrame({"x": [1.0] * 19 + [np.inf]}),
            'Column "x" holds an infinite value in data row 20',
        ),
        (pd.DataFrame({"x": [1.0]}), "1 data row"),
        (pd.DataFrame({"x": []}), "0 data row"),
        (pd.DataFrame(np.ones((20, 2)), columns=["x", "x"]), '"x" is repeated'),
        (pd.DataFrame(np.ones((20, 1_001))), "1,001 columns"),
    ],
)
def test_refusals(make, frame, message):
    with pytest.raises(InputError, match=message):
        make().fit(frame)
