import gzip
import re
import sqlite3

import deltalake
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth import InputError, read_table

CLEAN = """\
zip,n,price,day,ok,city
02139,1,1234.5,2024-03-25,true,Köln
10001,,0.25,2024-04-01,false,Paris
"""
EXPECTED = pd.DataFrame(
    {
        "zip": ["02139", "10001"],
        "n": pd.array([1, None], "Int64"),
        "price": [1234.5, 0.25],
        "day": pd.to_datetime(["2024-03-25", "2024-04-01"]),
        "ok": [True, False],
        "city": ["Köln", "Paris"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **settings)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", " | "),
        "Patient export\nMade in March, by the registry\n\n" + CLEAN,
        "Patient export,,,,,\n,,,,,\n" + CLEAN + ",,,,,\n\n",
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("true", "TRUE").replace("false", "False").replace(",,", ",NA,"),
        "sep=;\nzip;n;price;day;ok;city\n"
        "02139;1;1.234,5;25.03.2024;true;Köln\n10001;;0,25;01.04.2024;false;Paris\n",
        CLEAN.replace("1234.5", '"$1,234.50"').replace("0.25", "$0.25"),
        CLEAN.replace("1234.5", "１２３４．５"),
        CLEAN.replace("2024-03-25", "3/25/2024").replace("2024-04-01", "4/1/2024"),
        CLEAN.replace("2024-03-25", "25 Mar 2024").replace("2024-04-01", '"April 1, 2024"'),
    ],
)
def test_files_as_people_save_them(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_utf_8_stays_so_whatever_its_text_is_like(read):
    assert read("a,b\n1,aжz\n2,\x01\x02\x9d\x03x\n").b.tolist() == ["aжz", "\x01\x02\x9d\x03x"]


def test_compressed(read):
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "table.csv.gz"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3,4,SECRET\n5,6\n", "line 3 has 3 cell"),
        ("a,b,c\n1,2,3\nSECRET,4\n5,6,7\n", "line 3 has 2 cell"),
        ("a,b\nkg,\n1,x\n2,y\n3,x\n", "Remove a row of units"),
        ("a,a\n1,2\n", '"a" is repeated'),
        ("1.5,7\n2.5,3\n", "Add a header row"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        ("a,b\nx,2\ny,4\nTotal,6\n", "line 4 is a row of totals"),
        ("d,n\n01/02/2024,1\n03/04/2024,2\n", "may be day first or month first"),
        ("d,n\n13/02/2024,1\n02/13/2024,2\n", "mix day first and month first"),
        ("d,n\n13/02/54,1\n", "two-digit year"),
        ("d,n\n2024-02-01,1\n2024-02-31,2\n", "line 3: no such date"),
        ("a;b\n1.234;x\n2.345;y\n", "decimals or thousands"),
        ("a,b\n" + "".join(f"{i}.5,x\n" for i in range(20)) + "SECRET,x\n", 'line 22, column "a"'),
        (b"a,b\n1\0,2\n", "is no text"),
    ],
)
def test_refusals_name_the_cause_and_no_cell(read, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    "name",
    [
        "t.parquet",
        "t.xlsx",
        "t.csv.gz",
        "t.csv.zip",
        "t.dta",
        "t.sav",
        "t.xpt",
        "t.feather",
        "t.jsonl",
    ],
)
def test_damaged_files(read, name):
    with pytest.raises(InputError, match="is not a"):
        read(CLEAN, name)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv", "t.dta", "t.jsonl", "t.feather"])
def test_absent_files(tmp_path, name):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / name)


def test_settings_settle_what_is_ambiguous(read):
    frame = read("d;n\n01/02/24;1.234\n", date_format="%d/%m/%y", decimal=",")
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1234]


def test_negative_numbers_as_accountants_write_them(read):
    assert read("n,x\n3.5-,a\n(2),b\n-$4,c\n")["n"].tolist() == [-3.5, -2, -4]


def test_zone_is_kept(read):
    assert str(read("t,n\n2024-01-01T10:00:00+02:00,1\n")["t"].dt.tz) == "UTC+02:00"


def test_labels_that_only_look_missing_or_alike(read):
    frame = read(
        "land,pain,gene,sex\nNA,None,Aa,Male\nDE,Mild,AA,MALE\nFR,None,aa,Male\nUS,NA,Aa,Female\n"
    )
    assert frame.fillna("-").to_dict("list") == {
        "land": ["NA", "DE", "FR", "US"],
        "pain": ["None", "Mild", "None", "-"],
        "gene": ["Aa", "AA", "aa", "Aa"],
        "sex": ["Male", "Male", "Male", "Female"],
    }


def test_workbook_with_a_title_and_two_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        EXPECTED.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False)
        book.sheets["data"]["B1"] = "Patient export"
        EXPECTED.to_excel(book, sheet_name="old", index=False)
    with pytest.raises(InputError, match='"data", "old"'):
        read_table(tmp_path / "book.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.xlsx", sheet="data"), EXPECTED)


def test_parquet_file_and_partitioned_folder(tmp_path):
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    EXPECTED.to_parquet(tmp_path / "parts", partition_cols=["city"])
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.parquet"), EXPECTED)
    pd.testing.assert_frame_equal(read_table(tmp_path / "parts"), EXPECTED)


