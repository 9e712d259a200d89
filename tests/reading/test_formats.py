"""Tables go through every format and back, and a statistical file keeps its codebook."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causynth import InputError, Synthesizer, read_table, write_table
from causynth.data.dataset import Dataset
from causynth.data.settings import TableSettings
from causynth.reading.ingestion import ingest
from causynth.reading.settings import ReadSettings
from causynth.reading.writing import SUFFIXES

ROWS = 500


def column(values):
    return st.lists(values | st.none(), min_size=3, max_size=3)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=12)
@given(
    n=column(st.integers(-(10**12), 10**12)),
    x=column(st.integers(-(10**9), 10**9).map(lambda each: each / 1_024)),
    text=column(st.text('éж=,;"x ', max_size=9).map("a{}z".format)),
    day=column(st.dates(datetime.date(1850, 1, 1), datetime.date(9999, 12, 31))),
    moment=column(st.integers(0, 4 * 10**9)),
)
def test_random_tables_read_back_equal(tmp_path_factory, suffix, n, x, text, day, moment):
    frame = pd.DataFrame(
        {
            "row": range(4),
            "n": pd.array([*n, 7], "Int64"),
            "x": np.array([*x, 0.5], dtype=float),
            "text": pd.Series([*text, "=1+z"], dtype=str),
            "day": [*day, datetime.date(2020, 2, 29)],
            "moment": pd.to_datetime([*moment, 61], unit="s"),
        }
    )
    path = tmp_path_factory.mktemp("formats") / f"t{suffix}"
    write_table(frame, path)
    again = read_table(path)
    for table in (frame, again):
        for name in ("day", "moment"):
            table[name] = pd.to_datetime(table[name], format="ISO8601").dt.as_unit("s")
    pd.testing.assert_frame_equal(again, frame, check_dtype=False, rtol=1e-13)


def trial():
    rng = np.random.default_rng(0)
    sex = rng.integers(1, 3, ROWS)
    table = pd.DataFrame({"sex": sex, "age": rng.integers(20, 80, ROWS)})
    table["change"] = rng.normal(0, 1, ROWS).round(1)
    table["seen"] = [
        datetime.date(2021, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 700, ROWS)
    ]
    table["births"] = np.where(
        sex == 1, 97, np.where(rng.random(ROWS) < 0.15, 99, rng.integers(0, 4, ROWS))
    )
    table["ward"] = np.append(rng.integers(1, 4, ROWS - 2), [9, 9])
    return table


LABELS = {"sex": "Sex at birth", "age": "Age (years)", "seen": "First seen"}
VALUES = {"sex": {1: "Male", 2: "Female"}, "ward": {1: "A", 2: "B", 3: "C", 9: "Mrs Secret's room"}}


def released(path, **table):
    """As a run reads, learns and writes it."""
    read = ingest(str(path), ReadSettings(), TableSettings(**table))
    model = Synthesizer(**table).fit(read.frame)
    real = Dataset.of(read.frame, model.model.table_schema)
    out = path.with_stem("released")
    write_table(model.sample(2 * ROWS), out, read.codebook.released(real, min_people=5))
    assert b"Secret" not in out.read_bytes()
    return out


def assert_like_the_trial(made, meta, not_applicable, refused):
    assert list(made) == list(trial())
    assert {name: label for name, label in meta.column_names_to_labels.items() if label} == LABELS
    assert made.seen.between(datetime.date(2021, 1, 1), datetime.date(2023, 1, 1)).all()
    assert ((made.births == not_applicable) == (made.sex == 1)).all()
    assert (made.births[made.sex == 2] == refused).mean() == pytest.approx(0.15, abs=0.06)
    assert (made.change == 0).any()


def test_stata(tmp_path):
    table = trial()
    table["births"] = table.births.astype(object).replace({97: "n", 99: "r"})
    pyreadstat.write_dta(
        table,
        tmp_path / "t.dta",
        column_labels=LABELS,
        variable_value_labels=VALUES | {"births": {"n": "Not applicable", "r": "Refused"}},
        missing_user_values={"births": ["n", "r"]},
        variable_format={"change": "%5.1f"},
    )
    out = released(tmp_path / "t.dta")
    made, meta = pyreadstat.read_dta(out, user_missing=True)
    assert_like_the_trial(made, meta, "n", "r")
    assert meta.variable_value_labels == {
        "sex": VALUES["sex"],
        "ward": {1: "A", 2: "B", 3: "C"},
        "births": {"n": "Not applicable", "r": "Refused"},
    }
    assert [meta.original_variable_types[name] for name in ("change", "seen")] == ["%5.1f", "%td"]
    assert set(pd.read_stata(out, columns=["sex"]).sex) == {"Male", "Female"}


def test_spss(tmp_path):
    pyreadstat.write_sav(
        trial(),
        tmp_path / "t.sav",
        column_labels=LABELS,
        variable_value_labels=VALUES
        | {"births": {97: "Not applicable", 98: "Secret", 99: "Refused"}},
        missing_ranges={"births": [{"lo": 97, "hi": 99}]},
        variable_format={"seen": "EDATE10", "age": "F3.0"},
        variable_measure={"sex": "nominal"},
    )
    assert read_table(tmp_path / "t.sav").births.max() == 3
    made, meta = pyreadstat.read_sav(released(tmp_path / "t.sav"), user_missing=True)
    assert_like_the_trial(made, meta, 97, 99)
    assert meta.missing_ranges == {"births": [{"lo": 97, "hi": 99}]}
    assert meta.variable_value_labels["births"] == {97: "Not applicable", 99: "Refused"}
    assert [meta.original_variable_types[name] for name in ("age", "seen")] == ["F3.0", "EDATE10"]
    assert meta.variable_measure["sex"] == "nominal"


def test_sas_through_xpt_and_again(tmp_path):
    table = trial()
    table["births"] = table.births.astype(object).replace({97: "N", 99: "R"})
    pyreadstat.write_sas7bdat(
        table,
        tmp_path / "t.sas7bdat",
        column_labels=LABELS,
        table_name="ADSL",
        missing_user_values={"births": ["N", "R"]},
        variable_format={"seen": "YYMMDD10", "sex": "SEXF"},
    )
    read = ingest(str(tmp_path / "t.sas7bdat"), ReadSettings(), TableSettings())
    write_table(read.frame, tmp_path / "t.xpt", read.codebook)
    out = released(tmp_path / "t.xpt")
    made, meta = pyreadstat.pyreadstat.parser_entry_point(out, "xport", user_missing=True)
    assert_like_the_trial(made, meta, "N", "R")
    assert meta.table_name == "ADSL"
    assert [meta.original_variable_types[name] for name in ("sex", "seen")] == ["SEXF", "YYMMDD10."]
    assert len(pd.read_sas(out)) == 2 * ROWS  # It reads only version 5.


def test_plain_gaps_beside_coded_ones_stay_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr("causynth.reading.statistical.BATCH_CELLS", 3)
    table = pd.DataFrame({"a": [1, "a", None, 4, None, 6]})
    pyreadstat.write_dta(table, tmp_path / "t.dta", missing_user_values={"a": ["a"]})
    assert read_table(tmp_path / "t.dta").a.fillna(0).tolist() == [1, 0, 0, 4, 0, 6]


def test_people_who_are_named_only_by_value_labels_are_not_released(tmp_path):
    rng = np.random.default_rng(0)
    names = [f"{a} Secret{b}" for a in ("Ann", "Bo", "Cy", "Di", "Ed") for b in "abcdefghij"]
    who = np.repeat(np.arange(len(names)), 8)
    table = pd.DataFrame({"who": 3 * who + 11, "born": rng.integers(1940, 2000, 50)[who]})
    table["sbp"] = rng.normal(130, 15, len(table)).round()
    labels = {"who": {3 * place + 11: name for place, name in enumerate(names)}}
    del labels["who"][11]
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels=labels)
    with pytest.raises(InputError, match="people"):
        released(tmp_path / "t.dta")
    made, meta = pyreadstat.read_dta(released(tmp_path / "t.dta", person="who"))
    assert not meta.variable_value_labels
    assert not made.who.isin(table.who).any()


@pytest.mark.parametrize("label", ["Site {}", "{} weeks", "2021-03-{:02}"])
def test_a_long_list_of_labelled_codes_is_a_category(tmp_path, label):
    table = trial().assign(site=np.append(np.resize(range(100, 2_100, 100), ROWS - 1), 7))
    labels = {code: label.format(code // 100) for code in range(100, 2_100, 100)}
    pyreadstat.write_sav(
        table, tmp_path / "t.sav", variable_value_labels={"site": labels | {7: "Secret"}}
    )
    made, meta = pyreadstat.read_sav(released(tmp_path / "t.sav"))
    assert meta.variable_value_labels == {"site": labels}
    assert set(made.site.dropna()) == set(labels)


def test_names_that_a_format_cannot_hold_are_all_named(tmp_path):
    table = pd.DataFrame({"ok": [1], "blood pressure": [2], "2nd": [3]})
    with pytest.raises(InputError, match=r'column\(s\) "blood pressure", "2nd"\.'):
        write_table(table, tmp_path / "t.dta")
    write_table(table.set_axis(["ok", "blood_pressure", "second"], axis=1), tmp_path / "t.dta")
    assert read_table(tmp_path / "t.dta").shape == (1, 3)


def test_text_in_a_workbook_is_never_a_formula(tmp_path):
    write_table(
        pd.DataFrame({"=a": ["=1+1", "http://example.org"], "id": [2**60, 1]}), tmp_path / "t.xlsx"
    )
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [cell.data_type for cell in sheet["A"]] == ["s"] * 3
    assert sheet["B2"].value == str(2**60)


def test_json_lines_may_differ_in_their_keys_and_types(tmp_path, monkeypatch):
    monkeypatch.setattr("causynth.reading.json_lines.BATCH_ROWS", 2)
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n\n{"a": 2}\n{"a": "<1", "b": 0.5}\n')
    assert read_table(tmp_path / "t.jsonl").to_csv(index=False) == "a,b\n1,\n2,\n<1,0.5\n"
