"""With nothing declared, a table's logic is found and kept, and coincidences are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lawful import (
    CASES,
    amounts,
    clusters,
    largest_shift,
    low_and_high,
    rare_class,
    rare_gap,
    registry,
    relapses,
    running_totals,
    schools,
    tenure,
)

from causynth import CausalGraph, Synthesizer
from causynth.logic.evidence import Evidence
from causynth.logic.search import find_rules
from causynth.logic.wording import found_logic

ROWS = 1_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def logic_of(table, **settings):
    return found_logic(Synthesizer(**settings).describe(table))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["smooth", "boosted"])
@pytest.mark.parametrize("case", CASES)
def test_no_row_is_impossible_and_no_mean_moves(case, engine, rng):
    """Without calibration, which would hide a shift."""
    lawful = case(rng, ROWS)
    assert not lawful.impossible(lawful.table).any()
    synthetic = Synthesizer(engine=engine, calibrate=False).fit(lawful.table).sample(4 * ROWS)
    # No rule says which humps of two numbers go together. That is left to the engine.
    assert lawful.impossible(synthetic).mean() <= (0.005 if case is clusters else 0)
    assert largest_shift(lawful.table, synthetic) < 2


@pytest.mark.parametrize(
    ("case", "columns", "words"),
    [
        (low_and_high, ("low", "high"), "low <= high"),
        (tenure, ("age", "tenure"), "tenure <= age - 18"),
        (amounts, ("price", "quantity", "amount"), 'amount is computed from "price", "quantity"'),
        (schools, ("sex", "school"), "F with school = boys"),
        (relapses, ("relapse_day", "relapsed", "last_day"), "if relapsed = 0, then"),
        (registry, ("entered", "days", "died"), "died = 0, then entered + days = 2014-04-24"),
    ],
)
def test_the_rule_is_found_and_put_in_words(case, columns, words, rng):
    assert words in logic_of(case(rng, ROWS).table)[columns]


def test_a_computed_status_may_tie_its_own_source_to_a_third_column(rng):
    """A recovery counts only before a relapse. Without one, its time is the follow-up."""
    recovery, relapse, end = np.ceil(rng.exponential([300, 900, 900], (ROWS, 3))).astype(int).T
    relapse = np.minimum(relapse, end)
    recovered = recovery < relapse
    times = {"recovery": np.where(recovered, recovery, end), "relapse": relapse, "end": end}
    table = pd.DataFrame(times | {"recovered": recovered})
    synthetic = Synthesizer().fit(table).sample(4 * ROWS)
    assert (synthetic.recovered | (synthetic.recovery == synthetic.end)).all()


def test_an_interaction_with_a_flag_is_computed(rng):
    table = pd.DataFrame({"female": rng.integers(0, 2, ROWS), "age": rng.integers(18, 80, ROWS)})
    synthetic = Synthesizer().fit(table.eval("both = female * age")).sample(ROWS)
    assert (synthetic.both == synthetic.female * synthetic.age).all()


def test_a_rate_that_differs_by_arm_is_computed(rng):
    table = pd.DataFrame({"long": rng.integers(0, 2, ROWS), "days": rng.integers(3, 400, ROWS)})
    synthetic = Synthesizer().fit(table.eval("done = days / (90 + 90 * long)")).sample(ROWS)
    assert np.allclose(synthetic.done, synthetic.eval("days / (90 + 90 * long)"))


def test_an_age_on_a_fixed_day_follows_the_birth_date(rng):
    census = pd.Timestamp("2021-03-21")
    born = census - pd.to_timedelta(rng.integers(0, 30_000, 4 * ROWS), unit="D")
    table = pd.DataFrame({"born": born, "age": (census - born).days // 365.25})
    synthetic = Synthesizer(person=[]).fit(table).sample(ROWS)
    assert (synthetic.age == (census - synthetic.born).dt.days // 365.25).mean() > 0.995


@pytest.mark.parametrize(("step", "decimals"), [(1 / 3, 5), (1 / 12, 15), (0.45359237, 1)])
def test_a_grid_without_short_decimals_is_kept(step, decimals, rng):
    def on_grid(counts):
        return (counts * step).round(decimals)

    table = pd.DataFrame({"x": rng.normal(size=ROWS).round(2)})
    table["y"] = on_grid((160 + 10 * table.x + rng.normal(0, 20, ROWS)).round())
    drawn = Synthesizer().fit(table).sample(ROWS).y
    assert np.isclose(drawn, on_grid((drawn / step).round()), rtol=1e-9).mean() > 0.98


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_a_few_fine_values_do_not_cost_the_grid(engine, rng):
    table = pd.DataFrame({"x": rng.normal(size=ROWS).round(2)})
    table["age"] = (400 + 80 * table.x + rng.normal(0, 20, ROWS)).round()
    table.loc[:19, "age"] += rng.random(20).round(2)
    assert (Synthesizer(engine=engine).fit(table).sample(ROWS).age % 1 == 0).mean() > 0.95


def test_amounts_in_proportion_keep_their_ratio(rng):
    people = rng.lognormal(10, 1.3, ROWS).round()
    table = pd.DataFrame({"people": people, "income": people * rng.lognormal(3, 0.03, ROWS)})
    synthetic = Synthesizer(calibrate=False).fit(table.round()).sample(ROWS)
    assert np.log(synthetic.income / synthetic.people).std() < 0.045


def test_a_computed_ratio_keeps_its_shape(rng):
    """No model of the two amounts shows that their ratio has two humps."""
    whole = rng.lognormal(8, 0.3, 4 * ROWS).round()
    part = (whole * rng.normal(rng.choice([0.6, 0.7], len(whole)), 0.01)).round()
    table = pd.DataFrame({"whole": whole, "part": part, "share": part / whole})
    synthetic = Synthesizer(engine="boosted").fit(table).sample(ROWS)
    shares = [0.1, 0.3, 0.7, 0.9]
    assert np.allclose(synthetic.share.quantile(shares), table.share.quantile(shares), atol=0.012)


def test_signed_amounts_of_all_magnitudes_stay_so(rng):
    first = rng.lognormal(6, 4, ROWS) * rng.choice([-1, 1], ROWS, p=[0.2, 0.8])
    table = pd.DataFrame({"first": first, "next": first * rng.lognormal(0, 0.2, ROWS)}).round(2)
    synthetic = Synthesizer(calibrate=False).fit(table).sample(ROWS)
    assert (synthetic["next"] / synthetic["first"]).between(0.4, 2.5).mean() > 0.8


def test_midpoints_of_uneven_bands_stay_midpoints(rng):
    midpoints = [500, 1_500, 2_500, 3_500, 4_500, 5_500, 6_500, 8_500, 12_500, 20_000, 30_000]
    counts = [1, 2, 3, 2, 4, 3, 3, 12, 30, 50, 60]
    income = rng.permutation(np.repeat(midpoints, counts))
    table = pd.DataFrame({"income": income, "age": rng.integers(18, 80, len(income))})
    synthetic = Synthesizer(calibrate=False).fit(table).sample(ROWS)
    assert synthetic.income.isin(midpoints[-4:]).mean() == pytest.approx(152 / 170, abs=0.05)


def test_what_describes_a_few_groups_is_no_rule(rng):
    """Thirty schools' figures meet any bound by chance, however many pupils repeat them."""
    groups = pd.DataFrame({"school": [f"school {i}" for i in range(30)]})
    for name in ("size", "budget", "age"):
        groups[name] = rng.integers(10, 60, 30)
    pupils = groups.loc[groups.index.repeat(40)].assign(score=rng.normal(size=1_200).round(2))
    schema = Synthesizer(person=[]).describe(pupils)
    real = Evidence.of(pupils, schema.columns, np.arange(len(pupils)), min_people=5)
    assert find_rules(real, lambda names: "school" not in names) == []


