"""Cox's model with late entry, and regressions with fixed effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import brentq

from causynth import InputError, Synthesizer, assess

RECURRENT = {"model": "cox", "formula": "stop ~ arm", "event": "relapsed", "entry": "start"}
WITHIN = {"model": "linear", "formula": "wage ~ union + hours", "fixed_effects": "id"}


def relapses(rng, people):
    """Each spell starts on the day on which the one before it ended."""
    spells = []
    for person in range(people):
        arm, start, end = person % 2, 0, rng.integers(200, 300)
        while start < end:
            stop = min(start + 1 + int(rng.exponential(150 * (1 + 0.4 * arm))), end)
            spells.append((person, arm, start, stop, stop < end))
            start = stop
    return pd.DataFrame(spells, columns=["id", "arm", "start", "stop", "relapsed"])


def andersen_gill(table):
    times = table.stop[table.relapsed].to_numpy()[:, None]
    at_risk = (table.start.to_numpy() < times) & (times <= table.stop.to_numpy())
    arm = table.arm.to_numpy()

    def score(weight):
        hazards = at_risk * np.exp(weight * arm)
        return arm[table.relapsed].sum() - (hazards @ arm / hazards.sum(axis=1)).sum()

    return brentq(score, -5, 5)


def wages(rng, people):
    person = np.repeat(np.arange(people), 5)
    ability = rng.normal(size=people)[person]
    table = pd.DataFrame({"id": person, "year": np.tile(np.arange(2001, 2006), people)})
    table["union"] = (ability + rng.normal(size=len(table)) > 0) * 1
    table["hours"] = rng.normal(38, 4, len(table)).round()
    table["wage"] = rng.normal(20 + 2 * ability + 0.2 * table.union, 1).round(2)
    return table.assign(born=rng.normal(1970, 9, people).round(1)[person])


def within(table):
    fit = smf.ols("wage ~ union + hours + C(id)", table).fit()
    return fit.params[["union", "hours"]], fit.bse[["union", "hours"]]


def test_recurrent_events_give_andersen_and_gills_estimate():
    real = relapses(np.random.default_rng(0), 200)
    declared = {"person": "id", "analyses": [RECURRENT]}
    made = Synthesizer(**declared).fit(real).sample(people=200)
    (ratio,) = assess(real, made, **declared).analyses[0].coefficients
    assert np.log(ratio.real.value) == pytest.approx(andersen_gill(real), abs=1e-5)
    assert andersen_gill(made) == pytest.approx(andersen_gill(real), abs=0.02)


def test_fixed_effects_give_the_estimates_of_dummies():
    real = wages(np.random.default_rng(0), 150)
    declared = {"person": "id", "analyses": [WITHIN]}
    made = Synthesizer(**declared).fit(real).sample(people=150)
    truth, errors = within(real)
    found = assess(real, made, **declared).analyses[0].coefficients
    assert [each.real.value for each in found] == pytest.approx(truth)
    assert ((within(made)[0] - truth).abs() < 0.15 * errors).all()


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (WITHIN | {"formula": "wage ~ union + born"}, "never varies"),
        (WITHIN | {"fixed_effects": "union"}, "must be the people"),
        (WITHIN | {"model": "poisson"}, 'need "linear"'),
        (RECURRENT | {"formula": "log(stop) ~ arm"}, "a column as it is"),
        (WITHIN | {"entry": "year"}, 'only "cox" has an "entry"'),
    ],
)
def test_what_cannot_be_estimated_is_refused(analysis, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(person="id", analyses=[analysis]).fit(wages(np.random.default_rng(0), 150))
