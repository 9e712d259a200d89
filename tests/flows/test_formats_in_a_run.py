"""A labelled file goes from `init` to a release of its own format, and faults name their cause."""

import errno

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml
from fsspec.implementations.local import LocalFileSystem
from support import QUICK

from causynth import CausynthError, InputError
from causynth_flows.job import Job, preflight
from causynth_flows.synthesis import synthesize
from causynth_tasks.store import Run

ROWS = 600


def test_a_stata_file_from_init_to_its_release(cli, tmp_path):
    rng = np.random.default_rng(0)
    sbp = rng.normal(135, 15, ROWS).round()
    real = pd.DataFrame({"patient_id": np.arange(ROWS) + 1, "sex": rng.integers(1, 3, ROWS)})
    real["bp"] = [f"{high:.0f}/{0.6 * high + rng.normal(0, 5):.0f}" for high in sbp]
    real["crp"] = ["<5" if each < 5 else f"{each:.1f}" for each in rng.gamma(2, 5, ROWS)]
    real["pain"] = pd.Series([[0, 1, 2, "a", None][each] for each in rng.integers(0, 5, ROWS)])
    labels = {"sex": {1: "Male", 2: "Female"}, "pain": {0: "None", "a": "Refused"}}
    pyreadstat.write_dta(
        real,
        tmp_path / "t.dta",
        column_labels={"bp": "Blood pressure"},
        variable_value_labels=labels | {"patient_id": {7: "SECRET"}},
        missing_user_values={"pain": ["a"]},
    )
    replaced = 'and not learned: "patient_id".'
    assert replaced in cli("init t.dta").stdout
    job = yaml.safe_load((tmp_path / "job.yaml").read_text()) | QUICK
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    result = cli("run --config job.yaml")
    assert result.returncode == 0, result.stderr
    assert replaced in result.stdout

    released = Run.latest(str(tmp_path / "out")).release("synthetic.dta")
    assert cli("sample out --out more.dta").returncode == 0
    for path in (released, tmp_path / "more.dta"):
        cells, meta = pyreadstat.read_dta(path, user_missing=True, output_format="dict")
        made = pd.DataFrame(cells)
        assert list(made) == list(real)
        assert meta.variable_value_labels == labels
        assert meta.column_names_to_labels["bp"] == "Blood pressure"
        assert made.bp.str.split("/", expand=True).astype(int).corr().iloc[0, 1] > 0.75
        assert (made.crp == "<5").mean() == pytest.approx((real.crp == "<5").mean(), abs=0.05)
        assert (made.pain == "a").mean() == pytest.approx(0.2, abs=0.06)
    assert "pass         Columns" in cli("check t.dta --config job.yaml", released).stdout


def test_all_wrong_names_are_reported_at_once(trial, tmp_path):
    (tmp_path / "graph.csv").write_text("source,target\nage,g1\ng2,age\n")
    job = Job(
        input=trial,
        out="out",
        graph=str(tmp_path / "graph.csv"),
        treatment="w1",
        tiers=[["age", "w2"]],
        kinds={"w3": "id"},
        rules={"derived": {"w4": {"sum": {"w5": 1}}}},
        analyses=[{"model": "linear", "formula": "age ~ log(w6)"}],
        do={"w7": 1},
        gate={"sensitive": ["w8"]},
    )
    with pytest.raises(InputError) as refusal:
        preflight(job)
    named = [line.split('"')[1] for line in str(refusal.value).splitlines()]
    assert sorted(named) == ["g1", "g2", *(f"w{number}" for number in range(1, 9))]


def test_a_full_disk_says_so_and_leaves_no_part_of_a_file(
    prefect_home, trial, tmp_path, monkeypatch
):
    write = LocalFileSystem.pipe_file

    def fill_up(filesystem, path, content):
        write(filesystem, path, content[:1_000])
        if len(content) > 1_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(LocalFileSystem, "pipe_file", fill_up)
    with pytest.raises(CausynthError, match="The disk is full"):
        synthesize(Job(input=trial, out=str(tmp_path / "out")))
    assert not list((tmp_path / "out").rglob("*.partial"))


def test_a_format_that_cannot_hold_the_table_is_refused_before_training(
    prefect_home, trial, tmp_path
):
    with pytest.raises(InputError, match="holds 1,048,575 rows"):
        synthesize(Job(input=trial, out=str(tmp_path / "out"), format="xlsx", rows=2_000_000))
