"""A table with one row for each state and year gives one too."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from causynth import Synthesizer, assess

KEY = ["state", "year"]


def panel(seed, kept_share=1.0):
    rng = np.random.default_rng(seed)
    cells = pd.MultiIndex.from_product([[f"state {n}" for n in range(25)], range(2000, 2020)])
    table = cells.to_frame(index=False, name=KEY)
    wealth = np.repeat(rng.normal(size=25), 20)
    table["tax"] = (wealth + rng.normal(size=500)).round(2)
    table["sales"] = (wealth - table.tax + (table.year - 2000) / 9 + rng.normal(size=500)).round(2)
    return table.sample(frac=kept_share, random_state=seed)


@pytest.mark.parametrize("calibrate", [True, False])
@pytest.mark.parametrize("kept_share", [1.0, 0.8])
def test_no_combination_repeats(calibrate, kept_share):
    real = panel(0, kept_share)
    model = Synthesizer(calibrate=calibrate).fit(real)
    made = model.sample(len(real))
    assert (len(made), made.duplicated(KEY).sum()) == (len(real), 0)
    assert len(model.sample(2_000)) == 2_000
    if calibrate:
        truth, found = (smf.ols("sales ~ tax + year", table).fit() for table in (real, made))
        assert ((found.params - truth.params).abs() < 0.5 * truth.bse).all()


def test_the_gate_holds_repeated_combinations_unless_the_table_is_longer():
    real = panel(0)

    def verdict(table, **declarations):
        return assess(real, table, **declarations).finding("impossible_rows").verdict

    drawn = panel(1).sample(500, replace=True, random_state=0)
    assert (verdict(panel(1)), verdict(drawn)) == ("pass", "fail")
    assert verdict(drawn, rules={"ignore": [KEY]}) == "pass"
    assert verdict(pd.concat([panel(1), panel(2)])) == "pass"


def test_columns_that_are_drawn_independently_make_no_grid():
    assert not Synthesizer().describe(panel(0).sample(400, replace=True, random_state=0)).grid


def test_findings_with_fixed_effects_are_kept_and_the_gate_asks_for_them():
    real = panel(0)
    rng = np.random.default_rng(0)
    wealth = real.groupby("state").tax.transform("mean")
    for name in "abcd":
        real[name] = (9 * wealth + real.tax + real.sales + rng.normal(size=500)).round(2)
    made = Synthesizer().fit(real).sample(500)
    assert assess(real, made).finding("undeclared_analyses").verdict == "pass"

    shuffled = made.copy()
    for name in "abcd":
        shuffled[name] = made.groupby("state")[name].transform(rng.permutation)
    held = assess(real, shuffled).finding("undeclared_analyses")
    assert (held.verdict, '"person"' in held.advice) == ("fail", True)


def test_a_grid_that_is_long_for_its_pool_is_filled_by_further_draws(monkeypatch):
    monkeypatch.setattr("causynth.synthesis.calibration.steering.MAX_GRID_POOL_ROWS", 1_500)
    assert not Synthesizer().fit(panel(0)).sample(500).duplicated(KEY).any()
