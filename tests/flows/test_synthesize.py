"""The main flow, called from Python, on a real Prefect server."""

import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, TRIAL, read_json, wait_for

from causynth import InputError, Synthesizer
from causynth.checks.privacy.rehearsal import Rehearsal
from causynth.errors import HeldError
from causynth_flows import Job, synthesize
from causynth_tasks.pruning import prune

pytestmark = pytest.mark.usefixtures("prefect_home")


def test_users_suite_judges_both_tables(narrow_trial, tmp_path, monkeypatch):
    out = tmp_path / "out"
    suite = tmp_path / "suite.json"

    def run_with_limit(**limit):
        expectation = {"type": "expect_column_values_to_be_between", "kwargs": limit}
        suite.write_text(json.dumps({"expectations": [expectation]}))
        synthesize(Job(input=narrow_trial, out=str(out), expectations=str(suite), **QUICK))

    message = r'fails expect_column_values_to_be_between on "sbp_12_weeks". Correct'
    with pytest.raises(InputError, match=message):
        run_with_limit(column="sbp_12_weeks", max_value=40)
    assert not list(out.rglob("real.parquet"))

    # An audit that asks for a second round gets none, since the table is held whatever it finds.
    rounds = {0: range(2), 2: range(2, 4), 4: range(0)}
    monkeypatch.setattr(Rehearsal, "still_due", lambda _, finished: rounds[len(finished)])
    with pytest.raises(HeldError, match=r"Valid table \(fail\)"):
        run_with_limit(column="patient_id", max_value=5_000)
    assert not (out / "release").exists()
    assert len(list(out.glob("private/*/refits/*"))) == 2


def test_a_refusal_while_all_threads_refit_leaves_nothing(narrow_trial, tmp_path, monkeypatch):
    out = tmp_path / "out"
    all_under_way = threading.Barrier(3, timeout=60)
    refit = Rehearsal.refit
    train = Synthesizer.train
    late_refits = []

    def refit_after_the_refusal(*arguments):
        finished = refit(*arguments)
        all_under_way.wait()
        wait_for(lambda: not list(out.rglob("real.parquet")))
        late_refits.append(threading.current_thread())
        return finished

    def refuse_the_whole_table(self, dataset, *arguments, **options):
        if dataset.n_rows < 400:
            return train(self, dataset, *arguments, **options)
        all_under_way.wait()
        raise InputError("Refused.")

    monkeypatch.setattr(Rehearsal, "refit", refit_after_the_refusal)
    monkeypatch.setattr(Synthesizer, "train", refuse_the_whole_table)
    with pytest.raises(InputError, match="Refused"):
        synthesize(Job(input=narrow_trial, out=str(out), compute={"workers": 3}, **QUICK))
    wait_for(lambda: len(late_refits) == 2 and not any(map(threading.Thread.is_alive, late_refits)))
    assert not [path for path in out.rglob("*") if path.is_file()]


def test_inconclusive_is_published_only_when_accepted(narrow_trial, tmp_path):
    """At these limits, one refit can prove neither that an AUC is low nor that it is high."""
    undecidable = {"refits": 1, "max_membership_auc": 0.51, "false_alarm": 1e-12}
    gate = undecidable | {"accept_inconclusive": True}
    release = synthesize(Job(input=narrow_trial, out=str(tmp_path), gate=gate, stability_seconds=0))
    assert release.verdict == "inconclusive"
    assert read_json(release.manifest)["accepted_inconclusive"] is True


def test_causal_questions_in_a_job(trial, tmp_path):
    questions = {"do": {"treated": 1}, "counterfactual": {"treated": 0}, **TRIAL}
    job = Job(input=trial, out=str(tmp_path), datasets=2, format="csv", **questions, **QUICK)
    release = synthesize(job)

    first, second = map(pd.read_csv, release.tables)
    assert set(first["treated"]) == {1}
    assert set(second["treated"]) == {1}
    assert not first.equals(second)
    assert read_json(release.manifest)["real_rows"] == 200

    counterfactual = pd.read_parquet(f"{release.private}/counterfactual.parquet")
    assert set(counterfactual["treated"]) == {0}
    assert not list((tmp_path / "release").rglob("counterfactual*"))


def test_a_release_under_a_condition_is_rehearsed_under_it(narrow_trial, tmp_path):
    release = synthesize(Job(input=narrow_trial, out=str(tmp_path), given={"treated": 1}, **QUICK))
    refit = read_json(f"{release.private}/refits/0000.json")
    is_treated = pd.read_csv(narrow_trial)["treated"] == 1
    assert len(refit["attacked"]["members"]) == is_treated.sum()


def test_parts_are_the_same_on_any_number_of_workers(tmp_path):
    real = pd.DataFrame({"id": range(300), "x": np.random.default_rng(0).normal(size=300)})
    real.to_parquet(tmp_path / "t.parquet")
    settings = {"input": str(tmp_path / "t.parquet"), "rows": 210_000, **QUICK}
    on_one = synthesize(Job(**settings, out=str(tmp_path / "1"), compute={"workers": 1}))
    on_three = synthesize(Job(**settings, out=str(tmp_path / "3"), compute={"workers": 3}))

    parts = list(Path(on_one.table).iterdir())
    assert len(parts) == 3
    table = pd.read_parquet(on_three.table)
    pd.testing.assert_frame_equal(pd.read_parquet(on_one.table), table)
    assert table["id"].nunique() == 210_000


def test_unchanged_input_reuses_work_and_changed_input_does_not(
    narrow_trial, tmp_path, monkeypatch
):
    job = Job(input=narrow_trial, out=str(tmp_path), **QUICK)
    train = Synthesizer.train
    trainings = []

    def recorded_train(*args):
        trainings.append(args)
        return train(*args)

    first = synthesize(job)
    monkeypatch.setattr(Synthesizer, "train", recorded_train)
    second = synthesize(job)
    assert not trainings
    assert Path(first.table).read_bytes() == Path(second.table).read_bytes()

    pd.read_csv(narrow_trial).drop(columns="smoker").to_csv(narrow_trial, index=False)
    third = synthesize(job)
    assert trainings
    assert "columns gone: &#34;smoker&#34;" in Path(third.report).read_text()

    assert prune(str(tmp_path), keep_days=1) == []
    assert prune(str(tmp_path), keep_days=-1) == [first.private, second.private]
    assert Path(third.private).exists()
    assert not Path(first.private).exists()
    assert Path(first.table).exists()
