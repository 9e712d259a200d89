"""Who the people are, and which columns name them, whatever the headers say."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import IDENTIFIERS, RARE, VISITS, leaked, names, planted_table, words

from causynth import InputError, Synthesizer, discover, read_table
from causynth.data.people import People
from causynth.data.settings import TableSettings
from causynth.profiling.people.questions import UnsureError
from causynth.profiling.schema import find_people, infer_schema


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
    return schema.person_of_each_row(real).max() + 1


def shows_any(table, values):
    return table.isin(values).any(axis=None)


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
    rng = np.random.default_rng(seed)
    real, headers = planted_table(rng, identifiers, visits, people, shuffled, gaps)
    model = fitted_as_people(real)
    assert leaked(real, model.sample(len(real)), headers) == []
    assert replaced(model.model.table_schema) <= set(headers.values())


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
    found = count_people(model.model.table_schema, real)
    assert 0.97 * people <= found <= people  # A few share a postcode.
    for name in identifiers:
        by_chance = 0 if name in replaced(model.model.table_schema) else 0.03
        assert synthetic[name].isin(real[name].dropna()).mean() <= by_chance


@pytest.mark.parametrize(
    "identifiers",
    [
        ["e-mail"],
        ["name", "birth date"],
        ["postcode", "birth date text"],
        ["record number", "cyrillic name", "phone"],
    ],
)
def test_plain_evidence_needs_no_question(rng, identifiers):
    real, _ = planted_table(rng, identifiers, "one to ten", shuffled=True)
    assert 78 <= count_people(infer_schema(real), real) <= 80


def test_a_few_people_with_many_rows(rng):
    real, headers = planted_table(rng, ["name", "phone", "birth date"], "forty", people=8)
    assert replaced(fitted_as_people(real).model.table_schema) == {
        headers["name"],
        headers["phone"],
    }


def test_slips_in_one_column_do_not_multiply_a_person(rng):
    real, headers = planted_table(rng, ["name", "phone", "birth date"], "forty", people=40)
    real.loc[:5, headers["name"]] += pd.Series(list("abcdef"))
    assert leaked(real, fitted(real).sample(2_000), headers) == []


def test_a_name_in_two_columns(rng):
    real, _ = planted_table(rng, [], "forty", people=60)
    person = np.arange(len(real)) // 40
    real["a"] = rng.choice(words(rng, 18), 60)[person]
    real["b"] = rng.choice(words(rng, 25), 60)[person]
    with pytest.raises(UnsureError) as question:
        fitted(real)
    assert answers(question.value)[0] == {"person": ["a", "b"]}
    synthetic = fitted(real, person=["a", "b"]).sample(500)
    assert not shows_any(synthetic, [*real["a"], *real["b"], RARE])


def test_an_id_on_the_first_row_only(rng):
    real, _ = planted_table(rng, [])
    real["Nr"] = pd.Series(rng.integers(10**6, 10**7, len(real))).where(real.index % 6 == 0)
    for declared in ({}, {"person": "Nr"}):
        model = fitted(real, **declared)
        assert count_people(model.model.table_schema, real) == 80
        assert not shows_any(model.sample(2_000), [RARE])


def test_a_sparse_column_of_names_does_not_head_blocks(rng):
    real = pd.DataFrame(
        {"x": rng.normal(size=300), "sex": rng.choice(["F", "M"], 300), "kin": names(rng, 300)}
    )
    real["kin"] = real["kin"].where((real.index == 0) | (rng.random(300) < 0.2))
    assert count_people(infer_schema(real), real) == 300


def test_a_copied_record_counts_once(rng):
    people = pd.DataFrame(rng.normal(100, 20, (100, 3)).round(), columns=list("abc"))
    people["illness"] = [RARE, *rng.choice(["flu", "cold"], 99)]
    real = people.loc[people.index.repeat(6)].reset_index(drop=True)
    assert infer_schema(real).labels == {"illness": ["cold", "flu", "other"]}


def test_equal_rows_of_a_few_categories_are_different_people(rng):
    real = pd.DataFrame(rng.choice(list("xyz"), (500, 4)))
    assert infer_schema(real).people.columns == []


def test_patients_are_the_people_and_their_doctors_contacts_are_replaced(rng):
    real, _ = planted_table(rng, [], people=120)
    person = np.arange(len(real)) // 6
    doctors = np.array(IDENTIFIERS["e-mail"](rng, 15))
    real = real.assign(patient_id=person, gp=doctors[person % 15])
    schema = infer_schema(real)
    assert (schema.people.columns, replaced(schema)) == (["patient_id"], {"patient_id", "gp"})


def test_a_persons_own_measurements_are_learned(rng):
    real, headers = planted_table(rng, ["name", "birth date"])
    real["salary"] = rng.integers(200_000, 900_000, 80).repeat(6)
    assert replaced(infer_schema(real)) == {headers["name"]}


@pytest.mark.parametrize("seed", range(5))
def test_education_is_no_id(shared, seed):
    real = read_table(shared / "tables" / "adult.csv").sample(300, random_state=seed)
    schema = infer_schema(real)
    assert (schema.people.columns, replaced(schema)) == ([], set())
    assert "Bachelors" in schema.labels["education"]


@pytest.mark.parametrize(
    "values", [lambda rng: rng.normal(25, 5, 500).round(), lambda rng: rng.integers(10, 40, 500)]
)
def test_a_laboratory_value_headed_pt(rng, values):
    schema = infer_schema(pd.DataFrame({"PT": values(rng), "age": rng.integers(20, 90, 500)}))
    assert (schema.people.columns, schema.named["PT"].kind) == ([], "integer")


@pytest.mark.parametrize("rows", [200, 600, 3_000])
@pytest.mark.parametrize("header", ["product", "county"])
@pytest.mark.parametrize(
    "label", [words, names, lambda rng, n: [f"P{i:03}" for i in range(n)], lambda rng, n: range(n)]
)
def test_groups_with_a_number_each_are_kept_or_asked_about(rng, rows, header, label):
    group = rng.integers(40, size=rows)
    real = pd.DataFrame(
        {header: np.array(label(rng, 40))[group], "price": rng.uniform(1, 99, 40).round(2)[group]}
    )
    real["sold"] = rng.poisson(20, rows)
    try:
        schema = infer_schema(real)
    except UnsureError as question:
        assert header == "product"
        assert '"product"' in str(question)
        schema = infer_schema(real, TableSettings(**answers(question)[1]))
    assert (schema.people.columns, replaced(schema)) == ([], set())


def test_a_hospital_keeps_its_name_and_loses_its_contacts(rng):
    site = rng.integers(20, size=600)
    contacts = {
        kind: np.array(IDENTIFIERS[kind](rng, 20))[site] for kind in ("name", "phone", "address")
    }
    real = pd.DataFrame(contacts).rename(columns={"name": "hospital", "phone": "a", "address": "b"})
    with pytest.raises(UnsureError) as question:
        infer_schema(real)
    schema = infer_schema(real, TableSettings(**answers(question.value)[1]))
    assert schema.people.columns == []
    assert replaced(schema) == {"a", "b"}
    assert len(schema.labels["hospital"]) == 20


def test_the_question_quotes_no_value_and_is_bad_input(rng):
    real, headers = planted_table(rng, ["name"])
    with pytest.raises(InputError, match="80 sets") as question:
        infer_schema(real)
    assert not any(name in str(question.value) for name in real[headers["name"]])


def test_discover_takes_the_answer_too(rng):
    real, headers = planted_table(rng, ["name"])
    with pytest.raises(UnsureError) as question:
        discover(real, stability_seconds=0)
    graph = discover(real, stability_seconds=0, **answers(question.value)[0])
    assert not any(headers["name"] in edge.pair for edge in graph.edges)


def test_the_time_of_a_series_is_no_id(rng):
    walks = rng.normal(size=(200, 2)).cumsum(axis=0)
    series = pd.DataFrame({"t": range(1, 201), "a": walks[:, 0], "b": walks[:, 1]})
    sorted_people = pd.DataFrame(
        {"t": range(1, 201), "a": np.sort(walks[:, 0]), "b": rng.normal(size=200)}
    )
    assert infer_schema(series).named["t"].kind == "integer"
    assert infer_schema(sorted_people).named["t"].kind == "id"


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_a_working_day_that_a_persons_rows_repeat_is_not_replayed(rng, engine):
    enrolled = pd.bdate_range("1990-01-01", "2024-12-31")[rng.choice(9_000, 200, replace=False)]
    real = pd.DataFrame({"patient_id": range(200), "enrolled": enrolled}).loc[
        np.arange(200).repeat(12)
    ]
    real["pulse"] = rng.normal(70, 8, len(real)).round()
    synthetic = Synthesizer(engine=engine).fit(real).sample(3_000)
    assert (synthetic["enrolled"].dt.day_of_week < 5).all()
    assert synthetic["enrolled"].isin(enrolled).mean() < 2 * 200 / 9_000


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_draws_do_not_gather_at_the_birth_dates_of_frequent_visitors(rng, engine):
    real, headers = planted_table(rng, ["e-mail", "birth date"], "forty", people=60)
    header = headers["birth date"]
    latest, next_latest = real[header].drop_duplicates().nlargest(2)
    real[header] = real[header].replace(latest, next_latest + pd.Timedelta(days=1))
    synthetic = fitted(real, engine=engine).sample(5_000)
    assert synthetic[header].isin(real[header]).mean() < 0.008


def with_record(rng, labels, counts):
    """Each label's rows, with an age and a diagnosis of its own."""
    person = np.repeat(np.arange(len(labels)), counts)
    diagnoses = np.array([RARE, *rng.choice(["asthma", "gout", "lupus"], len(labels) - 1)])
    ages = rng.integers(20, 90, len(labels))
    pressures = rng.normal(130, 15, len(person)).round()
    return pd.DataFrame(
        {"k": np.array(labels)[person], "a": ages[person], "d": diagnoses[person], "p": pressures}
    )