@pytest.mark.slow
def test_gaps_that_agree_but_for_slips_keep_their_share(rng):
    """Calibration must not bend the first column to reach what rules forbid of the second."""
    table = pd.DataFrame(rng.normal(size=(ROWS, 25)).round(2)).add_prefix("x")
    is_gap = table.x2 + rng.normal(size=ROWS) > -1
    table.loc[is_gap, "x0"] = np.nan
    table.loc[is_gap & (table.index > 3) | (table.index == (~is_gap).idxmax()), "x1"] = np.nan
    synthetic = Synthesizer().fit(table).sample(ROWS)
    assert (synthetic.x0.isna() == synthetic.x1.isna()).all()
    assert synthetic.x0.isna().mean() == pytest.approx(is_gap.mean(), abs=0.06)


def test_a_stay_of_at_least_one_night_stays_so(rng):
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), unit="D")
    nights = pd.to_timedelta(rng.geometric(1 / 25, ROWS), unit="D")
    table = pd.DataFrame({"admitted": admitted, "left": admitted + nights})
    assert logic_of(table)["admitted", "left"] == "admitted <= left - 1"


def test_a_number_settles_its_groups_figures_but_repeats_no_detailed_one(rng):
    district = rng.integers(0, 60, ROWS)
    table = pd.DataFrame({"altitude": rng.permutation(300)[district], "x": rng.normal(size=ROWS)})
    table["rain"] = rng.integers(40, 90, 60)[district]
    table["index"] = rng.normal(size=60).round(6)[district]
    synthetic = Synthesizer(person=[]).fit(table).sample(ROWS)
    known = synthetic.merge(table.drop_duplicates("altitude"), on="altitude")
    assert len(known) > ROWS / 2
    assert (known.rain_x == known.rain_y).all()
    assert synthetic["index"].isin(table["index"]).mean() < 0.2


