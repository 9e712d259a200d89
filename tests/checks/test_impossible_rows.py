"""The gate finds a table's logic itself, whatever made the synthetic rows."""

import numpy as np
import pytest
import yaml
from lawful import CASES, appointments, schools, two_humps

from causynth import Synthesizer, assess

ROWS = 1_000


def finding(real, synthetic, **declarations):
    return assess(real, synthetic, **declarations).finding("impossible_rows")


def spoiled(table, rng):
    """Each column of a fifth of the rows is shuffled."""
    table = table.copy()
    rows = table.index[: ROWS // 5]
    for name in table:
        table.loc[rows, name] = rng.permutation(table.loc[rows, name])
    return table


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_fresh_rows_pass_and_impossible_ones_are_held(case):
    rng = np.random.default_rng(0)
    lawful = case(rng, ROWS)
    fresh = case(rng, ROWS).table
    assert finding(lawful.table, fresh).verdict == "pass"

    if case is appointments:
        broken = fresh.assign(at=fresh["at"] + np.timedelta64(1, "D"))
    elif case is two_humps:
        broken = fresh.assign(dose=(fresh.dose + rng.normal(0, 6, ROWS)).round(2))
    else:
        broken = spoiled(fresh, rng)
    assert lawful.impossible(broken).sum() >= 10
    assert finding(lawful.table, broken).verdict == "fail"


def test_the_advice_strikes_the_rule_out():
    rng = np.random.default_rng(0)
    real = schools(rng, ROWS).table
    broken = spoiled(schools(rng, ROWS).table, rng)
    held = finding(real, broken)
    assert held.verdict == "fail"
    assert '"sex", "school"' in held.detail
    line = held.advice.partition("strike it out: ")[2].rstrip(".")
    assert finding(real, broken, **yaml.safe_load(line)).verdict == "pass"


def test_another_tools_table_is_held_to_a_declared_condition():
    rng = np.random.default_rng(0)
    real = schools(rng, ROWS).table
    synthetic = Synthesizer().fit(real).sample(ROWS)
    rules = {"if_then": [{"when": {"school": "boys"}, "then": {"sex": "M"}}]}
    assert assess(real, synthetic, rules=rules).finding("valid_table").verdict == "pass"
    synthetic.loc[(synthetic.school == "boys").idxmax(), "sex"] = "F"
    assert assess(real, synthetic, rules=rules).finding("valid_table").verdict == "fail"