@pytest.mark.parametrize("heavy_tailed", [False, True])
@pytest.mark.parametrize(
    "spell",
    [
        lambda name, i: f"{name} de la {name}",
        lambda name, i: f"Mrs {name} lives alone and is visited by her daughter",
        lambda name, i: f"{i // 12:02}-{i % 12:03}",
        lambda name, i: f"AK-{i * 37 % 1000}-{i % 97}",
        lambda name, i: f"P{i:04}",
        lambda name, i: chr(65 + i // 26) + chr(65 + i % 26),
    ],
)
def test_any_label_with_a_persons_record_beside_it(rng, spell, heavy_tailed):
    counts = np.ceil(rng.lognormal(1, 1.4, 120)).astype(int) if heavy_tailed else np.full(120, 6)
    counts[0] = 30
    real = with_record(rng, [spell(name, i) for i, name in enumerate(names(rng, 120))], counts)
    assert not shows_any(fitted_as_people(real).sample(1_000), [*real["k"], RARE])


def test_a_few_frequent_visitors_among_single_ones(rng):
    real = with_record(rng, names(rng, 600), [40] * 8 + [1] * 592)
    assert not shows_any(fitted(real).sample(2_000), [*real["k"], RARE])


@pytest.mark.parametrize(
    "other",
    [
        lambda rng, rows: {"customer_id": range(rows)},
        lambda rng, rows: {"user_id": rng.integers(20, size=rows)},
        lambda rng, rows: {"typed": rng.choice(IDENTIFIERS["e-mail"](rng, 20), rows)},
    ],
)
def test_the_id_of_a_visit_or_a_clerk_does_not_pass_for_the_people(rng, other):
    real = with_record(rng, names(rng, 120), 6)
    real = real.assign(**other(rng, len(real)))
    assert not shows_any(fitted_as_people(real).sample(1_000), [*real["k"], RARE])


def test_a_households_address_is_replaced(rng):
    real = pd.DataFrame(
        {"patient_id": range(600), "home": np.repeat(IDENTIFIERS["address"](rng, 100), 6)}
    )
    assert replaced(infer_schema(real)) == {"patient_id", "home"}


def test_a_remark_with_an_address_is_pooled(rng):
    usual = rng.choice(["well", "ill", "away", "late", "new"], 300)
    real = pd.DataFrame({"remark": ["ask eva@example.org"] * 7 + list(usual)})
    assert "@" not in "".join(infer_schema(real).labels["remark"])


def test_a_placeholder_joins_no_one(rng):
    real, headers = planted_table(rng, ["serial", "phone"], people=200)
    real.loc[:179, headers["phone"]] = "unknown"
    assert count_people(infer_schema(real, TableSettings(person=headers["serial"])), real) == 200


def test_a_site_stays_when_it_is_part_of_the_id(rng):
    real = pd.DataFrame(
        {"site": np.repeat(list("abcdefgh"), 150), "subject": np.tile(np.arange(25).repeat(6), 8)}
    )
    schema = infer_schema(real, TableSettings(person=["site", "subject"]))
    assert (count_people(schema, real), replaced(schema)) == (200, {"subject"})


def test_an_id_held_as_a_categorical(rng):
    real = pd.DataFrame(
        {"patient_id": pd.Categorical(np.arange(50).repeat(4)), "x": rng.normal(size=200)}
    )
    assert fitted(real).sample(50)["patient_id"].min() > 50


def test_long_amounts_and_bands_are_learned(rng):
    real, headers = planted_table(rng, ["e-mail"], people=200)
    real["yen"] = rng.normal(5e6, 8e5, 200).round().repeat(6)
    real["band"] = rng.choice(
        [f"{low}-{low + 4_999}" for low in range(10_000, 95_000, 5_000)], len(real)
    )
    assert replaced(infer_schema(real)) == {headers["e-mail"]}


def test_a_table_stacked_five_times_keeps_its_spread(rng):
    real, _ = planted_table(rng, ["e-mail"], "two", people=300)
    once = real.iloc[::2].assign(hb=rng.normal(13, 1.4, 302).round(1))
    real = pd.concat([once] * 5, ignore_index=True)
    assert fitted(real).sample(2_000)["hb"].std() == pytest.approx(real["hb"].std(), rel=0.1)


def test_traits_are_not_learned_by_heart(rng):
    person = np.arange(60).repeat(40)
    born = rng.uniform(0, 80, 60).round(4)
    is_ill = rng.random(60) < 0.5
    real = pd.DataFrame({"patient_id": person, "born": born[person], "ill": is_ill[person]})
    synthetic = fitted(real).sample(5_000)
    nearest = np.abs(synthetic["born"].to_numpy()[:, None] - born).argmin(axis=1)
    assert (synthetic["ill"] == is_ill[nearest]).mean() < 0.62


def test_the_rates_of_towns_are_no_people(rng):
    town = np.repeat(np.arange(80), rng.integers(1, 13, 80))
    rate = rng.choice(np.arange(300, 900), 80, replace=False)[town] / 100
    real = pd.DataFrame(
        {"rate": rate, "log": np.log(rate), "river": town % 2, "x": rng.normal(size=len(town))}
    )
    assert infer_schema(real).people.columns == []


def test_people_are_found_without_fitting_columns(rng):
    real, headers = planted_table(rng, ["e-mail", "birth date"])
    people = find_people(real, TableSettings())
    assert people == People(columns=[headers["e-mail"]], links=[headers["birth date"]])
    assert people.index(real).tolist() == np.arange(80).repeat(6).tolist()


def test_finding_people_asks_unless_it_is_told(rng):
    real, headers = planted_table(rng, ["name"])
    name = headers["name"]
    with pytest.raises(UnsureError):
        find_people(real, TableSettings())
    assert find_people(real, TableSettings(person=name.upper())) == People(columns=[name])
    assert find_people(real, TableSettings(kinds={name: "category"})) == People()


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        (People(), [0, 1, 2, 3, 4]),
        (People(columns=["id"]), [0, 1, 2, 3, 4]),
        (People(columns=["id"], fills_down=True), [0, 0, 1, 2, 2]),
        (People(columns=["id"], links=["phone"]), [0, 1, 1, 2, 3]),
        (People(columns=["id"], links=["phone", "born"]), [0, 1, 1, 0, 2]),
    ],
)
def test_whose_each_row_is(people, expected):
    rows = [
        ("A1", 111, 1950),
        (None, 222, None),
        ("B2", 222, 1960),
        ("Al", 111, 1950),  # A slip in the first person's id.
        (None, None, None),
    ]
    frame = pd.DataFrame(rows, columns=["id", "phone", "born"])
    stored = People.model_validate_json(people.model_dump_json())
    assert stored.index(frame).tolist() == expected


