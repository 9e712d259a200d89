"""Parquet as DuckDB and Spark write it, a real Postgres, and a real SFTP server."""

import asyncio
import datetime
import os
import shutil
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

import deltalake
import duckdb
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import free_port

from causynth import InputError, Synthesizer, read_table, write_table
from causynth.storage import children, is_storage_fault, read_bytes

LAST_DAY = datetime.datetime(9999, 12, 31)


def test_duckdb_writes_and_reads_back(tmp_path):
    duckdb.sql(f"""
        copy (select uuid() as id, to_days((i % 40)::int) + to_months((i % 2)::int) as stay,
            (i * 7 % 300 / 10)::decimal(6, 1) as dose, ['a', 'b'][i % 2 + 1]::enum('a', 'b') as arm,
            timestamp_ns '2020-01-01' as cut, date '2020-01-01' + (i * 37 % 500)::int as day,
            if(i % 9 = 0, null, i * 13 % 307) as n
        from range(300) t(i)) to '{tmp_path}/t.parquet'""")
    real = read_table(tmp_path / "t.parquet")
    assert uuid.UUID(real.id[0]).version == 4
    assert real.stay[:3].dt.days.tolist() == [0, 31, 2]

    made = Synthesizer().fit(real).sample(200)
    write_table(made, tmp_path / "made.parquet")
    again = duckdb.sql(f"from '{tmp_path}/made.parquet'")
    types = dict(zip(again.columns, map(str, again.types), strict=True))
    assert [types[name] for name in ("id", "dose", "cut", "day", "n")] == [
        *("VARCHAR", "DECIMAL(38,1)", "TIMESTAMP", "DATE", "BIGINT")
    ]
    assert again.aggregate("sum(n)").fetchall() == [(made.n.sum(),)]


def test_sparks_last_day_stays_that_day(tmp_path):
    rng = np.random.default_rng(0)
    ends = [
        datetime.datetime(2020, 1, 1) + datetime.timedelta(int(d))
        for d in rng.integers(0, 900, 200)
    ]
    table = pa.table(
        {"end": pa.array([*ends, *[LAST_DAY] * 100], pa.timestamp("us")), "x": rng.normal(size=300)}
    )
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "_SUCCESS").touch()
    pq.write_table(
        table,
        tmp_path / "t" / "part-0.snappy.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    write_table(
        Synthesizer().fit(read_table(tmp_path / "t")).sample(300), tmp_path / "made.parquet"
    )
    made = pq.read_table(tmp_path / "made.parquet")["end"]
    assert made.type == pa.timestamp("us")
    assert np.mean([end == LAST_DAY for end in made.to_pylist()]) == pytest.approx(1 / 3, abs=0.05)
    assert {end.year for end in made.to_pylist()} <= {2020, 2021, 2022, 9999}


def test_a_folder_whose_schema_grew(tmp_path):
    parts = {
        "site=007/year=2023": {"n": pa.array([1], pa.int32())},
        "site=12/year=2024": {"n": [2.5], "new": ["x"]},
    }
    for folder, cells in parts.items():
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table(cells), tmp_path / folder / "part.parquet")
    table = read_table(tmp_path)
    assert table.to_csv(index=False) == "n,new,site,year\n1.0,,007,2023\n2.5,x,12,2024\n"
    assert table.year.dtype == "int32"

    pq.write_table(pa.table({"n": ["one"]}), tmp_path / "site=12/year=2024/more.parquet")
    with pytest.raises(InputError, match='hold "n" in types that do not mix'):
        read_table(tmp_path)


def test_a_delta_table_whose_schema_grew(tmp_path):
    deltalake.write_deltalake(
        tmp_path, pa.table({"n": [1], "site": ["007"]}), partition_by=["site"]
    )
    grown = pa.table({"n": [2], "site": ["12"], "end": pa.array([LAST_DAY], pa.timestamp("us"))})
    deltalake.write_deltalake(tmp_path, grown, mode="append", schema_mode="merge")
    assert read_table(tmp_path).to_csv(index=False) == "n,site,end\n1,007,\n2,12,9999-12-31\n"