def test_rules_allow_for_single_precision(rng):
    """0.3 is a little more in single precision, and so would break the rule that it is at."""
    free = rng.random(ROWS) < 0.3
    fee = rng.integers(1, 60, ROWS) / 10
    fee[free] = rng.choice([0.1, 0.2, 0.3], free.sum())
    table = pd.DataFrame({"fee": fee.astype("float32").astype(float), "subsidised": free})
    synthetic = Synthesizer(calibrate=False).fit(table).sample(4 * ROWS)
    shares = [(each.fee.round(1) == 0.3).mean() for each in (table, synthetic)]
    assert shares[1] == pytest.approx(shares[0], abs=0.03)


def test_a_factor_with_spikes_is_drawn_and_not_computed(rng):
    miles = np.where(rng.random(ROWS) < 0.5, 5, rng.gamma(4, 2, ROWS).round(2) + 1)
    pace = rng.normal(8, 0.5, ROWS).round(1)
    table = pd.DataFrame({"miles": miles, "pace": pace, "minutes": (miles * pace).round(3)})
    synthetic = Synthesizer().fit(table).sample(ROWS)
    assert (synthetic.miles == 5).mean() == pytest.approx((miles == 5).mean(), abs=0.04)


def test_ties_keep_their_share(rng):
    real = relapses(rng, ROWS).table
    synthetic = Synthesizer().fit(real).sample(4 * ROWS)
    shares = [(table.relapse_day == table.last_day).mean() for table in (real, synthetic)]
    assert shares[1] == pytest.approx(shares[0], abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("case", [low_and_high, amounts, running_totals])
def test_gaps_and_typing_errors_hide_no_rule(case, rng):
    lawful = case(rng, ROWS)
    real = lawful.table.copy()
    first = real.columns[0]
    real.loc[:2, first] *= 10
    real.loc[rng.random(ROWS) < 0.1, real.columns[1]] = np.nan
    assert lawful.impossible(real).any()
    synthetic = Synthesizer().fit(real).sample(2 * ROWS)
    assert not lawful.impossible(synthetic).any()


@given(seed=st.integers(0, 10_000), rows=st.integers(30, 600))
def test_independent_columns_have_no_logic(seed, rows):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "normal": rng.normal(50, 10, rows).round(1),
            "even": rng.integers(18, 90, rows),
            "skewed": rng.exponential(30, rows).round(2),
            "spiked": np.where(rng.random(rows) < 0.4, 0, rng.gamma(2, 20, rows).round()),
            "label": rng.choice(list("abcd"), rows, p=[0.6, 0.25, 0.1, 0.05]),
            "flag": rng.random(rows) < 0.1,
        }
    )
    assert logic_of(table, person=[]) == {}


def test_the_order_of_the_rows_does_not_matter(rng):
    table = relapses(rng, ROWS).table
    assert logic_of(table) == logic_of(table.sort_values("last_day", ignore_index=True))


def test_a_bound_is_nobodys_own_value(rng):
    start = rng.normal(500, 100, ROWS).round(3)
    table = pd.DataFrame({"start": start, "end": (start + rng.uniform(40, 140, ROWS)).round(3)})
    margins = table.end - table.start
    rules = Synthesizer().describe(table).rules
    assert rules
    for rule in rules:
        assert not np.isclose(margins, abs(rule.low), rtol=0, atol=1e-6).any()
        assert rule.low == round(rule.low)