def test_bare_surnames_raise_the_question_and_other_words_do_not(rng):
    surnames = "Adams Baker Garcia Hansen Ivanov Kowalski Lindqvist Murphy Nguyen Okonkwo Rossi"
    surnames += " Schmidt Tanaka Vandersloot Yilmaz"
    drugs = "Aspirin Atenolol Codeine Digoxin Heparin Ibuprofen Insulin Lithium Metformin Morphine"
    drugs += " Naproxen Quinine Ramipril Sertraline Warfarin"

    def table(labels):
        return pd.DataFrame({"x": labels.split() * 8, "y": rng.normal(size=120).round(1)})

    with pytest.raises(UnsureError):
        infer_schema(table(surnames))
    assert not replaced(infer_schema(table(drugs)))


def test_a_surveys_weighting_cells_are_not_taken_for_people_unasked(rng):
    cell = rng.choice(150, 1_400, p=rng.dirichlet(np.full(150, 1.5)))
    stratum = cell % 24
    weight = rng.lognormal(size=150)[cell]
    real = pd.DataFrame({"w": weight, "scaled": 0.3 * weight, "trust": rng.integers(0, 10, 1_400)})
    real = real.assign(a=stratum // 6, b=stratum // 12, c=rng.normal(size=4)[stratum // 6])
    with pytest.raises(UnsureError) as question:
        infer_schema(real)
    assert not infer_schema(real, TableSettings(**answers(question.value)[1])).nesting.has_visits


def test_numbered_units_that_are_followed_over_time_raise_the_question(rng):
    real = pd.DataFrame({"x": np.repeat(np.arange(1, 61), 6), "y": list(range(1990, 1996)) * 60})
    real["z"] = rng.normal(size=360).round(2)
    with pytest.raises(UnsureError) as question:
        infer_schema(real)
    assert answers(question.value)[0] == {"person": "x"}


def test_namesakes_among_first_names_are_not_one_person(rng):
    from faker.providers.person.en_US import Provider

    first_names = list(Provider.first_names)[:150]
    cells = [*first_names, *first_names[:10] * 5, *first_names[:60]]
    real = pd.DataFrame({"x": rng.permutation(cells), "y": rng.normal(size=260).round(2)})
    assert count_people(infer_schema(real), real) == 260


DOCTORS = ["Sarah Jones", "Ahmed Khan", "Maria Rossi", "Peter Novak", "Olga Ivanova", "Tom Baker"]


@pytest.mark.parametrize("part", [slice(None), slice(1), slice(1, None)])
def test_a_handful_of_names_raise_the_question(rng, part):
    labels = [" ".join(name.split()[part]) for name in DOCTORS]
    real = pd.DataFrame({"x": labels * 30, "y": rng.normal(size=180).round(1)})
    with pytest.raises(UnsureError) as question:
        infer_schema(real)
    as_people, as_groups = answers(question.value)
    assert replaced(infer_schema(real, TableSettings(**as_people))) == {"x"}
    assert not replaced(infer_schema(real, TableSettings(**as_groups)))


@pytest.mark.parametrize("person", [None, "patient_id"])
@pytest.mark.parametrize("surgeons", [6, 24])
def test_surnames_that_many_patients_share_raise_the_question(rng, person, surgeons):
    known = "Jones Khan Rossi Novak Ivanova Schmidt Garcia Nowak Dubois Jensen Silva Meyer"
    unknown = [f"Vraz{ending}ek" for ending in "abcdefghijkl"]
    surnames = [*known.split()[: surgeons // 2], *unknown[: surgeons // 2]]
    real = pd.DataFrame({"patient_id": np.arange(400), "x": rng.choice(surnames, 400)})
    real["y"] = rng.normal(size=400).round(1)
    with pytest.raises(UnsureError) as question:
        infer_schema(real, TableSettings(person=person))
    as_people, as_groups = answers(question.value)
    assert replaced(infer_schema(real, TableSettings(person=person, **as_people))) >= {"x"}
    assert "x" not in replaced(infer_schema(real, TableSettings(person=person, **as_groups)))
    assert "x" not in replaced(infer_schema(real, TableSettings(person=person), vouched=["x"]))


def test_names_that_many_patients_share_are_replaced(rng):
    real = pd.DataFrame({"patient_id": np.arange(300), "y": rng.normal(size=300).round(1)})
    real["arzt"] = rng.choice(DOCTORS, 300)
    first_names = (
        "Emma Olivia James Lucas Sofia Noah Liam Amelia Henry Sarah David Laura Peter Anna"
    )
    real["x"] = rng.choice(first_names.split(), 300)
    real["school"] = rng.choice(DOCTORS, 300)
    assert replaced(infer_schema(real)) == {"patient_id", "arzt", "x"}
    assert "arzt" not in replaced(fitted(real, treatment="arzt", outcome="y").model.table_schema)


@pytest.mark.parametrize(
    "labels",
    [
        "White,Black,Asian,Brown,Other",
        "March,April,May,June,August",
        "Georgia,Virginia,Montana,Texas",
        "Male,Female,Unknown",
        "English,Spanish,French,German",
        "New York,Los Angeles,San Diego,Santa Ana,St Louis",
        "Strongly Agree,Agree,No Answer,Not Sure,Strongly Disagree",
    ],
)
def test_words_that_are_names_somewhere_stay_labels(rng, labels):
    real = pd.DataFrame({"x": rng.choice(labels.split(","), 200), "y": rng.normal(size=200)})
    assert not replaced(infer_schema(real))


@pytest.mark.parametrize("labels", ["Houston,Dallas,Austin,Denver", "Farmer,Cook,Baker,Nurse"])
def test_a_few_words_that_may_be_surnames_are_never_replaced_unasked(rng, labels):
    real = pd.DataFrame({"x": rng.choice(labels.split(","), 200), "y": rng.normal(size=200)})
    with pytest.raises(UnsureError, match="known as names"):
        infer_schema(real)
