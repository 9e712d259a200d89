"""Follow-up ends by a closing date, in whatever units the entry and the time since are given."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.data.rules import Within

YEAR = 365.25
START = pd.Timestamp("2000-01-01")
CLOSED = 15.5
"""In years since the start."""
PER_YEAR = {"days": YEAR, "months": 12, "years": 1}


def registry(rng, entry, unit, rows=600):
    entered = rng.uniform(0, 15, rows)
    age = rng.integers(40, 90, rows)
    to_death = rng.exponential(8 * np.exp((65 - age) / 25))
    followed = np.minimum(to_death, CLOSED - entered) * PER_YEAR[unit]
    moments = START + pd.to_timedelta(entered * YEAR, "D")
    entries = {
        "year": START.year + entered.astype(int),
        "date": moments.floor("D"),
        "moment": moments.floor("min"),
    }
    return pd.DataFrame(
        {
            "entry": entries[entry],
            "age": age,
            "followed": followed.round(2) if unit == "years" else followed.astype(int),
            "died": (to_death < CLOSED - entered).astype(int),
        }
    )


def last_seen(table, unit):
    """In years since the start."""
    if pd.api.types.is_integer_dtype(table.entry):
        entered = table.entry - START.year
    else:
        entered = (table.entry - START) / pd.Timedelta(days=YEAR)
    return entered + table.followed / PER_YEAR[unit]


@pytest.mark.parametrize(
    ("entry", "unit"),
    [
        ("year", "days"),
        ("year", "months"),
        ("date", "months"),
        ("date", "years"),
        ("moment", "days"),
    ],
)
def test_nobody_is_followed_past_it_and_the_living_are_up_to_it(entry, unit):
    real = registry(np.random.default_rng(0), entry, unit)
    synthetic = Synthesizer().fit(real).sample(1_000)
    truth, found = (last_seen(table, unit) for table in (real, synthetic))
    rounding = 0.1 if entry == "year" or unit == "months" else 0.02
    assert found.max() <= truth.max() + rounding
    assert found[synthetic.died == 0].min() >= truth[real.died == 0].min() - 2 * rounding


def test_the_gate_holds_those_who_are_followed_past_it():
    rng = np.random.default_rng(0)
    real, other = (registry(rng, "year", "months") for _ in range(2))
    assert assess(real, other).finding("impossible_rows").verdict == "pass"
    other.loc[:60, "entry"] = rng.integers(2010, 2015, 61)
    assert assess(real, other).finding("impossible_rows").verdict == "fail"


@pytest.mark.parametrize("seed", range(3))
def test_a_time_that_only_falls_with_the_year_has_none(seed):
    rng = np.random.default_rng(seed)
    year = rng.integers(1990, 2020, 2_000)
    months = rng.gamma(6, 5 + 2 * (2020 - year)).astype(int)
    rules = Synthesizer().describe(pd.DataFrame({"year": year, "months": months})).rules
    sums = [rule for rule in rules if isinstance(rule, Within) and len(rule.columns) > 1]
    assert [rule for rule in sums if min(rule.weights) < -1 and max(rule.weights) < 0] == []
