"""A stay that takes a row for each diagnosis stays one stay."""

from string import ascii_letters

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer, assess
from causynth.data.nesting import places_within


def diagnoses(seed, codes="ABCDEFGH"):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(250), rng.integers(1, 5, 250))
    nights = 1 + rng.poisson(5, len(patient))
    waits = rng.integers(1, 30, len(patient)) * (rng.random(len(patient)) < 0.7)
    left = pd.Series(nights + waits).groupby(patient).cumsum()
    left += rng.integers(300, size=250)[patient]
    stays = pd.DataFrame({"patient_id": patient, "admitted": left - nights, "left": left})
    stays["ward"] = rng.choice(["medical", "surgical", "intensive"], len(stays))
    rows = np.repeat(stays.index, rng.integers(1, 4, len(stays)))
    codes = rng.permuted(np.tile(list(codes), (len(stays), 1)), axis=1)
    return stays.loc[rows].assign(code=codes[rows, places_within(rows)]).reset_index(drop=True)


@pytest.mark.parametrize("time", ["admitted", "left"])
def test_a_stays_rows_agree_and_it_ends_before_the_next(time, tmp_path):
    Synthesizer(time=time).fit(diagnoses(0)).save(tmp_path / "model")
    made = Synthesizer.load(tmp_path / "model").sample(people=250)
    assert not made.duplicated(["patient_id", time, "code"]).any()
    stays = made.drop(columns="code").drop_duplicates()
    assert not stays.duplicated(["patient_id", time]).any()
    assert len(made) / len(stays) == pytest.approx(2, abs=0.2)
    at_home = (stays.admitted - stays.groupby("patient_id").left.shift()).dropna()
    assert at_home.min() == 0
    assert (at_home == 0).mean() == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("shuffled", [None, "ward", "code"])
def test_the_gate_holds_a_stay_in_two_wards_or_with_one_code_twice(shuffled):
    fresh = diagnoses(1)
    if shuffled:
        fresh[shuffled] = np.random.default_rng(0).permutation(fresh[shuffled])
    finding = assess(diagnoses(0), fresh, time="admitted").finding("impossible_rows")
    assert finding.verdict == ("fail" if shuffled else "pass")
    assert not shuffled or f'"{shuffled}" and the other rows at that time' in finding.detail


def test_a_stay_keeps_its_id_its_ward_across_gaps_and_no_rare_code_twice():
    real = diagnoses(0, ascii_letters[:30])
    real["encounter_id"] = real.groupby(["patient_id", "admitted"]).ngroup().map("E{:05}".format)
    real["ward"] = real.ward.mask(np.random.default_rng(0).random(len(real)) < 0.3)
    made = Synthesizer(person="patient_id", time="admitted").fit(real).sample(people=250)
    stays = made.groupby(["patient_id", "admitted"])
    assert stays[["encounter_id", "ward"]].nunique().max().tolist() == [1, 1]
    assert made.encounter_id.nunique() == stays.ngroups
    assert not made.duplicated(["encounter_id", "code"]).any()


def test_a_counterfactual_stay_ends_after_it_begins():
    real = diagnoses(0)
    rng = np.random.default_rng(0)
    real["arm"] = rng.integers(2, size=250)[real.patient_id]
    real["y"] = (real.arm + rng.normal(size=len(real))).round(2)
    real[["admitted", "left"]] += 40 * real[["arm"]].to_numpy()
    model = Synthesizer(time="admitted", treatment="arm", outcome="y", randomized=True).fit(real)
    untreated = model.counterfactual(real, {"arm": 0})
    assert (untreated.left >= untreated.admitted).all()
