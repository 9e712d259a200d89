"""Simulated tables with logic in them, each with a function that marks its impossible rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Lawful:
    table: pd.DataFrame
    impossible: Callable[[pd.DataFrame], pd.Series]


def relapses(rng, rows):
    """Relapse-free time is the follow-up if there is no relapse, and never longer."""
    nodes = rng.poisson(2, rows)
    to_relapse = rng.exponential(3000 / (1 + 0.3 * nodes))
    to_death = np.minimum(to_relapse + rng.exponential(900, rows), rng.exponential(12_000, rows))
    to_end = rng.uniform(1500, 5000, rows)
    followed = np.minimum(to_death, to_end)
    table = pd.DataFrame(
        {
            "nodes": nodes,
            "relapse_day": np.ceil(np.minimum(to_relapse, followed)).astype(int),
            "relapsed": (to_relapse < followed).astype(int),
            "last_day": np.ceil(followed).astype(int),
            "died": (to_death < to_end).astype(int),
        }
    )

    def impossible(t):
        is_cut_short = (t.relapsed == 0) & (t.relapse_day != t.last_day)
        return (t.relapse_day > t.last_day) | is_cut_short

    return Lawful(table, impossible)


def registry(rng, rows):
    """Everyone is followed until they die, or else to the day on which the registry closed."""
    closed = pd.Timestamp("2014-04-24")
    days_left = rng.integers(400, 3400, rows)
    age = rng.integers(40, 90, rows)
    to_death = np.ceil(rng.exponential(4000 * np.exp((65 - age) / 20))).astype(int)
    table = pd.DataFrame(
        {
            "entered": closed - pd.to_timedelta(days_left, "D"),
            "age": age,
            "days": np.minimum(to_death, days_left),
            "died": (to_death < days_left).astype(int),
        }
    )

    def impossible(t):
        last_seen = t.entered + pd.to_timedelta(t.days, "D")
        return (last_seen > closed) | ((t.died == 0) & (last_seen != closed))

    return Lawful(table, impossible)


def running_totals(rng, rows):
    rate = rng.gamma(4, 1, (rows, 1))
    totals = rng.gamma(1, rate, (rows, 4)).cumsum(axis=1).round(1)
    table = pd.DataFrame(totals, columns=["q1", "q2", "q3", "q4"])
    return Lawful(table, lambda t: (t.diff(axis=1) < 0).any(axis=1))


def low_and_high(rng, rows):
    pair = np.sort(rng.normal(50, 10, (rows, 2)), axis=1).round(1)
    table = pd.DataFrame({"low": pair[:, 0], "high": pair[:, 1], "other": rng.normal(size=rows)})
    return Lawful(table.round(2), lambda t: t.low > t.high)


def tenure(rng, rows):
    age = rng.integers(18, 66, rows)
    years = np.floor(rng.random(rows) * (age - 17)).astype(int)
    pay = (30 + 0.8 * years + rng.normal(0, 6, rows)).round(1)
    table = pd.DataFrame({"age": age, "tenure": years, "pay": pay})
    return Lawful(table, lambda t: t.tenure > t.age - 18)


def amounts(rng, rows):
    price = rng.lognormal(2, 0.6, rows).round(2)
    quantity = 1 + rng.poisson(30 / np.sqrt(price))
    amount = (price * quantity).round(2)
    table = pd.DataFrame({"price": price, "quantity": quantity, "amount": amount})
    return Lawful(table, lambda t: (t.amount - t.price * t.quantity).abs() > 0.0051)


def per_cent_change(rng, rows):
    baseline = rng.normal(140, 15, rows).round()
    change = (rng.normal(-5, 9, rows) - 0.2 * (baseline - 140)).round()
    per_cent = (100 * change / baseline).round(1)
    table = pd.DataFrame({"baseline": baseline, "change": change, "per_cent": per_cent})
    return Lawful(table, lambda t: (t.per_cent - 100 * t.change / t.baseline).abs() > 0.051)


def invoices(rng, rows):
    table = amounts(rng, rows).table.drop(columns="amount")
    table["discount"] = rng.choice([0, 5, 10, 25], rows)
    table["shipping"] = rng.choice([0, 4.99, 9.99], rows)

    def due(t):
        return t.price * t.quantity * (1 - t.discount / 100) + t.shipping

    return Lawful(table.assign(due=due(table).round(2)), lambda t: (t.due - due(t)).abs() > 0.0051)


def shares(rng, rows):
    table = pd.DataFrame({"hits": rng.poisson(40, rows), "misses": rng.integers(1, 90, rows)})

    def share(t):
        return 100 * t.hits / (t.hits + t.misses)

    table["share"] = share(table).round(1)
    return Lawful(table, lambda t: (t.share - share(t)).abs() > 0.051)


def success_rates(rng, rows):
    """Many rates are exactly 1."""
    tries = rng.integers(1, 40, rows)
    table = pd.DataFrame({"tries": tries, "hits": rng.binomial(tries, rng.beta(2, 1, rows))})
    table["rate"] = (table.hits / tries).round(3)
    return Lawful(
        table, lambda t: (t.hits > t.tries) | ((t.rate - t.hits / t.tries).abs() > 5.1e-4)
    )


def ages(rng, rows):
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1_400, rows), unit="D")
    born = seen - pd.to_timedelta(rng.integers(7_000, 30_000, rows), unit="D")
    table = pd.DataFrame({"born": born, "seen": seen})

    def age(t):
        is_before_birthday = t.seen.dt.strftime("%m%d") < t.born.dt.strftime("%m%d")
        return t.seen.dt.year - t.born.dt.year - is_before_birthday

    return Lawful(table.assign(age=age(table)), lambda t: t.age != age(t))


def parts_of_a_whole(rng, rows):
    beds = rng.integers(40, 400, rows)
    shares = rng.dirichlet([2, 3, 1], rows)
    parts = np.floor(beds[:, None] * shares).astype(int)
    table = pd.DataFrame({"beds": beds, "surgical": parts[:, 0], "medical": parts[:, 1]})
    return Lawful(table, lambda t: t.surgical + t.medical > t.beds)


def schools(rng, rows):
    school = rng.choice(["mixed", "boys", "girls"], rows, p=[0.55, 0.15, 0.3])
    is_girl = np.where(school == "mixed", rng.random(rows) < 0.5, school == "girls")
    score = (rng.normal(size=rows) + 0.3 * is_girl).round(2)
    table = pd.DataFrame({"sex": np.where(is_girl, "F", "M"), "score": score, "school": school})
    return Lawful(table, lambda t: (t.school + t.sex).isin(["boysF", "girlsM"]))


def smokers(rng, rows):
    age = rng.integers(20, 80, rows)
    smokes = rng.random(rows) < 0.2 + age / 300
    a_day = np.where(smokes, 1 + rng.negative_binomial(3, 0.2, rows), 0)
    status = np.where(smokes, "current", rng.choice(["never", "former"], rows))
    table = pd.DataFrame({"age": age, "a_day": a_day, "status": status})
    return Lawful(table, lambda t: (t.status == "current") != (t.a_day > 0))


def hypertension(rng, rows):
    systolic = rng.normal(130, 15, rows).round()
    diastolic = (0.4 * systolic + rng.normal(30, 8, rows)).round()
    table = pd.DataFrame({"systolic": systolic, "diastolic": diastolic})
    table["treated"] = rng.random(rows) < 0.15

    def is_high(t):
        return (t.systolic >= 140) | (t.diastolic >= 90) | t.treated

    return Lawful(table.assign(high=is_high), lambda t: t.high != is_high(t))


def appointments(rng, rows):
    days = pd.bdate_range("2024-01-01", "2024-12-31")[rng.integers(0, 260, rows)]
    minutes = pd.to_timedelta(rng.integers(8 * 60, 17 * 60, rows), unit="min")
    table = pd.DataFrame({"at": days + minutes, "age": rng.integers(20, 80, rows)})
    return Lawful(table, lambda t: (t["at"].dt.day_of_week > 4) | ~t["at"].dt.hour.between(8, 16))


def calendar(rng, rows):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1_400, rows), unit="D")
    table = pd.DataFrame({"year": day.year, "weekday": day.day_name(), "day": day})
    table["calls"] = rng.poisson(np.where(day.day_of_week < 5, 40, 15))

    def impossible(t):
        return (t.year != t.day.dt.year) | (t.weekday != t.day.dt.day_name())

    return Lawful(table, impossible)


def month_ends(rng, rows):
    ends = pd.date_range("1990-01-01", periods=400, freq="ME")
    first = rng.integers(0, 300, rows)
    table = pd.DataFrame({"opened": ends[first], "closed": ends[first + rng.integers(0, 99, rows)]})

    def impossible(t):
        return ~(t.opened.dt.is_month_end & t.closed.dt.is_month_end) | (t.closed < t.opened)

    return Lawful(table, impossible)


def deposits(rng, rows):
    price = rng.lognormal(5, 0.5, rows).round()
    table = pd.DataFrame(
        {"price": price, "deposit": (price * rng.uniform(0.1, 0.5, rows)).round(1)}
    )
    return Lawful(table, lambda t: ~t.deposit.between(0.1 * t.price - 0.051, 0.5 * t.price + 0.051))


def two_readings(rng, rows):
    left, right = (rng.normal(130, 12, (2, rows)) + rng.normal(0, 10, rows)).round()
    table = pd.DataFrame({"left": left, "right": right, "apart": np.abs(left - right)})
    return Lawful(table, lambda t: t.apart != (t.left - t.right).abs())


def two_humps(rng, rows):
    age = rng.normal(50, 10, rows)
    dose = rng.choice([10, 40], rows) + rng.normal(0, 2, rows)
    table = pd.DataFrame({"age": age.round(), "dose": (dose + 0.05 * (age - 50)).round(2)})
    return Lawful(table, lambda t: t.dose.between(21, 29))


def clusters(rng, rows):
    centres = np.array([[0, 0], [10, 2], [3, 9], [12, 12]])
    points = centres[rng.integers(0, 4, rows)] + rng.normal(0, 0.3, (rows, 2))

    def impossible(t):
        distances = np.linalg.norm(t.to_numpy()[:, None] - centres, axis=2)
        return pd.Series(distances.min(axis=1) > 2)

    return Lawful(pd.DataFrame(points.round(2), columns=["east", "north"]), impossible)


CASES = [
    relapses,
    registry,
    running_totals,
    low_and_high,
    tenure,
    amounts,
    per_cent_change,
    invoices,
    shares,
    success_rates,
    ages,
    parts_of_a_whole,
    schools,
    smokers,
    hypertension,
    appointments,
    calendar,
    month_ends,
    deposits,
    two_readings,
    two_humps,
    clusters,
]


def rare_class(rng, rows):
    """`risk` is 2.5 standard deviations higher in a class of one in 200."""
    is_rare = np.arange(rows) < rows / 200
    table = pd.DataFrame(
        {
            "region": rng.choice(list("ABCDE"), rows),
            "plan": rng.choice(["basic", "plus", "full"], rows),
            "age": rng.integers(18, 90, rows),
            "risk": (rng.normal(size=rows) + 2.5 * is_rare).round(2),
            "claim": np.where(is_rare, "fraud", "fair"),
        }
    )
    return table.sample(frac=1, random_state=rng, ignore_index=True)


def rare_gap(table):
    means = table.groupby("claim")["risk"].mean()
    return means["fraud"] - means["fair"]


def largest_shift(real, synthetic):
    """Of the mean of a column of numbers or dates, in standard errors of the real mean."""
    names = real.select_dtypes(["number", "datetime"]).columns
    shifts = [(synthetic[name].mean() - real[name].mean()) / real[name].std() for name in names]
    return np.abs(shifts).max() * np.sqrt(len(real))