@pytest.fixture(scope="module")
def postgres(program):
    """It refuses to run as root, so root runs it as nobody."""
    programs = Path(program("initdb")).parent
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"check": True, "stdout": subprocess.DEVNULL, "cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        subprocess.run(
            [programs / "initdb", "-D", "db", "-U", "me", "-A", "trust", "-N"], **options
        )
        control = [programs / "pg_ctl", "-D", "db", "-l", "log", "-w"]
        subprocess.run([*control, "-o", f"-p {port} -h 127.0.0.1 -k {folder}", "start"], **options)
        yield f"postgresql+psycopg://me@127.0.0.1:{port}/postgres"
        subprocess.run([*control, "-m", "immediate", "stop"], **options)


def test_postgres(postgres):
    query = """
        select gen_random_uuid() as id, ('10.0.0.' || i % 3)::inet as host,
            case when i % 10 = 0 then 'NaN' else (i * 7 % 90 / 10.0)::numeric(5, 2) end as dose,
            (i * 11 % 70) * interval '1 hour' as stay, i % 2 = 0 as ok,
            timestamptz '2020-01-01 00:00Z' + i * 131 % 999 * interval '1 day' as seen
        from generate_series(1, 300) as i"""
    real = read_table(postgres, query=query)
    assert real.host[:2].tolist() == ["10.0.0.1", "10.0.0.2"]
    assert (real.dose.isna().mean(), float(real.dose[0])) == (0.1, 0.7)
    made = Synthesizer().fit(real).sample(300)
    assert set(made.host) == set(real.host)
    assert made.dose.isna().mean() == pytest.approx(0.1, abs=0.04)
    assert not made.id.isin(real.id).any()


@pytest.mark.parametrize(
    ("change", "query", "cause"),
    [
        (("", ""), "select * from absent", "UndefinedTable"),
        (("/postgres", "/absent"), "select 1", "could not be reached"),
    ],
)
def test_postgres_faults_name_their_cause(postgres, change, query, cause):
    url = postgres.removesuffix(change[0]) + change[1]
    with pytest.raises(InputError, match=cause):
        read_table(url, query=query)


@pytest.fixture
def sftp(tmp_path, monkeypatch):
    import asyncssh

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "right"

    async def listen():
        keys = [asyncssh.generate_private_key("ssh-ed25519")]
        return await asyncssh.listen(
            "127.0.0.1", server_factory=Server, server_host_keys=keys, sftp_factory=True
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    login = {"password": "right", "allow_agent": False, "look_for_keys": False}
    monkeypatch.setitem(fsspec.config.conf, "sftp", login)
    yield f"sftp://me@127.0.0.1:{server.get_port()}{tmp_path}"
    loop.call_soon_threadsafe(server.close)


def test_sftp(sftp, tmp_path):
    table = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    for name in ("t.csv", "t.parquet", "t.dta"):
        for _ in range(2):
            write_table(table, f"{sftp}/new/{name}")
        pd.testing.assert_frame_equal(read_table(f"{sftp}/new/{name}"), table)
    assert children(f"{sftp}/new") == ["t.csv", "t.dta", "t.parquet"]
    with pytest.raises(InputError, match="no such file"):
        read_table(f"{sftp}/absent.csv")


def test_any_stores_own_errors_are_retried(monkeypatch):
    class HttpError(Exception):
        """As gcsfs's, it is no OSError."""

    def fail(*arguments, **options):
        raise HttpError(503)

    monkeypatch.setattr(fsspec.get_filesystem_class("file"), "_open", fail)
    with pytest.raises(HttpError) as in_store:
        read_bytes("anything")
    with pytest.raises(HttpError) as elsewhere:
        fail()
    assert is_storage_fault(in_store.value)
    assert not is_storage_fault(elsewhere.value)
