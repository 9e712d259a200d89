"""Rows of different linked tables that come from one encounter stay together."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer

LINKS = {name: {"key": "id", "time": "day"} for name in ("labs", "drugs")}


def records(rng, at_encounters, people=500):
    """Labs at irregular visits. Statins start on a lab's day, and other drugs at any time."""
    main = pd.DataFrame({"id": np.arange(people) + 1, "age": rng.integers(30, 85, people)})
    labs = []
    drugs = []
    for person in main.id:
        days = np.cumsum(rng.integers(60, 500, rng.integers(3, 8)))
        labs += [(person, day, round(rng.normal(5, 1), 1)) for day in days]
        for day in np.sort(rng.choice(days, rng.integers(1, 4), replace=False)):
            is_statin = rng.random() < at_encounters
            start = day if is_statin else day + rng.integers(-55, 55)
            drugs.append((person, start, "statin" if is_statin else "other"))
    drugs = pd.DataFrame(drugs, columns=["id", "day", "drug"])
    drugs["until"] = drugs.day + rng.integers(20, 40, len(drugs))
    return main, {"labs": pd.DataFrame(labs, columns=["id", "day", "ldl"]), "drugs": drugs}


def is_on_a_labs_day(tables):
    days = pd.MultiIndex.from_frame(tables["labs"][["id", "day"]])
    return pd.MultiIndex.from_frame(tables["drugs"][["id", "day"]]).isin(days)


def test_a_drug_starts_on_a_labs_day_as_often_as_it_really_does():
    main, real = records(np.random.default_rng(0), at_encounters=0.6)
    made = Synthesizer(linked=LINKS).fit(main, real).sample_tables(people=1_500)
    drugs = made["drugs"]
    is_met = is_on_a_labs_day(made)
    assert is_met.mean() == pytest.approx(is_on_a_labs_day(real).mean(), abs=0.1)
    assert (drugs.drug[is_met] == "statin").mean() > 0.9
    assert (drugs.until - drugs.day).between(15, 45).mean() > 0.97
    assert drugs.groupby("id").day.is_monotonic_increasing.all()


def test_tables_that_keep_their_own_times_are_not_brought_together():
    rng = np.random.default_rng(0)
    main, real = records(rng, at_encounters=0)
    real["drugs"][["day", "until"]] += rng.integers(0, 400, (len(real["drugs"]), 1))
    made = Synthesizer(linked=LINKS).fit(main, real).sample_tables(people=1_500)
    assert is_on_a_labs_day(made).mean() < 0.03


def test_a_reading_that_is_entered_twice_is_repeated_exactly():
    """Such rows are few among all, but they are all the rows with the same test before them."""
    rng = np.random.default_rng(0)
    rows = []
    for person in range(600):
        for day in np.cumsum(rng.integers(60, 500, 4)):
            weight = round(rng.normal(80, 10), 1)
            rows += [(person, day, "weight", weight)] * (1 + (rng.random() < 0.03))
            rows.append((person, day, "sodium", round(rng.normal(140, 2), 1)))
    real = pd.DataFrame(rows, columns=["patient_id", "day", "test", "value"])
    made = Synthesizer(time="day").fit(real).sample(people=1_200)
    weights = made[made.test == "weight"]
    twice = weights.duplicated(["patient_id", "day"])
    assert twice.sum() > 50
    assert weights.duplicated()[twice].mean() > 0.8
