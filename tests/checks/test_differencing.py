import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth.checks.privacy.differencing import Roster, people_apart
from causynth.studies.trial import simulate_trial

EVERYONE = simulate_trial(700, np.random.default_rng(0))


def apart(old, new, person=None):
    rosters = (
        Roster.of(each, pd.factorize(each[person])[0] if person else np.arange(len(each)))
        for each in (old, new)
    )
    return people_apart(*rosters)


@given(joined=st.integers(0, 60), left=st.integers(0, 60), has_ids=st.booleans())
def test_people_who_join_or_leave(joined, left, has_ids):
    table = EVERYONE if has_ids else EVERYONE.drop(columns="patient_id")
    found = apart(table[:500], table[left : 500 + joined].sample(frac=1, random_state=0))
    assert 0.7 * max(joined, left) <= found <= max(joined, left)


def test_people_who_change():
    changed = EVERYONE.copy()
    changed.loc[:6, "bmi"] += 1
    assert apart(EVERYONE, changed) == 7


@pytest.mark.parametrize("columns", [EVERYONE.columns, EVERYONE.columns[1:]])
@pytest.mark.parametrize(
    "distraction",
    [
        lambda table: table.assign(exported=len(table)),
        lambda table: table.assign(new=1) if len(table) > 500 else table.drop(columns="bmi"),
        lambda table: table.assign(bmi=table["bmi"] + (table.index < 200) * len(table)),
        lambda table: table.assign(age=table["age"].mask(table.index == 500)),
        lambda table: table.assign(age=table["age"] + len(table) - 500),
        lambda table: table.rename(columns=str.upper) if len(table) > 500 else table,
        lambda table: table[["sex", "smoker", "treated"]].assign(
            token=[f"{len(table)}-{i}" for i in table.index]
        ),
        lambda table: table[table.columns[:: 1 if len(table) > 500 else -1]],
    ],
)
def test_other_changes_do_not_hide_a_newcomer(columns, distraction):
    assert apart(distraction(EVERYONE[columns][:500]), distraction(EVERYONE[columns][:501])) == 1


def test_row_numbers_do_not_hide_one_who_left_and_one_who_joined():
    assert (
        apart(
            *(
                table.reset_index(drop=True).reset_index()
                for table in (EVERYONE[:400], EVERYONE[1:401])
            )
        )
        == 1
    )


def test_one_persons_many_rows_count_once():
    visits = EVERYONE.assign(patient_id=np.arange(700) // 50)
    assert apart(visits[:600], visits[:650], "patient_id") == 1


def test_another_cohort_is_far_although_its_categories_add_up_alike():
    rng = np.random.default_rng(0)
    old, new = (
        pd.DataFrame({"x": rng.normal(size=500), "sex": rng.integers(2, size=500)})
        for _ in range(2)
    )
    assert apart(old, new) == 500
