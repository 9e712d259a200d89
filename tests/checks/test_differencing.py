"""How many people two releases differ in, whatever else has changed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth.checks.privacy.differencing import Roster, people_apart
from causynth.studies.trial import simulate_trial

EVERYONE = simulate_trial(700, np.random.default_rng(0))


def roster(table, person=None):
    people = pd.factorize(table[person])[0] if person else np.arange(len(table))
    return Roster.of(table, people)


def apart(old, new, person=None):
    return people_apart(roster(old, person), roster(new, person))


@given(joined=st.integers(0, 60), left=st.integers(0, 60), has_ids=st.booleans())
def test_people_who_join_or_leave(joined, left, has_ids):
    table = EVERYONE if has_ids else EVERYONE.drop(columns="patient_id")
    old = table[:500]
    new = table[left : 500 + joined].sample(frac=1, random_state=0)
    changed = max(joined, left)
    assert 0.7 * changed <= apart(old, new) <= changed


def test_people_who_change():
    changed = EVERYONE.copy()
    changed.loc[:6, "bmi"] += 1
    assert apart(EVERYONE, changed) == 7


def with_fresh_tokens(table):
    tokens = [f"{len(table)}-{row}" for row in table.index]
    return table[["sex", "smoker", "treated"]].assign(token=tokens)


CHANGES = {
    "a column added and one dropped": lambda table: table.assign(new=1).drop(columns="bmi"),
    "many cells corrected": lambda table: table.assign(
        bmi=table["bmi"].mask(table.index < 200, table["bmi"] + 1)
    ),
    "a gap in whole numbers": lambda table: table.assign(age=table["age"].mask(table.index == 500)),
    "everyone a year older": lambda table: table.assign(age=table["age"] + 1),
    "columns renamed": lambda table: table.rename(columns=str.upper),
    "columns reordered": lambda table: table[table.columns[::-1]],
}
"""Each is made to the new table alone."""
EXPORTS = {
    "the time of the export": lambda table: table.assign(exported=len(table)),
    "a column that only the new table has": lambda table: (
        table.assign(new=1) if len(table) > 500 else table.drop(columns="bmi")
    ),
    "fresh tokens beside a few categories": with_fresh_tokens,
}
"""Each is made to both tables, and gives them different cells."""


@pytest.fixture(params=["with ids", "without ids"])
def cohort(request):
    return EVERYONE if request.param == "with ids" else EVERYONE.drop(columns="patient_id")


@pytest.mark.parametrize("change", CHANGES)
def test_other_changes_do_not_hide_a_newcomer(cohort, change):
    assert apart(cohort[:500], CHANGES[change](cohort[:501])) == 1


@pytest.mark.parametrize("export", EXPORTS)
def test_what_each_export_rewrites_does_not_hide_a_newcomer(cohort, export):
    exported = EXPORTS[export]
    assert apart(exported(cohort[:500]), exported(cohort[:501])) == 1


def test_row_numbers_do_not_hide_one_who_left_and_one_who_joined():
    old = EVERYONE[:400].reset_index(drop=True).reset_index()
    new = EVERYONE[1:401].reset_index(drop=True).reset_index()
    assert apart(old, new) == 1


def test_one_persons_many_rows_count_once():
    visits = EVERYONE.assign(patient_id=np.arange(700) // 50)
    assert apart(visits[:600], visits[:650], "patient_id") == 1


def test_another_cohort_is_far_although_its_categories_add_up_alike():
    rng = np.random.default_rng(0)

    def draw_cohort():
        return pd.DataFrame({"x": rng.normal(size=500), "sex": rng.integers(2, size=500)})

    assert apart(draw_cohort(), draw_cohort()) == 500
