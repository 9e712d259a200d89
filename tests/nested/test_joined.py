"""People joined to their events. Whoever has none gets one row, whose event is empty."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.errors import InputError


def joined(rng, people=700):
    rows = []
    for person in range(people):
        traits = {"id": f"P{person:04}", "treated": rng.integers(2), "age": rng.integers(30, 80)}
        day = pd.Timestamp("2020-01-01")
        events = []
        for _ in range(rng.poisson(1.4 - 0.7 * traits["treated"])):
            start = day + pd.Timedelta(days=rng.integers(1, 200))
            day = start + pd.Timedelta(days=rng.integers(1, 20))
            event = {"admitted": start, "left": day, "ward": rng.choice(["A", "B", "C"])}
            events.append(event | {"cost": round(rng.gamma(5, 100))})
        rows += [traits | event for event in events or [{}]]
    return pd.DataFrame(rows)


def empty_rows_beside_others(table):
    return int((table["ward"].isna() & table["id"].duplicated(keep=False)).sum())


@pytest.fixture(scope="module")
def real():
    return joined(np.random.default_rng(0))


def test_events_keep_their_order_and_an_empty_row_stands_alone(real):
    model = Synthesizer(treatment="treated", randomized=True).fit(real)
    synthetic = model.sample(people=700)
    assert empty_rows_beside_others(synthetic) == 0
    assert (synthetic["admitted"].isna() == synthetic["ward"].isna()).all()
    assert not (synthetic["admitted"] < synthetic.groupby("id")["left"].shift()).any()
    for arm in (0, 1):
        events = [t[t["treated"] == arm].groupby("id")["ward"].count() for t in (real, synthetic)]
        assert events[1].mean() == pytest.approx(events[0].mean(), abs=0.2)
    assert assess(real, synthetic).finding("impossible_rows").verdict == "pass"
    assert len(model.counterfactual(real, do={"treated": 1})) > 0.9 * len(real)


def test_an_empty_row_stands_alone_without_a_time(real):
    unordered = real.drop(columns=["admitted", "left"])
    assert empty_rows_beside_others(Synthesizer().fit(unordered).sample(people=1500)) == 0


@pytest.mark.parametrize("left_out", [[], ["admitted", "left"]])
def test_the_gate_holds_empty_rows_beside_others(real, left_out):
    fresh = joined(np.random.default_rng(1))
    empty = fresh[fresh["ward"].isna()]
    real, fresh, doubled = (
        table.drop(columns=left_out) for table in (real, fresh, pd.concat([fresh, empty[:40]]))
    )
    assert assess(real, fresh).finding("impossible_rows").verdict == "pass"
    assert assess(real, doubled).finding("impossible_rows").verdict == "fail"


def test_a_count_of_events_is_0_in_the_empty_row(real):
    counted = real.assign(stays=real.groupby("id")["ward"].transform("count"))
    synthetic = Synthesizer().fit(counted).sample(people=700)
    assert (synthetic["stays"] == synthetic.groupby("id")["ward"].transform("count")).all()
    assert (synthetic["stays"] == 0).sum() == pytest.approx((counted["stays"] == 0).sum(), rel=0.25)


def test_do_invents_no_event_in_an_empty_row(real):
    model = Synthesizer(treatment="ward", outcome="cost", covariates=["age"]).fit(real)
    with pytest.raises(InputError, match="belongs to events"):
        model.sample(people=100, do={"ward": "A"})


def test_a_time_may_not_be_empty_beside_other_rows(real):
    spoiled = real.assign(admitted=real["admitted"].mask(real["id"].duplicated()))
    with pytest.raises(InputError, match="people who have several"):
        Synthesizer(person="id", time="admitted").fit(spoiled)
