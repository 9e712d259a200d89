"""Clinical cells are learned and written as they came, or refused by a cause that can be mended."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from causynth import InputError, Synthesizer, assess, read_table, write_table
from causynth.data.dtypes import Dtype
from causynth.data.settings import TableSettings
from causynth.reading.ingestion import ingest
from causynth.reading.settings import ReadSettings

ROWS = 400
RNG = np.random.default_rng(0)
AGE = RNG.integers(20, 90, ROWS)
LEVEL = (AGE / 10 + RNG.gamma(4, 1, ROWS)).round(1)
MOMENTS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(LEVEL * 2e6 + AGE, "s").round("s"))


@pytest.fixture
def saved(tmp_path):
    def saved(cells, footer="", encoding="utf-8"):
        table = pd.DataFrame({"sex": ["F", "M"] * (ROWS // 2), "age": AGE, "x": cells})
        (tmp_path / "t.csv").write_bytes((table.to_csv(index=False) + footer).encode(encoding))
        return tmp_path / "t.csv"

    return saved


def cycled(*values):
    return np.resize(values, ROWS)


@pytest.mark.parametrize(
    ("cells", "pattern"),
    [
        ([f"{x} mmol/L" for x in LEVEL], r"\d+\.\d mmol/L"),
        ([f"{x - 9:.1f}".replace(".", ",") + "°C" for x in LEVEL], r"-?\d+,\d°C"),
        ([f"{x} x 10^9/L" for x in LEVEL], r"\d+\.\d x 10\^9/L"),
        (["<50" if x < 6 else f"{x * 1e3:.2E}" for x in LEVEL], r"<50|\d{4,5}"),
        (["<1", "2", *(f"{x + 0.001:.3f}" for x in LEVEL[2:])], r"\d\d?(\.\d+)?"),
        (
            MOMENTS.dt.strftime("%Y-%m-%dT%H:%M").mask(AGE % 4 == 0, MOMENTS.dt.strftime("%F")),
            r"202\d-.*T.*",
        ),
        (
            [
                f"{int(x):02}:{age % 60:02}{':30' if age > 85 else ''}"
                for x, age in zip(LEVEL, AGE, strict=True)
            ],
            r"\d\d:\d\d:\d\d",
        ),
        ([f"{x * 150:,.0f} g" for x in LEVEL], r"(\d,)?\d{3} g"),
        (["<LOD" if x < 6 else f"{x:g}" for x in LEVEL], r"<LOD|\d+(\.[1-9])?"),
        ([f"{age}" if age < 85 else "85+" for age in AGE + LEVEL.astype(int)], r"\d\d|85\+"),
        (
            [f"{int(x * 4)}:{age % 60:02}:00" for x, age in zip(LEVEL, AGE, strict=True)],
            r"\d+:[0-5]\d:00",
        ),
        (MOMENTS.dt.strftime("%d%b%Y:%H:%M:%S").str.upper(), r"\d\d[A-Z]{3}202\d(:\d\d){3}"),
        (
            [
                f"{int(x - 2) % 12 or 12}:{age % 60:02} {'AP'[int(x >= 14)]}M"
                for x, age in zip(LEVEL, AGE, strict=True)
            ],
            r"[1-9]\d?:\d\d [AP]M",
        ),
    ],
)
def test_measurements_are_learned_and_written_as_they_came(saved, tmp_path, cells, pattern):
    model = Synthesizer().fit(pd.read_csv(saved(cells)))
    made = model.sample(ROWS)
    assert made.x.str.fullmatch(pattern).all()
    assert made.x.nunique() > 30
    numbers = model.model.table_schema.named["x"].numbers(made.x)
    assert np.corrcoef(numbers, made.age)[0, 1] > 0.4

    write_table(made, tmp_path / "made.csv")
    again = model.model.table_schema.named["x"].numbers(read_table(tmp_path / "made.csv").x)
    assert again == pytest.approx(numbers)


def test_limits_of_detection_keep_their_share_and_nothing_passes_them(saved):
    cells = ["<5" if x < 5 else ">14" if x > 14 else str(x) for x in LEVEL]
    real = read_table(saved(cells))
    made = Synthesizer().fit(real).sample(4_000)
    for limit in ("<5", ">14"):
        assert 0.02 < (real.x == limit).mean() < 0.1
        assert (made.x == limit).mean() == pytest.approx((real.x == limit).mean(), abs=0.015)
    assert pd.to_numeric(made.x, errors="coerce").dropna().between(5, 14).all()
    assert made.age[made.x == "<5"].mean() < 40 < 65 < made.age[made.x == ">14"].mean()
    assert assess(real, made).finding("columns").verdict == "pass"


def test_a_limit_that_few_people_have_is_not_released(saved):
    cells = [str(x) for x in LEVEL]
    cells[:2] = [">777.7", ">777.7"]
    made = Synthesizer().fit(read_table(saved(cells))).sample(4_000)
    assert made.x.astype(float).max() < 30


@given(
    tenths=st.lists(st.integers(-500, 5_000), min_size=20, max_size=40, unique=True),
    unit=st.sampled_from([" kg", "%", " mm Hg", " mL/min/1.73m2"]),
    mark=st.sampled_from(".,"),
)
def test_readings_go_to_numbers_and_back(tenths, unit, mark):
    text = pd.Series([f"{each / 10:.1f}".replace(".", mark) + unit for each in tenths])
    dtype = Dtype.of(text)
    assert dtype.to_numbers(text) == pytest.approx(np.array(tenths) / 10)
    pd.testing.assert_series_equal(dtype.from_numbers(dtype.to_numbers(text)), text)


def test_paired_readings_are_two_numbers_to_a_run(saved, tmp_path):
    cells = [f"{100 + age}/{50 + int(3 * x)} mmHg" for x, age in zip(LEVEL, AGE, strict=True)]
    table = ingest(str(saved(cells)), ReadSettings(), TableSettings())
    assert table.frame["x (1)"].tolist() == list(100 + AGE)
    write_table(table.frame, tmp_path / "again.csv", table.codebook)
    assert read_table(tmp_path / "again.csv").x.tolist() == cells
    with pytest.raises(InputError, match="two readings in each cell"):
        Synthesizer().fit(read_table(tmp_path / "again.csv"))


@pytest.mark.parametrize(
    "cells",
    [
        cycled("038.9", "486", "250.01"),
        cycled("250.0", "250.00", "401.9", "486"),
        cycled(*(f"{code}.{code % 7}" for code in range(300, 900, 20)), "V58.1"),
        cycled("Na", "K", "Cl"),
        cycled("None", "1", "2", "3"),
        cycled("1", "1-", "2", "2-"),
        cycled("some", "0.5", *"012345678"),
        cycled("10 mg", "20 mg", "1 g"),
    ],
)
def test_codes_stay_as_written(saved, cells):
    real = read_table(saved(cells))
    assert real.x.tolist() == list(cells)
    assert set(Synthesizer().fit(real).sample(ROWS).x) == set(cells)


def test_numbers_that_were_typed_with_and_without_a_last_zero_are_numbers(saved):
    cells = [f"{x:.{1 + row % 2}f}" for row, x in enumerate(LEVEL.clip(7, 9))]
    assert read_table(saved(cells)).x.tolist() == list(LEVEL.clip(7, 9))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"{x} {'kg' if row % 4 else 'lb'}" for row, x in enumerate(LEVEL)], "several units"),
        ([*map(str, LEVEL[1:]), "5.9 SECRET"], "only some have a unit"),
        (["haemolysed", "clotted", *(f"{x} g/L" for x in LEVEL[2:])], "not spelled like"),
        (MOMENTS.dt.strftime("%d/%m/%Y").mask(AGE > 70, "45226"), "counts of days"),
    ],
)
def test_measurements_that_cannot_be_read_are_refused_and_not_replaced(saved, cells, cause):
    with pytest.raises(InputError, match=rf'line \d+, column "x": .*{cause}'):
        read_table(saved(cells))
    as_text = pd.read_csv(saved(cells))
    with pytest.raises(InputError, match=rf'Column "x", data row \d+: .*{cause}'):
        Synthesizer().fit(as_text)
    declared = TableSettings(kinds={"x": "text"})
    assert ingest(str(saved(cells)), ReadSettings(), declared).frame.x.tolist() == list(cells)


def test_times_that_cannot_be_learned_are_refused(saved):
    with pytest.raises(InputError, match="in a spelling that cannot be learned"):
        Synthesizer().fit(read_table(saved(MOMENTS.dt.strftime("%d%b%y:%H:%M:%S"))))


def test_limits_that_differ_only_in_their_words_stay_apart(saved):
    cells = ["<LOD" if x < 5.5 else "<LOQ" if x < 7 else str(x) for x in LEVEL]
    assert {"<LOD", "<LOQ"} <= set(Synthesizer().fit(read_table(saved(cells))).sample(ROWS).x)


def test_the_advice_on_a_remark_works(saved):
    path = saved(["haemolysed", *(f"{x} g/L" for x in LEVEL[1:])][::-1])
    with pytest.raises(InputError, match='list it under "missing"'):
        read_table(path)
    marks = {"x": ["haemolysed"]}
    real = ingest(str(path), ReadSettings(), TableSettings(missing=marks)).frame
    assert Synthesizer(missing=marks).fit(real).sample(50).x.dropna().str.endswith(" g/L").all()


@pytest.mark.parametrize(
    ("spelling", "settings"),
    [
        ("%d/%m/%y", {}),
        ("%d/%m/%y", {"date_format": "%d/%m/%y"}),
        ("%d-%b-%y", {}),
        ("%m/%d/%y %H:%M", {}),
    ],
)
def test_the_advice_on_two_digit_years_works(saved, spelling, settings):
    born = pd.Series(pd.Timestamp("2024-01-01") - pd.to_timedelta(AGE * 365 + 9 * AGE, "D"))
    path = saved(born.dt.strftime(spelling))
    with pytest.raises(InputError, match='set "latest_year"'):
        read_table(path, **settings)
    assert read_table(path, latest_year=2024, **settings).x.tolist() == born.tolist()


@pytest.mark.parametrize(
    "footer",
    [
        f"Mean,{AGE.mean():.1f},{LEVEL.mean():.2f}\n",
        f"Summe,{AGE.sum()},\nMedian,55,9.1\n",
        "Source: the registry,,\n",
    ],
)
def test_rows_below_the_table_are_no_people(saved, footer):
    with pytest.raises(InputError, match=f"line {ROWS + 2} is a row of totals, means or notes"):
        read_table(saved(LEVEL, footer))


def test_a_last_person_with_a_rare_label_is_one(saved):
    for row in ("X,31,7.5\n", "X,31,\n"):
        assert len(read_table(saved(LEVEL, row))) == ROWS + 1


def test_another_encoding_can_be_named(saved):
    path = saved(cycled("Москва", "Казань"), encoding="cp1251")
    assert set(read_table(path, encoding="cp1251").x) == {"Москва", "Казань"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_long_file_is_judged_on_whole_lines(saved, monkeypatch, encoding):
    cells = cycled("Malmö", "Zürich", "Orléans")
    for length in range(1_000, 1_016):
        monkeypatch.setattr("causynth.reading.text_files.JUDGED_BYTES", length)
        assert read_table(saved(cells, encoding=encoding)).x.tolist() == list(cells)


def test_blank_headers(tmp_path):
    (tmp_path / "t.csv").write_text("sex,,town,\nF,26,Lund,85.4\nM,87,Umeå,79.3\nM,54,Lund,69.9\n")
    assert read_table(tmp_path / "t.csv").shape == (3, 4)


def test_an_archive_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("__MACOSX/._a.csv", "")
        archive.writestr("a.csv", "a,b\n1,2\n3,4\n")
    assert read_table(tmp_path / "t.zip").shape == (2, 2)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("b.csv", "a,b\n5,6\n")
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(tmp_path / "t.zip")


def write_xls(path, zip_codes):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for column, header in enumerate(["age", "share", "zip"]):
        sheet.write(0, column, header)
    for row, zip_code in enumerate(zip_codes, start=1):
        sheet.write(row, 0, 7)
        sheet.write(row, 1, 0.5)
        sheet.write(row, 2, zip_code, xlwt.easyxf(num_format_str="00000"))
    book.save(path)


def write_ods(path, zip_codes):
    def cell(value, shown):
        kind = "string" if isinstance(value, str) else "float"
        value = "" if kind == "string" else f'office:value="{value}"'
        return (
            f'<table:table-cell office:value-type="{kind}" {value}>'
            "<office:annotation><text:p>01-02</text:p></office:annotation>"
            f"<text:p>{shown}</text:p></table:table-cell>"
        )

    rows = ["".join(cell(header, header) for header in ["age", "share", "zip"])]
    rows += [cell(7, "7") + cell(0.5, "0.5") + cell(each, f"{each:05}") for each in zip_codes]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize(("suffix", "write"), [("xls", write_xls), ("ods", write_ods)])
def test_other_workbooks_keep_the_zeros_of_codes(tmp_path, suffix, write):
    write(tmp_path / f"t.{suffix}", [10001, 2139])
    assert read_table(tmp_path / f"t.{suffix}").to_csv(index=False) == (
        "age,share,zip\n7,0.5,10001\n7,0.5,02139\n"
    )


def test_a_workbook_is_known_by_its_content(tmp_path):
    write_ods(tmp_path / "t.xls", [10001, 2139])
    assert read_table(tmp_path / "t.xls")["zip"].tolist() == ["10001", "02139"]
    with zipfile.ZipFile(tmp_path / "t.xls", "a") as archive:
        archive.writestr("xl/workbook.bin", "")
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read_table(tmp_path / "t.xls")


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([None, "zip", "wait"])
    for zip_code, hours in [(2139, 26.5), (10001, 0.25)]:
        book.active.append([None, zip_code, pd.Timedelta(hours=hours).to_pytimedelta()])
        book.active.cell(book.active.max_row, 2).number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_csv(index=False) == (
        "zip,wait\n02139,26:30:00\n10001,0:15:00\n"
    )
