"""Releases under one `out`, of tables that differ by a few people."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, ROOT, latest, read_json, write_job

from causynth import Synthesizer
from causynth.studies.trial import simulate_trial
from causynth_flows import Job, synthesize
from causynth_flows import synthesis as flow_module
from causynth_flows.job import read_job
from causynth_tasks.pruning import prune

pytestmark = pytest.mark.usefixtures("prefect_home")

COLUMNS = ["patient_id", "age", "sex", "bmi", "sbp_baseline"]
EVERYONE = simulate_trial(500, np.random.default_rng(0))[COLUMNS]


@pytest.fixture
def run(tmp_path):
    def run(table, **settings):
        path = tmp_path / f"night-{len(table)}.csv"
        table.to_csv(path, index=False)
        return synthesize(Job(input=str(path), out=str(tmp_path / "out"), **QUICK | settings))

    return run


def real_rows(release):
    return read_json(release.manifest)["real_rows"]


def test_the_last_release_stands_until_enough_people_have_changed(run, cli, tmp_path):
    out = tmp_path / "out"
    first = run(EVERYONE[:400])
    one_more = run(EVERYONE[:401])
    assert one_more.kept
    assert one_more.model_copy(update={"kept": False, "note": ""}) == first
    assert len(list(out.rglob("real.parquet"))) == 1

    EVERYONE[1:400].to_csv(tmp_path / "t.csv", index=False)
    write_job(tmp_path, **QUICK)
    one_fewer = cli("run t.csv --out out --config job.yaml")
    assert one_fewer.returncode == 0
    assert "Kept the last release" in one_fewer.stdout
    assert "Fewer than 20" in one_fewer.stdout

    assert run(EVERYONE[:419]).kept
    second = run(EVERYONE[:420])
    assert not second.kept
    assert real_rows(second) == 420
    assert latest(out).endswith(second.run)
    # Its statistics are blurred enough to hide the 20, where the first release's were exact.
    noises = [read_json(release.manifest)["blur"]["noise"] for release in (first, second)]
    assert noises[0] == 0 < noises[1]
    assert read_json(second.manifest)["real_rows_undeclared"] < 400
    assert "people who changed since an earlier release" in Path(second.report).read_text()

    assert prune(str(out), keep_days=-1) == [first.private]
    # Far enough from the last release, but not from the first.
    assert run(EVERYONE[:399]).run == second.run


def test_a_corrected_job_runs_on_the_people_of_the_last_release(run):
    first = run(EVERYONE[:400])
    same_people = run(EVERYONE[:400][::-1], rows=100)
    assert not same_people.kept
    assert same_people.rows == 100
    assert same_people.note == ""

    corrected = run(EVERYONE[:401].drop(columns="bmi"), min_people=10)
    assert not corrected.kept
    assert corrected.rows == 400
    assert real_rows(corrected) == 400
    assert corrected.run not in (first.run, same_people.run)
    assert "same real rows" in corrected.note
    assert corrected.note in Path(corrected.report).read_text()
    assert "bmi" not in pd.read_parquet(corrected.table)
    assert run(EVERYONE[:402].drop(columns="bmi"), min_people=10).run == corrected.run

    new_column = run(EVERYONE[:402].assign(smoker=EVERYONE["age"] % 2), min_people=10)
    assert new_column.kept
    assert "run it on the same people" in new_column.note


def test_a_blurred_table_keeps_its_noise_and_its_figures_hide_people(run):
    wide = simulate_trial(200, np.random.default_rng(1))[[*COLUMNS, "sbp_12_weeks", "dizziness"]]
    first = run(wide)
    again = run(wide[::-1].drop(columns="dizziness"), seed=1)
    keys = [
        Synthesizer.load(f"{each.private}/model").model.calibration.key for each in (first, again)
    ]
    assert keys[0] == keys[1]
    public = Path(first.report).read_text()
    assert "by noise of" in public
    assert "chosen in secret" in public
    assert "chosen in secret" not in Path(first.private, "report.html").read_text()
    assert not any(
        keys[0] in path.read_text() for path in Path(first.report).parent.glob("*.[jh]*")
    )


def test_exact_analyses_wait_for_more_people(run):
    analyses = [{"model": "linear", "formula": "sbp_baseline ~ age + sex + bmi"}]
    first = run(EVERYONE[:400], analyses=analyses)
    waiting = run(EVERYONE[:430], analyses=analyses)
    assert waiting.run == first.run
    assert "Fewer than 37 people" in waiting.note


def test_a_folder_of_the_first_release_opens_and_its_people_are_kept_to(cli, tmp_path):
    stored = ROOT / "tests" / "stored" / "v1"
    out = tmp_path / "out"
    shutil.copytree(stored / "store", out)
    old = Path(latest(out))
    assert cli("sample out --seed 0 --out again.parquet").returncode == 0
    again = pd.read_parquet(tmp_path / "again.parquet")
    pd.testing.assert_frame_equal(again, pd.read_parquet(old / "synthetic.parquet"))

    shutil.copy(stored / "job.yaml", tmp_path)
    pd.read_csv(stored / "trial.csv")[1:].to_csv(tmp_path / "trial.csv", index=False)
    remade = synthesize(read_job(tmp_path / "job.yaml"))
    assert not remade.kept
    assert real_rows(remade) == 300
    assert old.name in remade.note
    assert f"Since the release {old.name}" in Path(remade.report).read_text()
    assert prune(str(out), keep_days=-1) == [str(out / "private" / old.name)]


def test_a_release_without_a_column_does_not_excuse_a_change_in_it(run):
    run(EVERYONE[:400].drop(columns="bmi"))
    with_column = run(EVERYONE[:400])
    one_changed = EVERYONE["bmi"].mask(EVERYONE.index == 0, 30)
    assert run(EVERYONE[:400].assign(bmi=one_changed)).run == with_column.run


def test_a_missing_mark_can_be_taken_back(run):
    eight_zeros = EVERYONE["age"].mask(EVERYONE.index < 8, 0)
    table = EVERYONE[:400].assign(age=eight_zeros)
    run(table, missing={"age": [0]})
    again = run(table)
    assert again.note == ""
    assert not pd.read_parquet(again.table)["age"].hasnans


def test_of_two_close_runs_at_once_only_one_publishes(run, monkeypatch, tmp_path):
    check = flow_module.check
    faster = []

    def check_while_another_run_publishes(*args):
        check(*args)
        monkeypatch.setattr(flow_module, "check", check)
        faster.append(run(EVERYONE[:401]))

    monkeypatch.setattr(flow_module, "check", check_while_another_run_publishes)
    slower = run(EVERYONE[:400])
    assert slower.kept
    assert slower.run == faster[0].run
    rosters = list(tmp_path.glob("out/private/rosters/*.json"))
    assert len(rosters) == 1
