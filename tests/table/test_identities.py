"""Who the people are, and which columns name them, whatever the headers say."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import IDENTIFIERS, RARE, VISITS, leaked, names, planted_table, words

from causynth import InputError, Synthesizer, read_table
from causynth.table.identities import UnsureError
from causynth.table.schema import Schema
from causynth.table.settings import TableSettings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def answers(error):
    """The two lines that the question offers, as a job file would read them."""
    return [yaml.safe_load(line) for line in re.findall(r"`(.*?)`", str(error))]


def fitted(real, **declared):
    return Synthesizer(strategy="sequential", **declared).fit(real)


def fitted_as_people(real):
    try:
        return fitted(real)
    except UnsureError as error:
        return fitted(real, **answers(error)[0])


def replaced(schema):
    return {column.name for column in schema.columns if column.is_replaced}


def count_people(schema, real):
    return schema.people(real).max() + 1


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    identifiers=st.lists(st.sampled_from(list(IDENTIFIERS)), min_size=1, max_size=4, unique=True),
    visits=st.sampled_from(list(VISITS)),
    people=st.sampled_from([40, 70]),
    shuffled=st.booleans(),
    gaps=st.sampled_from([0, 0.05]),
)
def test_planted_identifiers_never_recur(seed, identifiers, visits, people, shuffled, gaps):
    real, headers = planted_table(np.random.default_rng(seed), identifiers, visits, people, shuffled, gaps)
    model = fitted_as_people(real)
    assert leaked(real, model.sample(len(real)), headers) == []
    assert replaced(model.model.table) <= set(headers.values())


@pytest.mark.parametrize(
    ("file", "people", "identifiers"),
    [
        ("no_id", 60, ["Insured", "Contact", "Mobile", "Home", "Born"]),
        ("record_number", 300, ["Medical Record Number", "Mobile", "DOB"]),
        ("id_on_first_row", 200, ["patient_id", "phone", "dob", "postcode"]),
        ("two_ids", 100, ["Hospital No", "Insured", "Mobile", "visit_id"]),
        ("stacked", 300, ["postcode", "dob", "lat"]),
    ],
)
def test_the_known_leaks(shared, file, people, identifiers):
    real = read_table(shared / "faults" / "identities" / f"{file}.csv")
    model = Synthesizer().fit(real)
    synthetic = model.sample(len(real))
    assert 0.97 * people <= count_people(model.model.table, real) <= people  # A few share a postcode.
    for name in identifiers:
        by_chance = 0 if name in replaced(model.model.table) else 0.03
        assert synthetic[name].isin(real[name].dropna()).mean() <= by_chance


@pytest.mark.parametrize(
    "identifiers",
    [["e-mail"], ["name", "birth date"], ["postcode", "birth date text"], ["record number", "cyrillic name", "phone"]],
)
def test_plain_evidence_needs_no_question(rng, identifiers):
    real, _ = planted_table(rng, identifiers, "one to ten", shuffled=True)
    assert 78 <= count_people(Schema.infer(real), real) <= 80


def test_a_few_people_with_many_rows(rng):
    real, headers = planted_table(rng, ["name", "phone", "birth date"], "forty", people=8)
    assert replaced(Schema.infer(real)) == {headers["name"], headers["phone"]}


def test_slips_in_one_column_do_not_multiply_a_person(rng):
    real, headers = planted_table(rng, ["name", "phone", "birth date"], "forty", people=40)
    real.loc[:5, headers["name"]] += pd.Series(list("abcdef"))
    assert leaked(real, fitted(real).sample(2_000), headers) == []


def test_a_name_in_two_columns(rng):
    real, _ = planted_table(rng, [], "forty", people=60)
    person = np.arange(len(real)) // 40
    real["a"], real["b"] = (rng.choice(words(rng, count), 60)[person] for count in (18, 25))
    with pytest.raises(UnsureError) as question:
        fitted(real)
    assert answers(question.value)[0] == {"person": ["a", "b"]}
    synthetic = fitted(real, person=["a", "b"]).sample(500)
    assert not synthetic.isin([*real["a"], *real["b"], RARE]).any(axis=None)


def test_an_id_on_the_first_row_only(rng):
    real, _ = planted_table(rng, [])
    real["Nr"] = pd.Series(rng.integers(10**6, 10**7, len(real))).where(real.index % 6 == 0)
    for declared in ({}, {"person": "Nr"}):
        model = fitted(real, **declared)
        assert count_people(model.model.table, real) == 80
        assert not model.sample(2_000).isin([RARE]).any(axis=None)


def test_a_sparse_column_of_names_does_not_head_blocks(rng):
    real = pd.DataFrame({"x": rng.normal(size=300), "sex": rng.choice(["F", "M"], 300), "kin": names(rng, 300)})
    real["kin"] = real["kin"].where((real.index == 0) | (rng.random(300) < 0.2))
    assert count_people(Schema.infer(real), real) == 300


def test_a_copied_record_counts_once(rng):
    people = pd.DataFrame(rng.normal(100, 20, (100, 3)).round(), columns=list("abc"))
    people["illness"] = [RARE, *rng.choice(["flu", "cold"], 99)]
    real = people.loc[people.index.repeat(6)].reset_index(drop=True)
    assert Schema.infer(real).labels == {"illness": ["cold", "flu", "other"]}


def test_equal_rows_of_a_few_categories_are_different_people(rng):
    real = pd.DataFrame(rng.choice(list("xyz"), (500, 4)))
    assert Schema.infer(real).person is None


def test_patients_are_the_people_and_their_doctors_contacts_are_replaced(rng):
    real, _ = planted_table(rng, [], people=120)
    person = np.arange(len(real)) // 6
    real["patient_id"], real["gp"] = person, np.array(IDENTIFIERS["e-mail"](rng, 15))[person % 15]
    schema = Schema.infer(real)
    assert (schema.person, replaced(schema)) == ("patient_id", {"patient_id", "gp"})


def test_a_persons_own_measurements_are_learned(rng):
    real, headers = planted_table(rng, ["name", "birth date"])
    real["salary"] = rng.integers(200_000, 900_000, 80).repeat(6)
    assert replaced(Schema.infer(real)) == {headers["name"]}


@pytest.mark.parametrize("seed", range(5))
def test_education_is_no_id(shared, seed):
    real = read_table(shared / "tables" / "adult.csv").sample(300, random_state=seed)
    schema = Schema.infer(real)
    assert (schema.person, replaced(schema)) == (None, set())
    assert "Bachelors" in schema.labels["education"]


@pytest.mark.parametrize("values", [lambda rng: rng.normal(25, 5, 500).round(), lambda rng: rng.integers(10, 40, 500)])
def test_a_laboratory_value_headed_pt(rng, values):
    schema = Schema.infer(pd.DataFrame({"PT": values(rng), "age": rng.integers(20, 90, 500)}))
    assert (schema.person, schema.named["PT"].kind) == (None, "integer")


@pytest.mark.parametrize("rows", [200, 600, 3_000])
@pytest.mark.parametrize("header", ["product", "county"])
@pytest.mark.parametrize(
    "label", [words, names, lambda rng, n: [f"P{i:03}" for i in range(n)], lambda rng, n: range(n)]
)
def test_groups_with_a_number_each_are_kept_or_asked_about(rng, rows, header, label):
    group = rng.integers(40, size=rows)
    real = pd.DataFrame({header: np.array(label(rng, 40))[group], "price": rng.uniform(1, 99, 40).round(2)[group]})
    real["sold"] = rng.poisson(20, rows)
    try:
        schema = Schema.infer(real)
    except UnsureError as question:
        assert (header, f'"{header}"' in str(question)) == ("product", True)
        schema = Schema.infer(real, TableSettings(**answers(question)[1]))
    assert (schema.person, replaced(schema)) == (None, set())


def test_a_hospital_keeps_its_name_and_loses_its_contacts(rng):
    site = rng.integers(20, size=600)
    contacts = {kind: np.array(IDENTIFIERS[kind](rng, 20))[site] for kind in ("name", "phone", "address")}
    real = pd.DataFrame(contacts).rename(columns={"name": "hospital", "phone": "a", "address": "b"})
    with pytest.raises(UnsureError) as question:
        Schema.infer(real)
    schema = Schema.infer(real, TableSettings(**answers(question.value)[1]))
    assert (schema.person, replaced(schema), len(schema.labels["hospital"])) == (None, {"a", "b"}, 20)


def test_the_question_quotes_no_value_and_is_bad_input(rng):
    real, headers = planted_table(rng, ["name"])
    with pytest.raises(InputError, match="80 sets") as question:
        Schema.infer(real)
    assert not any(name in str(question.value) for name in real[headers["name"]])


def test_the_time_of_a_series_is_no_id(rng):
    walks = rng.normal(size=(200, 2)).cumsum(axis=0)
    series = pd.DataFrame({"t": range(1, 201), "a": walks[:, 0], "b": walks[:, 1]})
    sorted_people = pd.DataFrame({"t": range(1, 201), "a": np.sort(walks[:, 0]), "b": rng.normal(size=200)})
    assert [Schema.infer(each).named["t"].kind for each in (series, sorted_people)] == ["integer", "id"]


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_draws_do_not_gather_at_the_birth_dates_of_frequent_visitors(rng, engine):
    real, headers = planted_table(rng, ["e-mail", "birth date"], "forty", people=60)
    born = real[headers["birth date"]]
    born = born.mask(born == born.max(), born.drop_duplicates().nlargest(2).min() + pd.Timedelta(days=1))
    real[headers["birth date"]] = born
    assert fitted(real, engine=engine).sample(5_000)[headers["birth date"]].isin(born).mean() < 0.008
