"""Releases under one `out`, of tables that differ by a few people."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support import QUICK, ROOT, latest

from causynth.studies.trial import simulate_trial
from causynth_flows import Job, synthesize
from causynth_flows import synthesis as flow_module
from causynth_flows.job import read_job
from causynth_tasks.pruning import prune

pytestmark = pytest.mark.usefixtures("prefect_home")

EVERYONE = simulate_trial(500, np.random.default_rng(0))[
    ["patient_id", "age", "sex", "bmi", "sbp_baseline"]
]


@pytest.fixture
def run(tmp_path):
    def run(table, **settings):
        table.to_csv(path := tmp_path / f"night-{len(table)}.csv", index=False)
        return synthesize(Job(input=str(path), out=str(tmp_path / "out"), **QUICK | settings))

    return run


def real_rows(release):
    return json.loads(Path(release.manifest).read_text())["real_rows"]


def test_the_last_release_stands_until_enough_people_have_changed(run, cli, tmp_path):
    first = run(EVERYONE[:400])
    kept = run(EVERYONE[:401])
    assert (kept.kept, kept.model_copy(update={"kept": False, "note": ""})) == (True, first)
    assert len(list((tmp_path / "out").rglob("real.parquet"))) == 1

    EVERYONE[1:400].to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(QUICK))
    done = cli("run", "t.csv", "--out", "out", "--config", "job.yaml")
    assert (
        done.returncode,
        "Kept the last release" in done.stdout,
        "Fewer than 20" in done.stdout,
    ) == (0, True, True)

    assert run(EVERYONE[:419]).kept
    second = run(EVERYONE[:420])
    assert (second.kept, real_rows(second), latest(tmp_path / "out").endswith(second.run)) == (
        False,
        420,
        True,
    )

    assert prune(str(tmp_path / "out"), keep_days=-1) == [first.private]
    assert (
        run(EVERYONE[:399]).run == second.run
    )  # Far enough from the last release, but not from the first.


def test_a_corrected_job_runs_on_the_people_of_the_last_release(run):
    first = run(EVERYONE[:400])
    same_people = run(EVERYONE[:400][::-1], rows=100)
    assert (same_people.kept, same_people.rows, same_people.note) == (False, 100, "")

    corrected = run(EVERYONE[:401].drop(columns="bmi"), min_people=10)
    assert (corrected.kept, corrected.rows, real_rows(corrected)) == (False, 400, 400)
    assert corrected.run not in (first.run, same_people.run)
    assert "same real rows" in corrected.note
    assert corrected.note in Path(corrected.report).read_text()
    assert "bmi" not in pd.read_parquet(corrected.table)
    assert run(EVERYONE[:402].drop(columns="bmi"), min_people=10).run == corrected.run

    new_column = run(EVERYONE[:402].assign(smoker=EVERYONE["age"] % 2), min_people=10)
    assert (new_column.kept, "run it on the same people" in new_column.note) == (True, True)


def test_a_folder_of_the_first_release_opens_and_its_people_are_kept_to(cli, tmp_path):
    stored = ROOT / "tests" / "stored" / "v1"
    shutil.copytree(stored / "store", tmp_path / "out")
    old = Path(latest(tmp_path / "out"))
    assert cli("sample", "out", "--seed", 0, "--out", "again.parquet").returncode == 0
    pd.testing.assert_frame_equal(
        *map(pd.read_parquet, (tmp_path / "again.parquet", old / "synthetic.parquet"))
    )

    shutil.copy(stored / "job.yaml", tmp_path)
    pd.read_csv(stored / "trial.csv")[1:].to_csv(tmp_path / "trial.csv", index=False)
    remade = synthesize(read_job(tmp_path / "job.yaml"))
    assert (remade.kept, real_rows(remade), old.name in remade.note) == (False, 300, True)
    assert f"Since the release {old.name}" in Path(remade.report).read_text()
    assert prune(str(tmp_path / "out"), keep_days=-1) == [
        str(tmp_path / "out" / "private" / old.name)
    ]


def test_a_release_without_a_column_does_not_excuse_a_change_in_it(run):
    run(EVERYONE[:400].drop(columns="bmi"))
    with_column = run(EVERYONE[:400])
    assert (
        run(EVERYONE[:400].assign(bmi=EVERYONE["bmi"].mask(EVERYONE.index == 0, 30))).run
        == with_column.run
    )


def test_a_missing_mark_can_be_taken_back(run):
    table = EVERYONE[:400].assign(age=EVERYONE["age"].mask(EVERYONE.index < 8, 0))
    run(table, missing={"age": [0]})
    again = run(table)
    assert (again.note, pd.read_parquet(again.table)["age"].hasnans) == ("", False)


def test_of_two_close_runs_at_once_only_one_publishes(run, monkeypatch, tmp_path):
    check, others = flow_module.check, []

    def check_while_another_run_publishes(*args):
        check(*args)
        monkeypatch.setattr(flow_module, "check", check)
        others.append(run(EVERYONE[:401]))

    monkeypatch.setattr(flow_module, "check", check_while_another_run_publishes)
    slower = run(EVERYONE[:400])
    assert (slower.kept, slower.run) == (True, others[0].run)
    assert len(list((tmp_path / "out" / "private" / "rosters").glob("*.json"))) == 1
