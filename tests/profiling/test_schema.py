"""The kinds, released values, relations and rules that are inferred of a table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth import InputError, Synthesizer
from causynth.data.settings import TableSettings
from causynth.profiling.schema import infer_schema
from causynth.reading.files import csv_bytes

N = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sample(frame, **settings):
    return Synthesizer(strategy="sequential", **settings).fit(frame).sample(1_500)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", lambda rng: np.arange(N), "id"),
        ("code7", lambda rng: rng.choice(1_000, N, replace=False), "id"),
        ("PatientID", lambda rng: rng.integers(1, 40, N), "id"),
        ("first_name", lambda rng: rng.choice(["Ada", "Bo", "Cy"], N), "text"),
        ("site_id", lambda rng: rng.integers(1, 20, N), "category"),
        ("Hospital", lambda rng: rng.integers(101, 140, N), "category"),
        ("days_in_hospital", lambda rng: rng.integers(1, 40, N), "integer"),
        ("PID", lambda rng: rng.integers(0, 7, N), "category"),
        ("revenue", lambda rng: rng.integers(10**7, 9 * 10**7, N), "integer"),
        ("drug_name", lambda rng: rng.choice(["x", "y", "z"], N), "category"),
        ("zip", lambda rng: rng.integers(10_000, 10_040, N), "category"),
        ("income", lambda rng: rng.integers(1_000, 900_000, N), "integer"),
        ("year", lambda rng: np.arange(1700, 1700 + N), "integer"),
        ("rating", lambda rng: rng.integers(1, 6, N), "category"),
        ("flag", lambda rng: rng.integers(0, 2, N), "boolean"),
        ("x", lambda rng: rng.normal(size=N), "decimal"),
    ],
)
def test_inferred_kinds(rng, name, values, kind):
    assert infer_schema(pd.DataFrame({name: values(rng)})).columns[0].kind == kind


def test_rarity_counts_people_not_rows(rng):
    frame = pd.DataFrame({"patient_id": np.repeat(np.arange(30), 10), "x": rng.normal(size=N)})
    frame["job"] = np.where(frame["patient_id"] < 2, "astronaut", rng.choice(["cook", "nurse"], N))
    assert infer_schema(frame).people.columns == ["patient_id"]
    assert set(sample(frame)["job"]) == {"cook", "nurse", "other"}


@pytest.mark.parametrize("header", ["employee_id", "record_id", "name", "Patient"])
def test_people_with_several_rows_are_recognised(rng, header):
    people = np.repeat(np.arange(50), 6)
    frame = pd.DataFrame(
        {
            header: [f"E{48_000 + i}" for i in people],
            "salary": rng.normal(5e4, 9e3, 50).round()[people],
        }
    )
    frame["illness"] = np.where(people == 0, "Kuru", rng.choice(["flu", "cold"], N))
    model = Synthesizer().fit(frame)
    assert model.model.table_schema.people.columns == [header]
    assert not model.sample(N).isin([*frame[header], "Kuru"]).any(axis=None)
    with pytest.raises(InputError, match="too rare"):
        model.sample(5, given={"illness": "other"})


def test_unused_levels_and_one_persons_numbers_are_not_released(rng):
    frame = pd.DataFrame(
        {
            "ward": pd.Categorical(rng.choice(["A", "B"], N), ["A", "B", "Jane Doe"]),
            "t": [0, 1] * 150,
        }
    )
    frame = frame.assign(
        y=np.r_[37, rng.poisson(0.5, N - 1)], born=np.r_[1987, 1988, [np.nan] * (N - 2)]
    )
    fake = sample(frame, treatment="t", outcome="y")
    assert list(fake["ward"].cat.categories) == ["A", "B"]
    assert fake["y"].max() < 37
    assert fake["born"].isna().all()


@pytest.mark.parametrize(
    "spell",
    [
        lambda times: times.dt.strftime("%Y%m%d").astype(int),
        lambda times: times.dt.strftime("%m/%d/%Y").str.lstrip("0"),
        lambda times: times.dt.strftime("%H:%M"),
        lambda times: times.dt.time,
        lambda times: times.dt.normalize().dt.tz_localize("Europe/Paris"),
        lambda times: (times.dt.day_of_year / 7).round(2).astype(str),
        lambda times: pd.cut(times.dt.day_of_year, [0, 100, 200, 400, 500]),
    ],
)
def test_values_in_other_forms_keep_them(rng, spell):
    minutes = pd.to_timedelta(rng.integers(0, 360 * 1_440, N), "min")
    times = pd.Series(pd.Timestamp("2020-01-01") + minutes)
    frame = pd.DataFrame({"x": spell(times)})
    schema = infer_schema(frame)
    fake = sample(frame)
    real = schema.encode(frame, clip=False)["x"]
    drawn = schema.encode(fake, clip=False)["x"]
    assert fake.dtypes.equals(frame.dtypes)
    assert not schema.columns[0].is_replaced
    assert drawn.mean() == pytest.approx(real.mean(), abs=0.15 * real.std())
    assert schema.columns[0].kind != "date" or not (drawn % 1).any()


def test_a_missing_mark_among_timestamps(rng):
    times = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**7, N), "s"))
    frame = pd.DataFrame({"x": times.mask(times.index < N / 2, pd.Timestamp("1900-01-01"))})
    fake = sample(frame, missing={"x": ["1900-01-01"]})
    assert fake["x"].isna().mean() == pytest.approx(0.5, abs=0.02)


def test_odd_types_are_refused_by_name():
    with pytest.raises(InputError, match='"month" has the type period'):
        infer_schema(pd.DataFrame({"month": pd.period_range("2020-01", periods=30, freq="M")}))


def test_a_thinly_held_scale_is_coarsened():
    frame = pd.DataFrame({"grade": [0, 1, 2, 3, 4, 5] * 3 + [2, 3]})
    encoded = infer_schema(frame, TableSettings(kinds={"grade": "category"})).encode(frame)["grade"]
    assert np.unique(encoded, return_counts=True)[1].min() >= 5
    assert np.corrcoef(encoded, frame["grade"])[0, 1] > 0.85


def test_a_treatments_rare_level_is_kept(rng):
    frame = pd.DataFrame({"arm": ["c"] * 4 + ["a", "b"] * 48, "y": rng.normal(size=100)})
    assert set(sample(frame, treatment="arm", outcome="y")["arm"]) == {"a", "b", "c"}


def test_fresh_ids_avoid_those_of_an_earlier_synthetic_table(rng):
    frame = pd.DataFrame({"id": [f"SYN-{i:06}" for i in range(1, N + 1)], "x": rng.normal(size=N)})
    assert not set(sample(frame)["id"]) & set(frame["id"])


def test_days_between_dates_are_found_despite_rounding(rng):
    start = pd.Timestamp("2000-01-01") + pd.to_timedelta(rng.integers(0, 4_000, N), "D")
    end = (start + pd.to_timedelta(rng.integers(1, 3_000, N), "D")).to_series(index=range(N))
    end = end.clip(upper=pd.Timestamp("2012-06-01 22:00"))
    fake = sample(pd.DataFrame({"start": start, "end": end, "days": (end - start).dt.days}))
    assert (fake["days"] == (fake["end"] - fake["start"]).dt.days).all()
    assert fake["days"].min() >= 0


def test_a_cut_lies_at_the_round_number_between_its_bands(rng):
    income = np.r_[-rng.uniform(0.09, 1, N // 2), rng.uniform(0.01, 1, N // 2)]
    frame = pd.DataFrame({"income": income, "is_eligible": income < 0})
    (bands,) = Synthesizer().describe(frame).relations
    assert bands.cuts.tolist() == [0]


def test_bands_dummies_and_recodings_of_pooled_levels(rng):
    age = rng.integers(18, 90, N)
    colour = rng.integers(0, 3, N)
    town = np.r_[np.arange(20, 26), rng.integers(0, 20, N - 6)]
    frame = pd.DataFrame(
        {"age": age, "senior": age >= 65, "town": [f"t{t}" for t in town], "north": town % 2}
    )
    frame[["r", "g", "b"]] = np.eye(3, dtype=int)[colour]
    fake = sample(frame)
    named = fake[fake["town"] != "other"]
    assert (fake["senior"] == (fake["age"] >= 65)).all()
    assert (fake[["r", "g", "b"]].sum(axis=1) == 1).all()
    assert (named["north"] == named["town"].str[1:].astype(int) % 2).all()


def test_sum_holds_where_columns_have_gaps_of_their_own(rng):
    frame = pd.DataFrame({"a": rng.integers(0, 500, N), "b": rng.integers(0, 90, N)}).astype(float)
    frame["total"] = frame["a"] + frame["b"]
    fake = sample(frame.mask(rng.random(frame.shape) < 0.1))
    whole = fake.dropna()
    assert (whole["total"] == whole["a"] + whole["b"]).all()
    assert fake["total"].isna().mean() == pytest.approx(0.1, abs=0.05)


def test_squares_and_logarithms_are_found(rng):
    age = rng.integers(18, 80, N)
    income = np.where(rng.random(N) < 0.2, 0, rng.lognormal(9, 1, N).round())
    load = np.where(rng.random(N) < 0.1, np.nan, rng.geometric(0.03, N))

    def table(age, income, load):
        derived = {
            "age2": age**2 / 100,
            "log_income": np.log(income + 0.1).round(6),
            "log_load": np.log10(load),
        }
        return pd.DataFrame(derived | {"age": age, "income": income, "load": load})

    fake = sample(table(age, income, load))
    pd.testing.assert_frame_equal(fake, table(fake["age"], fake["income"], fake["load"]), atol=1e-5)
    assert (fake["income"] == 0).mean() == pytest.approx((income == 0).mean(), abs=0.01)


def test_draws_do_not_heap_on_a_shared_end(rng):
    frame = pd.DataFrame({"x": rng.integers(18, 80, 400) ** 2, "y": rng.normal(size=400)})
    real_share = (frame["x"] == 18**2).mean()
    drawn_share = (sample(frame)["x"] == 18**2).mean()
    assert drawn_share == pytest.approx(real_share, abs=0.01)


def test_dates_keep_their_order_and_positive_numbers_stay_positive(rng):
    admitted = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, N), "D")
    frame = pd.DataFrame(
        {"left": admitted + pd.to_timedelta(rng.geometric(0.1, N) - 1, "D"), "came": admitted}
    )
    fake = sample(frame.assign(years=rng.exponential(size=N).round(1) + 0.1))
    assert (fake["came"] <= fake["left"]).all()
    assert fake["years"].min() == 0.1


def test_a_declared_logarithm(rng):
    x = rng.poisson(30, N)
    frame = pd.DataFrame({"x": x, "y": np.log(x + 7).round(4)})
    fake = sample(frame, rules={"derived": {"y": {"log": {"x": 7}}}})
    np.testing.assert_allclose(fake["y"], np.log(fake["x"] + 7), atol=1e-4)


def test_declared_product_and_bounds(rng):
    frame = pd.DataFrame(
        {"kg": rng.normal(75, 9, N).round(1), "m": rng.normal(1.7, 0.08, N).round(2)}
    )
    frame["bmi"] = (frame["kg"] / frame["m"] ** 2).round(1)
    least = frame["kg"].min()
    fake = sample(
        frame,
        rules={
            "derived": {"bmi": {"product": {"kg": 1, "m": -2}}},
            "bounds": {"kg": {"min": least}},
        },
    )
    np.testing.assert_allclose(fake["bmi"], fake["kg"] / fake["m"] ** 2, atol=0.0501)
    assert fake["kg"].min() >= least


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": {"bounds": {"x": {"max": 0}}}}, 'break the rule on "x"'),
        ({"rules": {"bounds": {"label": {"max": 0}}}}, "neither numbers nor dates"),
        ({"rules": {"derived": {"y": {"sum": {"x": 2}}}}}, 'the formula of "y"'),
        ({"rules": {"derived": {"y": "__import__('os')"}}}, "rules.derived.y"),
        ({"kinds": {"label": "integer"}}, "declared as integer"),
        ({"kinds": {"lable": "id"}}, 'Did you mean "label"'),
        ({"kindz": {}}, 'unknown setting "kindz". Did you mean "kinds"'),
    ],
)
def test_wrong_declarations(rng, settings, message):
    frame = pd.DataFrame(
        {"x": rng.normal(size=50), "y": rng.normal(size=50), "label": ["a", "b"] * 25}
    )
    with pytest.raises(InputError, match=message):
        sample(frame, **settings)


@given(seed=st.integers(0, 10**6), rows=st.integers(20, 200))
def test_independent_columns_have_no_relations(seed, rows):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        np.hstack([rng.normal(size=(rows, 6)).round(2), rng.integers(0, 3, (rows, 4))])
    )
    assert infer_schema(frame).relations == []


@given(seed=st.integers(0, 10**6), decimals=st.integers(0, 4), scale=st.sampled_from([5, 300, 1e6]))
def test_encoding_loses_nothing_that_may_be_released(seed, decimals, scale):
    rng = np.random.default_rng(seed)
    numbers = pd.Series(rng.uniform(-scale, 3 * scale, 80).round(decimals))
    numbers = numbers.mask(rng.random(80) < 0.2)
    labels = pd.Series(rng.permutation(["a", "b", None, "c"] * 20), dtype="str")
    frame = pd.DataFrame({"x": numbers, "label": labels})
    schema = infer_schema(frame)
    pd.testing.assert_frame_equal(schema.decode(schema.encode(frame)), frame)


def test_csv_cells_do_not_become_formulas():
    frame = pd.DataFrame({"=head": ["=1+1", "-5", "@x", "plain"], "n": [-1, 2, 3, 4]})
    assert csv_bytes(frame).decode().split() == ["'=head,n", "'=1+1,-1", "-5,2", "'@x,3", "plain,4"]


def test_a_sum_whose_term_is_cut_from_another_column(rng):
    day = rng.integers(0, 3_000, N)
    frame = pd.DataFrame({"day": day, "year": 2000 + day // 365, "lag": rng.integers(0, 40, N)})
    fake = sample(frame.assign(due=frame["year"] + frame["lag"]))
    assert (fake["due"] == fake["year"] + fake["lag"]).all()


def test_a_sum_whose_term_has_rare_codes(rng):
    frame = pd.DataFrame(
        {"a": np.r_[40, 90, rng.integers(0, 4, N - 2)], "b": rng.integers(0, 5, N)}
    )
    fake = sample(frame.assign(total=frame["a"] + frame["b"]), kinds={"a": "category"})
    pd.testing.assert_series_equal(fake["total"], fake["a"] + fake["b"], check_names=False)


@pytest.mark.parametrize(("rare", "has_gaps"), [([5, 5, 7, 18], False), ([99, 99], True)])
def test_a_counts_thin_tail_is_pulled_in_and_a_rare_code_is_left_empty(rare, has_gaps):
    cells = [*np.repeat(range(5), [27, 15, 14, 6, 8]), *rare]
    assert infer_schema(pd.DataFrame({"cases": cells})).named["cases"].gaps == has_gaps


def test_a_rare_number_next_to_a_common_one_joins_it_on_an_uneven_scale():
    years = np.repeat([8, 12, 15, 16, 19, 20], [30, 160, 100, 50, 30, 2])
    assert set(sample(pd.DataFrame({"schooling": years}))["schooling"]) == {8, 12, 15, 16, 19}


def test_a_rare_code_does_not_become_a_distant_one():
    codes = np.repeat([250, 401, 786, 272, 410, 493, 780], [140, 140, 100, 3, 3, 3, 3])
    assert infer_schema(pd.DataFrame({"code": codes})).named["code"].gaps


@pytest.mark.parametrize("answers", [[0, 1], [False, True], ["no", "yes"]])
@pytest.mark.parametrize(("people", "is_released"), [(4, False), (6, True)])
def test_a_yes_or_no_needs_enough_people_who_answered(rng, answers, people, is_released):
    cells = answers * (people // 2) + [None] * (200 - people)
    real = pd.DataFrame({"third_try": cells, "age": rng.integers(20, 80, 200)}).convert_dtypes()
    synthetic = Synthesizer().fit(real).sample(1_000)
    assert synthetic["third_try"].isin(answers).any() == is_released


def test_someone_who_gave_both_answers_counts_once(rng):
    real = pd.DataFrame({"id": np.arange(400) // 4, "weight": rng.normal(80, 9, 400).round()})
    real["third_try"] = [0, 1] * 6 + [None] * 388
    assert Synthesizer(person="id").fit(real).sample(2_000)["third_try"].isna().all()