def test_no_rule_rests_on_a_few_people(rng):
    """Three people with many visits each are all that ward c has."""
    person = np.arange(120).repeat(40)
    ward = np.where(person < 3, "c", np.array(["a", "b"])[person % 2])
    sex = np.where(person < 3, "F", np.array(["F", "F", "M", "M"])[person % 4])
    table = pd.DataFrame({"patient_id": person, "ward": ward, "sex": sex})
    table["pulse"] = rng.normal(70, 8, len(table)).round()
    assert ("ward", "sex") not in logic_of(table, min_people=1)


def test_a_rule_can_be_struck_out(rng):
    for case, columns in ((schools, ["school", "sex"]), (amounts, ["amount", "quantity", "price"])):
        table = case(rng, ROWS).table
        found = logic_of(table, rules={"ignore": [columns]})
        assert set(columns) not in [set(names) for names in found]


def test_a_near_certain_effect_is_no_rule(rng):
    treated = rng.random(ROWS) < 0.5
    ill = rng.random(ROWS) < np.where(treated, 0.03, 0.5)
    assert logic_of(pd.DataFrame({"treated": treated, "ill": ill})) == {}


def test_the_rules_survive_saving_and_counterfactuals(rng, tmp_path):
    lawful = tenure(rng, ROWS)
    model = Synthesizer(tiers=[["age"], ["tenure"], ["pay"]], treatment="age", covariates=[])
    model.fit(lawful.table).save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.sample(300), model.sample(300))
    assert not lawful.impossible(loaded.sample(300, do={"age": 20})).any()
    assert not lawful.impossible(loaded.counterfactual(lawful.table, do={"age": 25})).any()


@pytest.mark.slow
def test_a_rare_class_keeps_its_signal(rng):
    real = rare_class(rng, 6_000)
    model = Synthesizer().fit(real)
    assert model.model.engine == "boosted"
    assert rare_gap(model.sample(18_000)) == pytest.approx(rare_gap(real), abs=0.3)


def test_of_three_terms_the_finest_is_computed_and_so_needs_no_rounding(rng):
    table = pd.DataFrame({"base": rng.normal(size=ROWS), "total": rng.normal(size=ROWS).round(2)})
    table["change"] = table.total - table.base
    made = Synthesizer().fit(table).sample(ROWS)
    assert made.change.to_numpy() == pytest.approx(made.total - made.base, abs=1e-9)


def test_a_formula_is_found_in_numbers_that_were_in_single_precision(rng):
    weight = rng.lognormal(size=ROWS).astype(np.float32)
    table = pd.DataFrame({"weight": weight, "scaled": weight * np.float32(0.3167809)}, dtype=float)
    made = Synthesizer().fit(table).sample(ROWS)
    assert (made.scaled / made.weight).to_numpy() == pytest.approx(0.3167809, rel=1e-3)


@pytest.mark.parametrize("index", ["weight / height ** 2", "weight + height", "weight / height"])
def test_bands_of_two_numbers_together_are_computed(index, rng):
    table = pd.DataFrame({"height": rng.normal(170, 9, ROWS).round(1)})
    table["weight"] = (table.height - 95 + rng.normal(0, 12, ROWS)).round(1)
    cuts = table.eval(index).quantile([0.2, 0.6, 0.9]).to_numpy()

    def classes(rows):
        return np.array(list("dbca"))[np.searchsorted(cuts, rows.eval(index))]

    made = Synthesizer().fit(table.assign(band=classes(table))).sample(ROWS)
    assert (made.band == classes(made)).mean() > 0.985


def test_a_category_that_only_depends_on_two_numbers_is_drawn(rng):
    table = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["a", "b"])
    assert not logic_of(table.assign(ill=table.a + table.b > rng.normal(0, 0.3, ROWS)))


def test_a_column_whose_labels_are_all_too_rare_beside_two_numbers(rng):
    table = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["a", "b"])
    table["reason"] = pd.Series({1: "moved", 3: "refused"})
    assert len(Synthesizer().fit(table).sample(10)) == 10


