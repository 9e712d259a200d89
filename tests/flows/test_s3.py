"""Releases on a real S3 server: faults, runs at once, and who may read what."""

import gzip
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import deltalake
import pandas as pd
import pytest
import s3fs
from support import BIN, ROOT, first_on_path, latest, running, verified_table, write_job

from causynth import read_table, storage
from causynth.reading.writing import SUFFIXES, write_table
from causynth.storage import write_bytes
from causynth_flows import Job, synthesize

pytestmark = pytest.mark.usefixtures("prefect_home")


def release_folders(out):
    """Those of finished releases and of unfinished ones."""
    names = storage.children(f"{out}/release")
    return [f"{out}/release/{name}" for name in names if name != "latest.json"]


def test_killing_the_flow_leaves_the_last_release(s3_job, tmp_path):
    out = s3_job["out"]
    synthesize(Job(**s3_job))
    before = latest(out)
    reseeded = s3_job | {"seed": 1}
    undisturbed = synthesize(Job(**reseeded | {"out": str(tmp_path)}))

    command = [BIN / "causynth", "run", "--config", write_job(tmp_path, **reseeded)]
    for stage in ("Train", "Check"):
        with running(*command, stdout=subprocess.PIPE) as process:
            # Leaving the block kills the run, as soon as it has finished this stage.
            assert any(line.startswith(f"✓ {stage}") for line in process.stdout)
        assert latest(out) == before
        verified_table(before)

    synthesize(Job(**reseeded))
    pd.testing.assert_frame_equal(verified_table(latest(out)), pd.read_parquet(undisturbed.table))


def test_stopping_s3_during_the_release_is_retried(s3_job, s3, monkeypatch):
    out = s3_job["out"]
    first = synthesize(Job(**s3_job))
    locate = storage.locate
    outages = []

    def locate_around_an_outage(url):
        if "/release/" in str(url) and url.endswith("report.html") and not outages:
            s3.stop()
        elif str(url).endswith("error.txt") and not outages:
            s3.start()
            unfinished = max(release_folders(out))
            outages.append({"latest": latest(out), "written": storage.children(unfinished)})
        return locate(url)

    monkeypatch.setattr(storage, "locate", locate_around_an_outage)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    second = synthesize(Job(**s3_job))

    first_folder = f"{out}/release/{first.run}"
    second_folder = f"{out}/release/{second.run}"
    assert outages == [{"latest": first_folder, "written": ["synthetic.parquet"]}]
    pd.testing.assert_frame_equal(verified_table(first_folder), verified_table(second_folder))


def test_two_runs_at_once(s3_job, tmp_path):
    command = [BIN / "causynth", "run", "--config", write_job(tmp_path, **s3_job)]
    with ExitStack() as stack:
        runs = [stack.enter_context(running(*command, stdout=subprocess.DEVNULL)) for _ in range(2)]
        assert [run.wait(300) for run in runs] == [0] * 2
    releases = release_folders(s3_job["out"])
    assert [len(verified_table(release)) for release in releases] == [400] * 2
    assert latest(s3_job["out"]) in releases


def test_a_delta_table_on_s3(s3):
    url = f"{s3.bucket()}/table"
    options = {"allow_http": "true"}
    deltalake.write_deltalake(url, pd.DataFrame({"n": range(100)}), storage_options=options)
    deltalake.DeltaTable(url, storage_options=options).delete("n < 10")
    assert read_table(url)["n"].tolist() == list(range(10, 100))


def test_consumers_can_read_releases_only(s3, program, trial):
    accounts = {
        "MINIO_ROOT_USER": s3.key,
        "MINIO_ROOT_PASSWORD": s3.secret,
        "S3_PIPELINE_SECRET": "pipeline-secret",
        "S3_CONSUMER_SECRET": "consumer-secret",
    }
    variables = os.environ | accounts | first_on_path(Path(program("mc")).parent)
    subprocess.run(["bash", ROOT / "infra" / "setup-bucket.sh"], env=variables, check=True)
    pipeline = s3fs.S3FileSystem(key="pipeline", secret="pipeline-secret")
    consumer = s3fs.S3FileSystem(key="consumer", secret="consumer-secret")
    pipeline.pipe({"causynth/release/1/table": b"synthetic", "causynth/private/1/table": b"real"})

    assert consumer.cat_file("causynth/release/1/table") == b"synthetic"
    assert consumer.ls("causynth/release") == ["causynth/release/1"]
    with pytest.raises(PermissionError):
        consumer.cat_file("causynth/private/1/table")
    with pytest.raises(PermissionError):
        consumer.ls("causynth/private")
    with pytest.raises(PermissionError):
        consumer.pipe_file("causynth/release/latest.json", b"{}")


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".csv.gz"])
def test_each_format_is_written_to_and_read_from_a_bucket(s3, suffix):
    table = pd.DataFrame({"ward": ["north", "south"] * 10, "dose": [0.5, 1.25] * 10})
    url = f"{s3.bucket()}/doses{suffix}"
    if suffix == ".csv.gz":
        write_bytes(url, gzip.compress(table.to_csv(index=False).encode()))
    else:
        write_table(table, url)
    assert read_table(url).to_dict("list") == table.to_dict("list")
