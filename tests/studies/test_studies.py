import functools
import http.server
import json
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

from causynth import CausalGraph, Synthesizer
from causynth.profiling.people.questions import UnsureError
from causynth.report.page import render_study
from causynth.studies import downloads
from causynth.studies.datasets import load_dataset, simulate_collider
from causynth.studies.design import Study
from causynth.studies.generation import mean_difference
from causynth.studies.paired import compare, hodges_lehmann
from causynth.studies.recovery import run_recovery
from causynth.studies.summary import summarize


def results_of(**settings):
    study = Study(**settings)
    study.prepare()
    return pd.DataFrame(map(study.run, study.cells()))


@pytest.mark.parametrize(
    ("name", "effect"),
    [("collider", 4.9837), ("csuite_large_backdoor", -0.5931), ("csuite_nonlin_simpson", 1.9570)],
)
def test_trials_are_split_as_the_authors_split_them(shared, name, effect):
    data = load_dataset(name, str(shared / "synthesis"), True)
    assert mean_difference(data.test, *data.declarations.studied) == pytest.approx(effect, abs=1e-4)


def test_hodges_lehmann_by_hand():
    # The pairwise means of 1, 2 and 9 are 1, 1.5, 2, 5, 5.5 and 9.
    assert hodges_lehmann(np.array([1.0, 2, 9])).value == 3.5


def test_comparisons_are_paired_and_corrected():
    gains = {"same": np.zeros(12), "better": np.arange(1, 13) / 100}
    rows = []
    for dataset in gains:
        for repetition, gain in enumerate(gains[dataset]):
            cell = {"engine": "e", "dataset": dataset, "train_size": 20, "repetition": repetition}
            luck = 10.0 * repetition  # Far above the gains, which only pairing can then find.
            rows.append(cell | {"method": "old", "cmd": luck})
            rows.append(cell | {"method": "new", "cmd": luck - gain})

    table = compare(pd.DataFrame(rows), "old", ["cmd"]).set_index("dataset")
    assert table["significant"].to_dict() == {"better": True, "same": False}
    better = table.loc["better"]
    assert better["gain"] == pytest.approx(0.065)
    assert better["p"] == pytest.approx(2 / 2**12)
    assert better["p_holm"] == pytest.approx(4 / 2**12)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("quality", "medians"),
        ("effects", "medians"),
        ("order", "ranges"),
        ("spurious", "correlations"),
    ],
)
@pytest.mark.slow
def test_the_papers_studies(name, first):
    results = results_of(name=name, datasets=["collider_noisy"], sizes=[20], repetitions=2)
    tables = summarize(name, results)
    assert next(iter(tables)) == first
    assert np.isfinite(tables["comparisons"]["gain"]).all()
    assert "data:image/svg" in render_study(name, tables)


def test_a_users_table(tmp_path):
    simulate_collider(300, 0.5, np.random.default_rng(0)).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.csv").write_text("source,target\nX3,X2\nX2,X1\nX0,X1\n")
    settings = {
        "table": str(tmp_path / "t.csv"),
        "graph": str(tmp_path / "g.csv"),
        "sizes": [100],
        "repetitions": 1,
    }
    results = results_of(
        name="quality", methods=["dag", "auto"], engines=["smooth", "boosted"], **settings
    )
    assert len(results) == 4
    assert results[results["engine"] == "smooth"]["cmd"].max() < 0.8


def practice_table():
    """Sixty codes with an age each may be people or not, and so may the labels of `seen_by`."""
    rng = np.random.default_rng(0)
    labels = ["Smith", "Rossi", "Novak", "Garcia", "Zorbly", "Quaxen", "Vrimble", "Oxtrel"]
    unit = np.repeat(np.arange(60), 10)
    dose = rng.normal(size=len(unit))
    return pd.DataFrame(
        {
            "code": rng.permutation(900)[unit] + 100,
            "age": rng.integers(20, 80, 60)[unit],
            "seen_by": rng.choice(labels, len(unit)),
            "dose": dose,
            "response": dose + rng.normal(0, 0.5, len(unit)),
        }
    )


@pytest.mark.parametrize("doubtful", [["code", "age"], ["seen_by"]])
def test_a_study_asks_nothing_about_people(tmp_path, doubtful):
    table = practice_table()[[*doubtful, "dose", "response"]]
    with pytest.raises(UnsureError):
        Synthesizer().describe(table)

    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.csv").write_text("source,target\ndose,response\n")
    files = {"table": str(tmp_path / "t.csv"), "graph": str(tmp_path / "g.csv")}
    results = results_of(name="quality", methods=["dag"], sizes=[300], repetitions=2, **files)
    assert len(results) == 2
    assert results["cmd"].max() < 0.5


def test_a_network_with_repeated_units_is_searched():
    table = practice_table().drop(columns="seen_by")
    truth = CausalGraph.from_edges([("dose", "response")], nodes=list(table))
    scores = run_recovery(table, truth, "pc", {}, standardize=False, seed=0)
    assert scores["skeleton_recall"] == 1
    assert scores["shd"] <= 3


def test_the_discovery_study_shows_what_scales_give_away():
    results = results_of(
        name="discovery",
        datasets=["linear"],
        nodes=[10],
        widths=[1],
        sizes=[1_000],
        methods=["empty", "variance-sorting"],
        repetitions=2,
    )
    shd = summarize("discovery", results)["means"].set_index(["method", "standardized"])["shd"]
    assert shd["variance-sorting", False] < shd["empty", False] / 2 < shd["variance-sorting", True]


def test_downloads_are_cached(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "csuite_weak_arrows.zip", "w") as archive:
        archive.writestr(
            "set/variables.json",
            json.dumps({"variables": [{"name": n, "type": "continuous"} for n in "ab"]}),
        )
        for name, text in {"adj_matrix": "0,1\n0,0\n", "train": "1,2\n", "test": "3,4\n"}.items():
            archive.writestr(f"set/{name}.csv", text)
    stem = tmp_path / "simglucose_static_scm_with_params"
    stem.with_suffix(".graphs.json").write_text(
        json.dumps({"column_names": ["a", "b"], "dag_dict": {"0": [1], "1": []}})
    )
    (tmp_path / f"{stem.name}_6000.csv").write_text("a,b\n" + "1,2\n" * 9)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("CAUSYNTH_CACHE", str(tmp_path / "cache"))
        for name in ("CSUITE_URL", "SIMGLUCOSE_URL"):
            monkeypatch.setattr(downloads, name, f"http://127.0.0.1:{server.server_port}")
        assert load_dataset("csuite_weak_arrows", None, False).graph.directed == {("a", "b")}
        assert load_dataset("simglucose", None, False).graph.directed == {("b", "a")}
        server.shutdown()
    assert downloads.downloaded("simglucose") == str(tmp_path / "cache" / "simglucose")
