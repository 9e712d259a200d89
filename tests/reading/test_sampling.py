"""A long input is sampled in whole people. Each table's "row" and "who" tell the truth."""

import sqlite3
from contextlib import closing
from string import ascii_lowercase

import deltalake
import numpy as np
import pandas as pd
import pytest

from causynth.data.settings import TableSettings
from causynth.profiling.people.questions import UnsureError
from causynth.profiling.schema import infer_schema
from causynth.reading import database, delimited, parquet, reservoir, sampling, sources
from causynth.reading.ingestion import ingest
from causynth.reading.settings import ReadSettings

SEED = 0
LIMIT = 600
MAX_VISITS = 7


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that small tables come in many batches, and reach far past their first rows."""
    monkeypatch.setattr(parquet, "BATCH_ROWS", 700)
    monkeypatch.setattr(database, "BATCH_ROWS", 700)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(sampling, "MAX_FIRST_ROWS", 1_000)


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


@pytest.fixture
def sample(tmp_path_factory):
    """Save a table, ingest it, and give the kept rows as the test wrote them."""

    def sample(table, form="parquet", max_rows=LIMIT, **declared):
        path = tmp_path_factory.mktemp("input") / f"visits.{form}"
        url, query = save(table.drop(columns="who"), path)
        read = ReadSettings(max_rows=max_rows, query=query)
        ingested = ingest(url, read, TableSettings(**declared))
        assert ingested.total_rows == len(table)
        return table.iloc[ingested.frame["row"]]

    return sample


def save(table, path):
    table = table.assign(row=np.arange(len(table)))
    if path.suffix == ".sql":
        with closing(sqlite3.connect(path)) as connection:
            table.to_sql("visits", connection, index=False)
        return f"sqlite:///{path}", "select * from visits"
    if path.suffix == ".delta":
        deltalake.write_deltalake(path, table)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".xlsx":
        table.to_excel(path, index=False)
    else:
        table.to_csv(path, index=False)
    return str(path), None


def visits(rng, people=1_500):
    """From 1 to `MAX_VISITS` rows for each person, in a block."""
    who = np.repeat(np.arange(people), rng.integers(1, MAX_VISITS + 1, people))
    ids = rng.choice(90_000, people, replace=False) + 10_000
    ages = rng.integers(18, 90, people)
    pressures = rng.integers(100, 180, len(who))
    return pd.DataFrame({"who": who, "patient_id": ids[who], "age": ages[who], "sbp": pressures})


def shuffled(table, rng):
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


def assert_whole(kept, table):
    sizes = kept["who"].value_counts()
    assert sizes.equals(table["who"].value_counts()[sizes.index])


def assert_whole_and_full(kept, table):
    assert_whole(kept, table)
    assert LIMIT - MAX_VISITS < len(kept) <= LIMIT


def uniform_rows(rows):
    tickets = np.random.default_rng(0).random(rows)
    return sorted(np.argsort(tickets)[:LIMIT])


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "delta", "sql"])
@pytest.mark.parametrize("person", [None, "Patient_ID"])
def test_scattered_people_stay_whole(sample, rng, form, person):
    table = shuffled(visits(rng, 700), rng)
    kept = sample(table, form, person=person)
    assert_whole_and_full(kept, table)
    assert form == "delta" or kept.index.is_monotonic_increasing


def test_people_whom_only_the_first_rows_show(sample, rng):
    table = visits(rng, 20_000).rename(columns={"patient_id": "x"})
    assert_whole_and_full(sample(table), table)


def test_people_whom_only_the_uniform_sample_shows(sample, rng):
    table = visits(rng)
    visit = table.groupby("who").cumcount()
    by_visit = table.iloc[np.argsort(visit, kind="stable")].reset_index(drop=True)
    assert_whole_and_full(sample(by_visit), by_visit)


@pytest.mark.parametrize("form", ["csv", "sql"])
@pytest.mark.parametrize("person", [None, "patient_id"])
def test_ids_on_first_rows_only(sample, rng, form, person):
    table = visits(rng)
    table["patient_id"] = table["patient_id"].mask(table["who"].duplicated())
    assert_whole_and_full(sample(table, form, person=person), table)


def test_several_key_columns(sample, rng):
    table = shuffled(visits(rng), rng).drop(columns="patient_id")
    table["site"] = (table["who"] % 3).map({0: "north", 1: "south", 2: None})
    table["number"] = table["who"] // 3
    assert_whole_and_full(sample(table, "csv", person=["site", "number"]), table)


@pytest.mark.parametrize("gap", ["", "NA", "999"])
def test_rows_without_an_id_are_a_person_each(sample, rng, gap):
    table = visits(rng).astype({"patient_id": str})
    # Too few to be oversized, if they were taken for one person.
    anonymous = table.head(50).assign(patient_id=gap, who=-1 - np.arange(50))
    table = shuffled(pd.concat([table.head(1_200), anonymous]), rng)
    kept = sample(table, "csv", person="patient_id", missing={"patient_id": [999]})
    assert_whole_and_full(kept, table)
    assert 0 < (kept["who"] < 0).sum() < 50


@pytest.mark.parametrize("spellings", [("{}", "{}.0"), ("anna{}", "ANNA{}")])
def test_an_id_spelled_in_two_ways(sample, rng, spellings):
    table = visits(rng)
    table["patient_id"] = [rng.choice(spellings).format(number) for number in table["patient_id"]]
    assert_whole_and_full(sample(table, "csv", person="patient_id"), table)


def test_binary_ids(sample, rng):
    table = visits(rng)
    table["patient_id"] = [b"\xff" + number.to_bytes(4) for number in table["patient_id"]]
    assert_whole_and_full(sample(table, person="patient_id"), table)


def test_an_oversized_person_is_sampled_by_row(sample, rng):
    known = visits(rng)
    table = shuffled(pd.concat([known, known.assign(who=-1, patient_id=0)]), rng)
    kept = sample(table, person="patient_id")
    assert LIMIT - MAX_VISITS < len(kept) <= LIMIT
    assert_whole(kept[kept["who"] >= 0], table)
    assert (kept["who"] < 0).mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("counted", [1, 100])
def test_only_oversized_people_still_fill_the_sample(sample, monkeypatch, counted):
    monkeypatch.setattr(sampling, "MAX_COUNTED_PEOPLE", counted)
    table = pd.DataFrame({"who": np.repeat(np.arange(8), 1_000)})
    kept = sample(table.assign(patient_id=table["who"]), person="patient_id")
    assert list(kept.index) == uniform_rows(len(table))


@pytest.mark.parametrize("person", [None, "patient_id", []])
def test_one_row_each_gives_the_uniform_sample(sample, rng, person):
    table = visits(rng, 5_000).drop_duplicates("who", ignore_index=True)
    assert list(sample(table, "csv", person=person).index) == uniform_rows(len(table))


def test_declaring_no_people_gives_the_uniform_sample(sample, rng):
    table = visits(rng)
    assert list(sample(table, person=[]).index) == uniform_rows(len(table))


def test_the_sample_is_unbiased(sample, rng):
    """Neither people with many rows, nor early ones, nor small ids are favoured."""
    table = visits(rng, 20_000)
    kept = sample(table, max_rows=16_000, person="patient_id")
    for trait in (table.groupby("who").size(), table.groupby("who")["patient_id"].first()):
        chosen = trait[kept["who"].unique()]
        assert abs(chosen.mean() - trait.mean()) < 4 * chosen.sem()
    places = kept["who"].drop_duplicates()
    assert abs(places.mean() - 10_000) < 4 * places.sem()


def test_the_next_extract_keeps_the_same_people(sample, rng):
    tomorrow = visits(rng)
    today = tomorrow[tomorrow["who"] < 1_400]
    before = set(sample(today, "csv")["who"])
    after = set(sample(shuffled(tomorrow, rng))["who"])
    assert {who for who in after if who < 1_400} <= before


def doubtful_units(rng, units, rows_each):
    """Labels that may be people's or places', each with an age of its own."""
    who = np.repeat(np.arange(units), rows_each)
    labels = np.array(["".join(rng.choice(list(ascii_lowercase), 8)) for _ in range(units)])
    ages = rng.integers(18, 90, units)
    return pd.DataFrame({"who": who, "x": labels[who], "age": ages[who]})


def test_a_doubt_that_a_uniform_sample_would_hide_is_left_for_validation(sample, rng):
    table = doubtful_units(rng, units=3_000, rows_each=12)
    kept = sample(table)
    assert_whole(kept, table)
    with pytest.raises(UnsureError):
        infer_schema(kept.drop(columns="who"))


def test_large_doubtful_units_are_all_kept(sample, rng):
    table = shuffled(doubtful_units(rng, units=40, rows_each=55), rng)
    kept = sample(table)
    assert list(kept.index) == uniform_rows(len(table))
    with pytest.raises(UnsureError):
        infer_schema(kept.drop(columns="who"))


def test_first_rows_that_leave_the_order_of_dates_open(sample, rng):
    table = visits(rng)
    table["seen"] = np.where(table.index < 2_000, "01/02/2024", "25/02/2024")
    assert_whole_and_full(sample(table, "csv"), table)


def test_a_fault_in_a_row_that_is_not_kept_is_no_refusal(sample, rng):
    table = visits(rng).astype({"sbp": str})
    table["patient_id"] = table["patient_id"].mask(table["who"].duplicated())
    kept = sample(table, "csv")
    unread = table.index.difference(kept.index).difference(uniform_rows(len(table)))
    table.loc[unread[5], "sbp"] = "refused"
    assert sample(table, "csv").equals(kept)


def test_the_limit_on_cells_keeps_people_whole_too(sample, rng, monkeypatch):
    monkeypatch.setattr(reservoir, "MAX_KEPT_CELLS", 4 * LIMIT)
    table = visits(rng)
    assert_whole_and_full(sample(table, max_rows=1_000_000), table)


def test_a_short_input_is_read_once(sample, rng, monkeypatch):
    readings = []

    def counted(url):
        readings.append(url)
        return parquet.parquet_batches(url)

    monkeypatch.setattr(sources, "parquet_batches", counted)
    table = visits(rng).head(LIMIT)
    assert len(sample(table)) == LIMIT
    assert len(readings) == 1
