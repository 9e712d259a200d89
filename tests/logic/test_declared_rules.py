"""Rules under a condition, and allowed combinations. None here could be found: rows are few."""

import numpy as np
import pandas as pd
import pytest
from lawful import largest_shift, running_totals

from causynth import InputError, Synthesizer

ROWS = 60


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    ward = np.array(["maternity"] * 6 + ["general"] * 27 + ["surgery"] * 27)
    is_maternity = ward == "maternity"
    planned = rng.integers(2, 40, ROWS)
    return pd.DataFrame(
        {
            "ward": ward,
            "sex": np.where(is_maternity, "F", rng.choice(["F", "M"], ROWS)),
            "age": np.where(is_maternity, rng.integers(20, 45, ROWS), rng.integers(5, 90, ROWS)),
            "planned": planned,
            "nights": np.where(is_maternity, planned + 1, rng.integers(2, 40, ROWS)),
        }
    )


def drawn(table, **rules):
    return Synthesizer(person=[], rules=rules).fit(table).sample(2_000)


def test_what_follows_a_level(visits):
    rule = {
        "when": {"ward": "maternity"},
        "then": {"sex": "F", "age": {"min": 15, "max": 50}},
        "holds": {"left": "nights", "op": "==", "right": "planned", "plus": 1},
    }
    mothers = drawn(visits, if_then=[rule]).query("ward == 'maternity'")
    assert len(mothers) == pytest.approx(200, abs=80)
    assert (mothers.sex == "F").all()
    assert mothers.age.between(15, 50).all()
    assert (mothers.nights == mothers.planned + 1).all()
    assert not (drawn(visits).query("ward == 'maternity'").age.between(15, 50)).all()


def test_what_follows_a_range(visits):
    rule = {"when": {"age": {"min": 51}}, "then": {"ward": {"not": "maternity"}}}
    synthetic = drawn(visits, if_then=[rule])
    assert synthetic.query("ward == 'maternity'").age.max() <= 50 < synthetic.age.max()


def test_allowed_combinations(visits):
    allowed = visits[["ward", "sex"]].drop_duplicates().to_numpy().tolist()
    synthetic = drawn(visits, combinations=[{"columns": ["ward", "sex"], "allowed": allowed}])
    assert set(zip(synthetic.ward, synthetic.sex, strict=True)) == set(map(tuple, allowed))


def test_a_declared_order_moves_no_mean():
    lawful = running_totals(np.random.default_rng(0), 1_000)
    orders = [{"left": f"q{i}", "right": f"q{i + 1}"} for i in (1, 2, 3)]
    model = Synthesizer(rules={"inequalities": orders}, calibrate=False).fit(lawful.table)
    synthetic = model.sample(4_000)
    assert not lawful.impossible(synthetic).any()
    assert largest_shift(lawful.table, synthetic) < 2


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"if_then": [{"when": {"sex": "F"}, "then": {"ward": "maternity"}}]}, "rows break"),
        ({"if_then": [{"when": {"ward": "matrnity"}, "then": {"sex": "F"}}]}, "rules.if_then"),
        ({"if_then": [{"when": {"wrd": "general"}, "then": {"sex": "F"}}]}, 'mean "ward"'),
        ({"if_then": [{"when": {"ward": {"min": 1}}, "then": {"sex": "F"}}]}, "for a number"),
        ({"if_then": [{"when": {"ward": "general"}}]}, '"then" or "holds"'),
        ({"combinations": [{"columns": ["ward", "sex"], "allowed": [["general"]]}]}, "2 levels"),
        ({"combinations": [{"columns": ["ward", "age"], "allowed": [["general", 5]]}]}, "number"),
        ({"ignore": [["ward", "sx"]]}, 'rules: no column "sx"'),
    ],
)
def test_wrong_rules_are_refused_by_cause(visits, rules, message):
    with pytest.raises(InputError, match=message):
        drawn(visits, **rules)
