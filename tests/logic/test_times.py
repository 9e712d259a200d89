"""Dates keep their order and their distances, and cells are filled only during follow-up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lawful import registry

from causynth import Synthesizer, assess
from causynth.logic.edges import roundest_between


def days(numbers):
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(numbers, "D")


def interviews(seed, rows=800):
    """About an hour each, in the daytime of a year."""
    rng = np.random.default_rng(seed)
    start = days(rng.integers(0, 365, rows) + rng.uniform(9, 19, rows) / 24).round("s")
    hours = rng.lognormal(0.2, 0.2, rows) + 300 * (rng.random(rows) < 0.005)
    end = (start + pd.to_timedelta(hours, "h")).round("s")
    return pd.DataFrame({"start": start, "end": end, "age": rng.integers(18, 90, rows)})


def quartiles_of_hours(table):
    return ((table.end - table.start) / pd.Timedelta("1h")).quantile([0.25, 0.5, 0.75]).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_dates_keep_an_order_that_chance_would_seldom_break(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 1_000, 150)
    last = np.where(rng.random(150) < 0.75, 1_800, rng.integers(entry, 1_800))
    event = np.where(rng.random(150) < 0.12, rng.integers(entry, last + 1), np.nan)
    real = pd.DataFrame({"entry": days(entry), "last": days(last), "event": days(event)})
    made = Synthesizer().fit(real).sample(1_500)
    assert made.event.notna().sum() > 50
    assert not (made.entry > made["last"]).any()
    assert not ((made.event < made.entry) | (made.event > made["last"])).any()


@pytest.mark.parametrize("seed", range(2))
def test_a_short_time_between_two_moments_is_kept(seed):
    real = interviews(seed)
    made = Synthesizer().fit(real).sample(len(real))
    assert quartiles_of_hours(made) == pytest.approx(quartiles_of_hours(real), rel=0.1)
    for name in ("start", "end"):
        assert made[name].dt.hour.isin(real[name].dt.hour).mean() > 0.995


def test_the_gate_holds_wrong_times_between_dates():
    real, fresh = interviews(0), interviews(1)
    doubled = fresh.assign(end=fresh.start + 2 * (fresh.end - fresh.start))
    assert assess(real, fresh).finding("durations").verdict == "pass"
    assert assess(real, doubled).finding("durations").verdict == "fail"


def followed(seed, rows=400):
    rng = np.random.default_rng(seed)
    week = np.minimum(rng.integers(1, 150, rows), 52)
    table = pd.DataFrame({"week": week})
    for visit in (13, 26, 39):
        table[f"pain_{visit}"] = np.where(week >= visit, rng.integers(0, 3, rows), np.nan)
    return table


def filled_wrongly(table):
    wrong = [table[f"pain_{visit}"].notna() != (table.week >= visit) for visit in (13, 26, 39)]
    return np.any(wrong, axis=0)


@pytest.mark.parametrize("seed", range(2))
def test_a_visits_cell_is_filled_just_if_follow_up_reached_it(seed):
    made = Synthesizer().fit(followed(seed)).sample(2_000)
    assert filled_wrongly(made).mean() < 0.005


def test_the_gate_holds_cells_after_the_end_of_follow_up():
    real, fresh = followed(0), followed(1)
    early = fresh.assign(week=fresh.week.where(fresh.week == 52, (fresh.week - 8).clip(1)))
    assert assess(real, fresh).finding("impossible_rows").verdict == "pass"
    assert assess(real, early).finding("impossible_rows").verdict == "fail"


@given(st.floats(-1e6, 1e6), st.floats(1e-6, 1e6))
def test_a_cut_is_neither_of_its_neighbours(below, gap):
    assert below < roundest_between(below, below + gap) < below + gap


def test_a_count_of_days_stays_within_two_dates():
    rng = np.random.default_rng(0)
    start = rng.integers(0, 900, 800)
    stay = rng.integers(1, 60, 800)
    real = pd.DataFrame({"start": days(start), "end": days(start + stay)})
    real["days_in_care"] = rng.integers(0, stay + 1)
    made = Synthesizer().fit(real).sample(2_000)
    assert (made.days_in_care <= (made.end - made.start).dt.days).all()


@pytest.mark.parametrize("role", ["treatment", "covariate"])
def test_a_weekend_that_is_a_cause_agrees_with_its_date_and_keeps_its_effect(role):
    rng = np.random.default_rng(0)
    rows = 1_500
    real = pd.DataFrame({"admitted": days(rng.integers(0, 1_400, rows))})
    real["weekend"] = (real.admitted.dt.day_of_week > 4).astype(int)
    real["month"] = real.admitted.dt.month
    real["scanned"] = (rng.random(rows) < 0.7 - 0.5 * real.weekend).astype(int)
    real["stay"] = (8 + 2 * real.weekend - real.scanned + rng.normal(0, 0.5, rows)).round(1)
    treatment, covariates, effect = {
        "treatment": ("weekend", ["month"], 2.5),
        "covariate": ("scanned", ["weekend", "month"], -1),
    }[role]
    model = Synthesizer(treatment=treatment, outcome="stay", covariates=covariates).fit(real)
    plain = model.sample(rows)
    without, treated = (model.sample(rows, do={treatment: level}) for level in (0, 1))
    for made in (plain, without, treated):
        assert (made.weekend == (made.admitted.dt.day_of_week > 4)).all()
        assert (made.month == made.admitted.dt.month).all()
    assert treated.stay.mean() - without.stay.mean() == pytest.approx(effect, abs=0.2)


@pytest.mark.parametrize("order", [["day", "year", "place"], ["year", "place", "day"]])
def test_a_date_gives_its_parts_though_they_add_up_to_it(order):
    day = pd.date_range("1994-01-01", "2003-12-31")
    real = pd.DataFrame({"day": day, "year": day.year, "place": day.day_of_year})[order]
    real["calls"] = np.random.default_rng(0).poisson(40, len(real))
    fake = Synthesizer().fit(real).sample(2_000)
    assert (fake.year == fake.day.dt.year).all()
    assert (fake.place == fake.day.dt.day_of_year).all()


@pytest.mark.parametrize("seed", range(2))
def test_with_dropouts_as_many_are_followed_to_the_closing_date(seed):
    rng = np.random.default_rng(seed)
    real = registry(rng, 1_200).table.assign(arm=rng.integers(2, size=1_200))
    to_dropout = np.ceil(rng.exponential(6_000, 1_200)).astype(int)
    real["died"] *= real.days <= to_dropout
    real["days"] = np.minimum(real.days, to_dropout)
    model = Synthesizer(treatment="arm", outcome="days", event="died", randomized=True).fit(real)

    def last_seen(table):
        return table.entered + pd.to_timedelta(table.days, "D")

    closed = last_seen(real).max()
    for table in (model.sample(1_200), model.counterfactual(real, do={"arm": 1})):
        assert last_seen(table).max() == closed
        shares = [(last_seen(each) == closed).mean() for each in (table, real)]
        assert shares[0] == pytest.approx(shares[1], abs=0.05)
        assert table.entered.min() > real.entered.min() - pd.Timedelta(days=365)