def test_an_entry_that_always_comes_before_the_exit_never_equals_it():
    rng = np.random.default_rng(0)
    entry = rng.integers(0, 2_000, 2_000)
    at_risk = np.where(rng.random(2_000) < 0.2, 1, rng.integers(1, 3_000, 2_000))
    real = pd.DataFrame({"entry": entry, "exit": entry + at_risk})
    made = Synthesizer().fit(real).sample(2_000)
    assert (made.exit - made.entry).min() == 1


@pytest.mark.parametrize(
    "transform",
    [np.log, np.log1p, lambda x: np.log10(x).round(3), lambda x: (100 / x).round(3), np.cbrt],
)
@pytest.mark.parametrize("outcome", ["wage", "transformed"])
def test_a_number_and_its_transform_agree_whichever_is_the_outcome(transform, outcome, rng):
    table = pd.DataFrame({"arm": rng.integers(0, 2, ROWS)})
    table["wage"] = rng.lognormal(2.5 + 0.2 * table.arm, 0.5).round(2)
    table["transformed"] = transform(table.wage)
    made = Synthesizer(treatment="arm", outcome=outcome, randomized=True).fit(table).sample(ROWS)
    np.testing.assert_allclose(transform(made.wage), made.transformed, rtol=0.011)


def test_a_formula_is_found_behind_a_question_that_few_were_asked(rng):
    table = pd.DataFrame({"age": rng.integers(25, 80, ROWS), "smoker": rng.integers(0, 2, ROWS)})
    table["daily"] = table.smoker * rng.integers(1, 40, ROWS)
    table["started"] = np.where(table.smoker, rng.integers(12, 25, ROWS), np.nan)
    formula = "daily / 20 * (age - started)"
    table["pack_years"] = table.eval(formula).round(1).fillna(0)
    made = Synthesizer().fit(table).sample(ROWS)
    assert (made.pack_years - made.eval(formula).fillna(0)).abs().max() < 0.06


@pytest.mark.parametrize("treatment", ["treated", "obese"])
def test_a_band_of_a_computed_number_agrees_with_it_under_do(treatment, rng):
    table = pd.DataFrame({"cm": rng.normal(170, 9, ROWS).round()})
    table["kg"] = (0.7 * table.cm - 38 + rng.normal(0, 11, ROWS)).round(1)
    table["bmi"] = (1e4 * table.kg / table.cm**2).round(2)
    table["obese"] = (table.bmi >= 30).astype(int)
    table["treated"] = (rng.random(ROWS) < 0.3 + 0.4 * table.obese).astype(int)
    table["y"] = (table.treated + 2 * table.obese + rng.normal(size=ROWS)).round(1)
    covariates = ["obese"] if treatment == "treated" else []
    model = Synthesizer(treatment=treatment, outcome="y", covariates=covariates).fit(table)
    made = model.sample(ROWS, do={treatment: 1})
    assert (made.obese == (made.bmi >= 30)).mean() > 0.99


def test_a_found_rule_does_not_carry_do_to_a_column_that_is_no_effect(rng):
    table = pd.DataFrame({"u": rng.uniform(30, 50, ROWS)})
    table["x"] = table.u - rng.exponential(6, ROWS)
    table["w"] = table.u + rng.exponential(6, ROWS)
    model = Synthesizer(graph=CausalGraph.from_edges([("u", "x"), ("u", "w")])).fit(table.round(1))
    means = model.sample(ROWS, do={"x": 48}).mean()
    assert [means.u, means.w] == pytest.approx([table.u.mean(), table.w.mean()], abs=1)


def test_a_declared_rule_still_finds_room_under_do_on_another_column(rng):
    table = pd.DataFrame({"low": rng.integers(0, 60, ROWS), "high": rng.integers(40, 100, ROWS)})
    table = table.query("high > low + 1")
    table["treated"] = (rng.random(len(table)) < 0.2 + table.low / 100).astype(int)
    table["middle"] = rng.integers(table.low + 1, table.high)
    pairs = [("low", "middle"), ("middle", "high")]
    rules = {"inequalities": [{"left": a, "op": "<", "right": b} for a, b in pairs]}
    model = Synthesizer(tiers=[["low", "high"], ["treated"], ["middle"]], rules=rules).fit(table)
    assert model.sample(5_000, do={"treated": 1}).eval("low < middle < high").all()
