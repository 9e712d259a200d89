"""Formulas that hold in only some of the rows."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.data.relations import Arithmetic
from causynth.data.settings import TableSettings
from causynth.profiling.schema import infer_schema

RATES = {"reduced": 0.055, "standard": 0.2, "luxury": 0.33}


def bills(rng, rows=600):
    """One total in seven has a fee, or a mistake."""
    gas, power = rng.gamma(4, 20, (2, rows)).round(2)
    is_odd = rng.random(rows) < 1 / 7
    total = (gas + power + is_odd * rng.normal(3, 5, rows)).round(2)
    return pd.DataFrame({"total": total, "gas": gas, "power": power})


def adds_up(table):
    return (table["total"] - table["gas"] - table["power"]).abs() < 0.001


def sales(rng, rows=900, rates=RATES):
    kind = rng.choice(list(rates), rows)
    net = rng.lognormal(5, 0.6, rows).round(2)
    tax = (net * pd.Series(kind).map(rates)).round(2)
    return pd.DataFrame({"tax": tax, "kind": kind, "net": net})


def is_taxed_rightly(table, rates=RATES):
    return (table["tax"] - table["net"] * table["kind"].map(rates).astype(float)).abs() < 0.011


def orders(rng, rows=600):
    """A third have a discount."""
    price = rng.uniform(5, 50, rows).round(2)
    count = rng.integers(2, 30, rows)
    paid_share = np.where(rng.random(rows) < 1 / 3, rng.uniform(0.7, 0.95, rows), 1)
    paid = (price * count * paid_share).round(2)
    return pd.DataFrame({"paid": paid, "price": price, "count": count})


def is_full_price(table):
    return (table["paid"] - table["price"] * table["count"]).abs() < 0.001


def unrounded(rng, rows=600):
    a, b, c = rng.normal(10, 2, (3, rows))
    d = a + b - c + (rng.random(rows) < 0.3) * rng.normal(0, 1, rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d})


def is_balanced(table):
    return (table["a"] + table["b"] - table["c"] - table["d"]).abs() < 1e-9


@pytest.mark.parametrize(
    ("simulate", "holds"),
    [
        (bills, adds_up),
        (sales, is_taxed_rightly),
        (orders, is_full_price),
        (unrounded, is_balanced),
    ],
)
def test_a_formula_holds_as_often_as_in_the_real_rows(simulate, holds):
    real = simulate(np.random.default_rng(0))
    synthetic = Synthesizer().fit(real).sample(len(real))
    assert holds(synthetic).mean() == pytest.approx(holds(real).mean(), abs=0.07)
    assert assess(real, synthetic).finding("usual_formulas").verdict == "pass"


@pytest.mark.parametrize("rates", [RATES, RATES | {"books": 0.055, "tools": 0.2}])
def test_a_level_that_settles_the_rate_never_gets_another(rates):
    """With a rate for each kind, the kind is computed from the other two. Otherwise it is drawn."""
    rng = np.random.default_rng(4)
    real, fresh = sales(rng, 300, rates), sales(rng, 1000, rates)
    assert is_taxed_rightly(Synthesizer().fit(real).sample(2000), rates).all()
    mixed_up = fresh.assign(kind=fresh["kind"].mask(fresh.index < 200, "reduced"))
    assert assess(real, fresh).finding("impossible_rows").verdict == "pass"
    assert assess(real, mixed_up).finding("impossible_rows").verdict == "fail"


def test_a_rare_level_keeps_its_rate():
    rng = np.random.default_rng(5)
    real = sales(rng, 2000)
    real = real[(real["kind"] != "luxury") | (rng.random(len(real)) < 0.12)]
    assert is_taxed_rightly(Synthesizer().fit(real).sample(2000)).all()


@pytest.mark.parametrize(
    "declared",
    [{"treatment": "arm", "outcome": "tax", "randomized": True}, {"person": "id", "time": "month"}],
)
def test_an_outcome_or_a_series_keeps_its_rate_too(declared):
    rates = RATES | {"books": 0.055, "tools": 0.2}
    rng = np.random.default_rng(6)
    rows = np.arange(600)
    others = {"arm": rng.integers(0, 2, 600)}
    if "person" in declared:
        others = {"id": rows // 3, "month": rows % 3}
    real = sales(rng, 600, rates).assign(**others)
    synthetic = Synthesizer(**declared).fit(real).sample(600)
    assert is_taxed_rightly(synthetic, rates).mean() > 0.99
    mixed_up = synthetic.assign(kind=rng.permutation(synthetic["kind"]))
    assert assess(real, mixed_up, **declared).finding("impossible_rows").verdict == "fail"


@pytest.mark.parametrize(("unit", "units", "size"), [("cluster", 20, 40), ("person", 100, 4)])
def test_one_large_unit_s_own_rate_is_not_released(unit, units, size):
    rng = np.random.default_rng(0)
    owners = np.append(np.zeros(units * size // 5, int), np.arange(1, units).repeat(size))
    rates = rng.uniform(0.1, 0.4, units).round(4)
    net = rng.lognormal(6, 0.6, len(owners)).round(2)
    real = pd.DataFrame({"id": owners, "net": net, "fee": (net * rates[owners]).round(2)})
    synthetic = Synthesizer(**{unit: "id"}).fit(real).sample(len(real))
    has_the_rate = (synthetic["fee"] / synthetic["net"] - rates[0]).abs() < 0.0001
    assert has_the_rate.mean() < 0.02


@pytest.mark.parametrize("seed", range(8))
def test_small_counts_meet_none_by_luck(seed):
    table = pd.DataFrame(np.random.default_rng(seed).poisson(8, (60, 12))).add_prefix("x")
    assert infer_schema(table, TableSettings()).usual_formulas == []


def test_it_is_solved_for_the_column_that_is_declared_last():
    real = bills(np.random.default_rng(1))
    model = Synthesizer(strategy="sequential", order=["total", "gas", "power"]).fit(real)
    assert adds_up(model.sample(1000)).mean() > 0.7


def test_it_holds_in_visits():
    rng = np.random.default_rng(2)
    real = bills(rng, 1200).assign(id=np.arange(1200) // 4, month=np.arange(1200) % 4)
    synthetic = Synthesizer(person="id", time="month").fit(real).sample(1200)
    assert adds_up(synthetic).mean() == pytest.approx(6 / 7, abs=0.07)


def test_the_gate_holds_a_table_that_lost_it_unless_it_is_struck_out():
    rng = np.random.default_rng(3)
    real, fresh = bills(rng), bills(rng)
    blurred = fresh.assign(total=(fresh["total"] + rng.normal(0, 1, len(fresh))).round(2))
    assert assess(real, fresh).finding("usual_formulas").verdict == "pass"
    assert assess(real, blurred).finding("usual_formulas").verdict == "fail"
    rules = {"ignore": [["total", "gas", "power"]]}
    assert assess(real, blurred, rules=rules).finding("usual_formulas") is None


@pytest.mark.parametrize("seed", range(5))
def test_close_fits_and_heaped_numbers_show_none(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(100, 30, (2, 400))
    close = {"a": a, "b": b, "sum": a + b + rng.normal(0, 2, 400), "half": a / 2 + b / 30}
    heaped = {name: 5 * rng.poisson(8, 400) for name in ("x", "y", "z")}
    table = pd.DataFrame(close | heaped).round()
    assert infer_schema(table, TableSettings()).usual_formulas == []


@pytest.mark.parametrize(
    ("form", "weights", "times"),
    [("sum", [1, -1], 1), ("sum", [0.2], 1), ("product", [1, 1], 1), ("product", [1, -1], 100)],
)
def test_a_formula_solved_for_a_source_gives_that_source(form, weights, times):
    sources = ["a", "b"][: len(weights)]
    formula = Arithmetic(form=form, column="y", sources=sources, weights=weights, times=times)
    values = dict(zip("ab", np.random.default_rng(0).uniform(1, 9, (2, 20)), strict=True))
    values["y"] = formula.compute(values)
    for name in sources:
        np.testing.assert_allclose(formula.solved_for(name).compute(values), values[name])
