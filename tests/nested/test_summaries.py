"""A column that sums up a unit's rows is true of the synthetic rows too."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess

LINKS = {"orders": {"key": "id"}, "items": {"key": "order_id", "parent": "orders"}}


def schools(seed):
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(80), rng.integers(8, 20, 80))
    table = pd.DataFrame({"school": school})
    table["wealth"] = (rng.normal(size=80)[school] + rng.normal(size=len(school))).round(2)
    table["school_wealth"] = table.groupby("school").wealth.transform("mean")
    table["own_part"] = table.wealth - table.school_wealth
    table["score"] = (table.wealth + table.school_wealth + rng.normal(size=len(school))).round(1)
    return table


def visits(seed):
    rng = np.random.default_rng(seed)
    id = np.repeat(np.arange(300), rng.integers(1, 7, 300))
    table = pd.DataFrame({"patient_id": id, "day": rng.integers(5, 60, len(id))})
    table["day"] = table.groupby("patient_id").day.cumsum()
    table["sbp"] = (rng.normal(130, 10, 300)[id] + rng.normal(0, 8, len(id))).round()
    of_patient = table.groupby("patient_id").sbp
    return table.assign(visits=of_patient.transform("size"), final=of_patient.transform("last"))


def shop(seed):
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame({"id": np.arange(400), "age": rng.integers(18, 80, 400)})
    customers["orders"] = rng.poisson(customers.age / 25)
    orders = pd.DataFrame({"id": np.repeat(customers.id, customers.orders).to_numpy()})
    orders["order_id"] = np.arange(len(orders))
    items = pd.DataFrame({"order_id": np.repeat(orders.order_id, rng.integers(1, 5, len(orders)))})
    items = items.assign(price=rng.gamma(4, 5, len(items)).round(2)).reset_index(drop=True)
    orders["total"] = items.groupby("order_id").price.sum().round(2)
    customers["spent"] = orders.groupby("id").total.sum().round(2)
    return {"synthetic": customers.fillna(0), "orders": orders, "items": items}


def share_true(cells, statistics):
    return np.isclose(cells, statistics, rtol=0, atol=0.006).mean()


@pytest.mark.parametrize("seed", [0, 1])
def test_a_clusters_mean_is_that_of_its_rows(seed):
    real = schools(seed)
    made = Synthesizer(cluster="school").fit(real).sample(1_000)
    assert share_true(made.school_wealth, made.groupby("school").wealth.transform("mean")) == 1
    assert share_true(made.own_part, made.wealth - made.school_wealth) == 1
    assert made.school_wealth.std() == pytest.approx(real.school_wealth.std(), rel=0.2)


def test_a_persons_count_and_last_value_are_those_of_their_visits():
    real = visits(0)
    model = Synthesizer().fit(real)
    for made in (model.sample(people=300), model.counterfactual(real, do={})):
        of_patient = made.groupby("patient_id").sbp
        assert share_true(made.visits, of_patient.transform("size")) == 1
        assert share_true(made.final, of_patient.transform("last")) == 1


def test_totals_add_up_through_three_tables():
    real = shop(0)
    model = Synthesizer(linked=LINKS).fit(real["synthetic"], {name: real[name] for name in LINKS})
    made = model.sample_tables(people=400)
    customers = made["synthetic"].set_index("id")
    of_customer = made["orders"].groupby("id").total.agg(["size", "sum"])
    of_customer = of_customer.reindex(customers.index, fill_value=0)
    of_order = made["items"].groupby("order_id").price.sum()
    assert share_true(customers.orders, of_customer["size"]) > 0.99
    assert share_true(customers.spent, of_customer["sum"]) > 0.98
    assert share_true(made["orders"].total, of_order) > 0.99
    assert customers.spent.mean() == pytest.approx(real["synthetic"].spent.mean(), rel=0.15)
    pd.testing.assert_frame_equal(model.sample(people=400), made["synthetic"])


def test_the_gate_holds_a_table_whose_summaries_are_untrue():
    real, fresh = visits(0), visits(1)
    untrue = fresh.assign(final=fresh.groupby("patient_id").sbp.transform("first"))
    assert assess(real, fresh).finding("impossible_rows").verdict == "pass"
    held = assess(real, untrue).finding("impossible_rows")
    assert (held.verdict, '"final", "sbp"' in held.detail) == ("fail", True)
    struck_out = assess(real, untrue, rules={"ignore": [["final", "sbp"]]})
    assert struck_out.finding("impossible_rows").verdict == "pass"


@pytest.mark.parametrize("column", ["orders", "spent"])
def test_the_gate_holds_a_total_without_rows_to_add_up(column):
    real, fresh = shop(0), shop(1)
    customers = fresh["synthetic"]
    untrue = customers[column].mask((customers.orders == 0) & (customers.id % 2 == 0), 3)
    wrong = fresh | {"synthetic": customers.assign(**{column: untrue})}
    if column == "orders":
        real, fresh, wrong = (
            tables | {"synthetic": tables["synthetic"].drop(columns="spent")}
            for tables in (real, fresh, wrong)
        )
    assert assess(real, fresh, linked=LINKS).finding("impossible_rows").verdict == "pass"
    held = assess(real, wrong, linked=LINKS).finding("impossible_rows")
    assert held.verdict == "fail"
    assert f'"{column}" and who has rows in "orders"' in held.detail


def test_a_column_that_is_merely_close_is_no_summary():
    real = schools(0).drop(columns="own_part")
    real["school_wealth"] += np.random.default_rng(0).normal(0, 0.02, 80)[real.school]
    assert not Synthesizer(cluster="school").describe(real).summaries


def test_a_statistic_that_merely_rounds_to_a_flag_is_no_summary():
    plays = np.repeat(np.arange(200) % 3 == 0, 2)
    real = pd.DataFrame({"patient_id": np.repeat(np.arange(200), 2), "term": [1, 2] * 200})
    real = real.assign(plays=plays.astype(int), in_season=(plays & (real.term == 1)).astype(int))
    made = Synthesizer().fit(real).sample(people=200)
    assert made.plays.mean() == pytest.approx(1 / 3, abs=0.08)


def test_totals_stay_true_under_a_condition_on_them():
    real = shop(0)
    model = Synthesizer(linked=LINKS).fit(real["synthetic"], {name: real[name] for name in LINKS})
    made = model.sample_tables(people=200, given={"spent": {"min": 150}})
    customers = made["synthetic"].set_index("id")
    totals = made["orders"].groupby("id").total.sum().reindex(customers.index)
    assert customers.spent.min() >= 150
    assert share_true(customers.spent, totals) > 0.95


def test_a_counterfactual_sums_up_whole_units_only():
    real = visits(0)
    real["arm"] = real.patient_id % 2
    real["sbp"] -= 10 * real.arm
    real["final"] -= 10 * real.arm
    model = Synthesizer(treatment="arm", outcome="sbp", randomized=True).fit(real)
    whole = model.counterfactual(real, do={"arm": 1})
    assert share_true(whole.final, whole.groupby("patient_id").sbp.transform("last")) == 1
    firsts = real[real.visits > 1].groupby("patient_id").head(1)
    assert (model.counterfactual(firsts, do={"arm": 1}).visits > 1).mean() > 0.9
    assert model.counterfactual(real.iloc[:0], do={"arm": 1}).empty


def test_a_table_without_ids_is_not_judged_by_summaries():
    result = assess(visits(0), visits(1).drop(columns="patient_id"))
    verdicts = [result.finding(id).verdict for id in ("impossible_rows", "nesting")]
    assert verdicts == ["pass", "inconclusive"]


def elections(seed):
    rng = np.random.default_rng(seed)
    district = np.repeat(np.arange(200), rng.integers(2, 6, 200))
    votes = pd.Series(rng.gamma(2, 2_000, len(district)).round() + 1)
    of_district = votes.groupby(district)
    table = pd.DataFrame({"district": district, "votes": votes})
    table["share"] = (100 * votes / of_district.transform("sum")).round(1)
    table["place"] = of_district.rank(ascending=False, method="first")
    return table.assign(won=(votes == of_district.transform("max")).astype(int))


@pytest.mark.parametrize("column", ["share", "place", "won"])
def test_a_rows_standing_is_that_among_its_units_rows(column):
    real = elections(0)[["district", "votes", column]]
    made = Synthesizer(cluster="district").fit(real).sample(600)
    votes = made.groupby("district").votes
    truth = {
        "share": (100 * made.votes / votes.transform("sum")).round(1),
        "place": votes.rank(ascending=False),
        "won": made.votes == votes.transform("max"),
    }
    assert share_true(made[column], truth[column].astype(float)) > 0.99

    fresh = elections(1)[real.columns]
    untrue = fresh.assign(votes=fresh.groupby("district").votes.transform(np.roll, 1))
    findings = [assess(real, each, cluster="district") for each in (fresh, untrue)]
    assert [each.finding("impossible_rows").verdict for each in findings] == ["pass", "fail"]


def test_the_minutes_of_a_diary_add_up_to_a_day():
    rng = np.random.default_rng(0)
    minutes = rng.multinomial(1_440, rng.dirichlet([20, 12, 3, 8], 300))
    real = pd.DataFrame({"person_id": np.arange(1_200) // 4, "minutes": minutes.ravel()})
    real["activity"] = ["sleep", "work", "care", "leisure"] * 300
    made = Synthesizer().fit(real).sample(people=300)
    assert set(made.groupby("person_id").minutes.sum()) == {1_440}
    means = [table.groupby("activity").minutes.mean().tolist() for table in (real, made)]
    assert means[1] == pytest.approx(means[0], abs=10)


def test_a_change_is_that_since_the_visit_before():
    def two_years(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"person_id": np.arange(120) // 2, "year": [1972, 1978] * 60})
        table[["a", "b"]] = rng.integers(10, 80, (120, 2))
        table["log_b"] = np.log(table.b)
        return table.join(table.groupby("person_id")[["a", "log_b"]].diff().add_prefix("rise_"))

    made = Synthesizer().fit(two_years(0)).sample(people=200)
    later = made.dropna()
    rises = made.groupby("person_id")[["a", "log_b"]].diff().dropna()
    assert share_true(later.rise_a, rises.a) == share_true(later.rise_log_b, rises.log_b) == 1
    untrue = two_years(1).assign(rise_a=two_years(2).rise_a)
    assert assess(two_years(0), untrue).finding("impossible_rows").verdict == "fail"


def test_a_place_that_is_the_outcome_follows_its_cause_and_repeats_in_no_race():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"race": np.arange(800) // 8, "shoes": rng.integers(2, size=800)})
    real["place"] = pd.Series(rng.normal(-real.shoes)).groupby(real.race).rank().astype(int)
    trial = {"treatment": "shoes", "outcome": "place", "randomized": True}
    made = Synthesizer(cluster="race", **trial).fit(real).sample(800)
    assert not made.duplicated(["race", "place"]).any()
    means = [table.groupby("shoes").place.mean().tolist() for table in (real, made)]
    assert means[1] == pytest.approx(means[0], abs=0.2)


def households(rng):
    home = np.repeat(np.arange(300), rng.integers(1, 6, 300))
    table = pd.DataFrame({"home": home, "age": rng.integers(0, 80, len(home))})
    table["state"] = rng.choice(["well", "ill", "away"], len(home), p=[0.7, 0.2, 0.1])
    return table


OF_HOUSEHOLDS = {
    "children": lambda table: (table.age < 18).groupby(table.home).transform("sum"),
    "any ill": lambda table: np.where(
        (table.state == "ill").groupby(table.home).transform("any"), "yes", "no"
    ),
    "centred age": lambda table: (table.age - table.groupby("home").age.transform("mean")).round(2),
}


@pytest.mark.parametrize("name", OF_HOUSEHOLDS)
def test_tallies_and_deviations_are_true_of_the_synthetic_households(name):
    real = households(np.random.default_rng(0))
    real[name] = OF_HOUSEHOLDS[name](real)
    made = Synthesizer(cluster="home").fit(real).sample(len(real))
    assert (made[name] == OF_HOUSEHOLDS[name](made)).mean() > 0.99


def test_the_gate_holds_households_whose_children_are_miscounted():
    rng = np.random.default_rng(0)
    real, other = (households(rng) for _ in range(2))
    real["children"] = OF_HOUSEHOLDS["children"](real)
    other["children"] = OF_HOUSEHOLDS["children"](other.assign(age=other.age + 3))
    verdicts = {each.id: each.verdict for each in assess(real, other, cluster="home").findings}
    assert verdicts["impossible_rows"] == "fail"


def test_a_trait_that_parts_a_measurement_is_no_tally_of_it():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"patient_id": np.arange(600) // 3, "visit": np.arange(600) % 3})
    real["sex"] = rng.choice(["F", "M"], 200)[real.patient_id]
    real["hormone"] = np.where(real.sex == "F", rng.uniform(0, 3, 600), rng.uniform(9, 30, 600))
    assert not Synthesizer().describe(real.round(1)).summaries