def test_sql_query(tmp_path):
    columns = ["zip", "n", "price", "city"]
    with sqlite3.connect(tmp_path / "db") as connection:
        EXPECTED[columns].to_sql("t", connection, index=False)
    url = f"sqlite:///{tmp_path}/db"
    pd.testing.assert_frame_equal(
        read_table(url, query="select * from t where city like '%'"), EXPECTED[columns]
    )
    with pytest.raises(InputError, match="failed with OperationalError"):
        read_table(url, query="select * from absent")


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**15), 10**15), st.floats(-1e6, 1e6), st.text('xyz ,;"\n', min_size=1)
        ),
        min_size=2,
        max_size=20,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_written_tables_read_back(tmp_path_factory, rows, separator):
    frame = pd.DataFrame([(n, x, f"a{text}b") for n, x, text in rows], columns=["n", "x", "text"])
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    frame.to_csv(path, sep=separator, index=False)
    pd.testing.assert_frame_equal(read_table(path, decimal="."), frame)


@pytest.mark.parametrize(
    "rows",
    [
        [
            "SECRET Lund,secret@example.org,HIV,HIV",
            "Bo Ek,bo@example.org,flu,HIV",
            "Al Ny,al@example.org,flu,flu",
        ],
        ["SECRET Lund,Umeå,HIV", "Bo Ek,Lund,flu", "Al Ny,Kiruna,HIV"],
        ["SECRET Lund,34,120", "Bo Ek,71,135", "Al Ny,50,118"],
        ["SECRET Lund,LS24 5BQ", "Bo Ek,LS17 2GN", "Al Ny,LS10 2DL"],
        ["SECRET Lund,NA,1.5,2020-01-31", "Bo Ek,7,2.5,2020-02-01", "Al Ny,8,3.5,2021-07-01"],
        ["SECRET Lund,1961-09-13,NA,-", "Bo Ek,1970-01-02,7,1.5", "Al Ny,1980-03-04,8,2.5"],
        ["SECRET Lund,14 Acacia Avenue", "Bo Ek,12 Mill Road", "Al Ny,31 High Street"],
        [
            "SECRET Lund,secret@example.org,46,95,98",
            "Bo Ek,bo@example.org,90,50,60",
            "Al Ny,a@example.org,40,99,99",
        ],
        ['{"name":"SECRET","sbp":145}', '{"name":"Bo","sbp":120,"ward":"A"}'],
        ['["SECRET","flu"]', '["Bo","HIV"]'],
    ],
)
def test_a_real_row_never_becomes_the_header(read, rows):
    with pytest.raises(InputError, match=r"Add a header row|holds JSON") as refusal:
        read("\n".join(rows))
    assert not {"SECRET", "HIV"} & set(re.findall(r"\w+", str(refusal.value)))


@pytest.mark.parametrize(
    "text",
    [
        "country,1990,2000,2005\nChad,5,6,7\nPeru,8,9,10\n",
        "0,1,2\n1,0,2\n2,1,0\n",
        "name,town\nBo Ek,Lund\nAl Ny,Umeå\n",
        "other,n\nother,1\nsome,2\n",
        "smoker,employed,age\nsmoker,employed,40\nnever,retired,70\n",
        "sample,0,5,15,60\na,10,70,30,2\nb,80,20,90,95\n",
        "site,2024-01-01,2024-02-01\na,1,2\nb,3,4\n",
        "Patient Name,town\nBo Ek,Lund\nAl Ny,Umeå\n",
        "Q10,Q11\n18-24,yes\n25-34,no\n",
        "[id],[n]\n1,2\n3,4\n",
        "ICD-10 2019,visit 1\nflu,3\ncold,4\n",
    ],
)
def test_headers_that_only_look_like_values(read, text):
    assert list(read(text).columns) == text.split("\n")[0].split(",")


def test_the_advice_on_a_doubtful_header_works(read):
    text = "smoker,sex\nsmoker,f\nnever,m\n"
    with pytest.raises(InputError, match='set "header"'):
        read(text)
    assert list(read(text, header=True).columns) == ["smoker", "sex"]


def test_deleted_rows_of_a_delta_table_are_not_read(tmp_path):
    table = pd.DataFrame({"n": range(100), "site": ["a", "b"] * 50})
    deltalake.write_deltalake(tmp_path / "lake" / "t", table, partition_by=["site"])
    deltalake.DeltaTable(tmp_path / "lake" / "t").delete("n < 10")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "lake" / "t"), table[10:].reset_index(drop=True)
    )
    for folder in (tmp_path / "lake", tmp_path / "lake" / "t" / "site=a"):
        with pytest.raises(InputError, match="Name the folder with _delta_log"):
            read_table(folder)
    next((tmp_path / "lake" / "t" / "_delta_log").glob("*1.json")).write_text("SECRET")
    with pytest.raises(InputError, match="cannot be read") as refusal:
        read_table(tmp_path / "lake" / "t")
    assert "SECRET" not in str(refusal.value)


def test_other_lake_formats_are_refused(tmp_path):
    EXPECTED.to_parquet(tmp_path / "part.parquet")
    (tmp_path / ".hoodie").mkdir()
    (tmp_path / ".hoodie" / "hoodie.properties").touch()
    with pytest.raises(InputError, match="Hudi or Iceberg"):
        read_table(tmp_path)
