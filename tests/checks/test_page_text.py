"""Which real values are found in the text of a page."""

import numpy as np
import pytest
from planted import planted_table

from causynth.checks.privacy.pointing import Pointing
from causynth.profiling.schema import infer_schema
from causynth.synthesis.recipe import Recipe

ADDRESS = "eva@example.org"


@pytest.fixture
def visits():
    """Six rows for each of 80 people, whose names are in the column "who"."""
    table, headers = planted_table(np.random.default_rng(0), ["name"])
    return table.rename(columns={headers["name"]: "who"})


def is_found_in(page, real, **declared):
    columns = infer_schema(real, Recipe(person=[])).columns
    result = Pointing.of(real, columns, Recipe(**declared)).judge_page(page)
    return result.verdict == "fail" and result.detail.endswith('report: "who".')


def test_a_name_is_found_in_a_sentence_or_cut_short(visits):
    name = visits["who"][0]
    assert is_found_in([f'The level "{name}" is rare.'], visits)
    assert is_found_in([name[:-2] + "…"], visits)
    assert not is_found_in(["who", "asthma", "…"], visits)


def test_a_stray_address_does_not_excuse_the_names_beside_it(visits):
    visits.loc[len(visits) - 1, "who"] = ADDRESS
    assert is_found_in([visits["who"][0]], visits)


def test_declared_groups_do_not_excuse_an_address_among_them(visits):
    visits.loc[:5, "who"] = ADDRESS
    kinds = {"who": "category"}
    assert not is_found_in([visits["who"][6]], visits, kinds=kinds)
    assert is_found_in([ADDRESS], visits, kinds=kinds)


def test_a_name_that_begins_a_common_label_is_not_shown_by_that_label(visits):
    label = f"{visits['who'][0]} Memorial Ward"
    visits["ward"] = np.resize([label, "East"], len(visits))
    assert not is_found_in([f"The mean of {label}, by day"], visits)
