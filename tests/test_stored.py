"""What earlier releases stored opens whole, and their models draw what they drew then."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from causynth import InputError, Synthesizer
from causynth.checks.findings import Assessment
from causynth.checks.gate import judge_attacks
from causynth.checks.privacy.rehearsal import Refit, attacks_of
from causynth.data.schema import Schema
from causynth.migrations import migrate
from causynth.storage import read_json
from causynth.synthesis.structure import Structure
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.release import Release
from causynth_tasks.store import Run

STORED = ROOT / "tests" / "stored"
MODELS = sorted(path.parent for path in STORED.glob("v*/*/model.json"))
STORES = sorted(STORED.glob("v*/store"))


def leaves(document):
    """Every value in a JSON document, wherever it stands."""
    if isinstance(document, dict):
        document = list(document.values())
    if not isinstance(document, list):
        return Counter([repr(document)])
    return Counter(leaf for part in document for leaf in leaves(part).elements())


def assert_nothing_is_lost(stored_file, record):
    stored = json.loads(stored_file.read_text())
    lost = leaves(stored) - leaves(record.model_dump(mode="json"))
    # The format's version, the weight of the only plan, and a person who was not named.
    del lost["'ordered'"], lost["'empty'"]  # These forms of rule became others.
    assert lost <= Counter(["1", "1.0", "None"])


def test_every_engine_has_a_stored_model():
    assert {folder.name for folder in MODELS} == {"smooth", "boosted", "dagaf", "tabpfn"}


@pytest.mark.slow
@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model(folder, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if folder.name == "tabpfn":
        (tmp_path / "weights").symlink_to(request.getfixturevalue("tiny_weights"))
    model = Synthesizer.load(folder)
    assert_nothing_is_lost(folder / "model.json", model.model)
    assert model.model.table_schema.people.columns == ["patient_id"]
    assert model.real_rows() == (40 if folder.name == "tabpfn" else 120)
    assert all(model.model.describe_columns().values())

    model.save("again")
    then = pd.read_parquet(folder / "sample.parquet")
    now = Synthesizer.load("again").sample(30, seed=1)
    if folder.name == "tabpfn":
        # Its stand-in weights are trained anew, and differ between processors.
        assert (now.dtypes.equals(then.dtypes), len(now)) == (True, 30)
    else:
        pd.testing.assert_frame_equal(now, then)
    assert set(model.sample(10, do={"treated": 1})["arm"]) == {"drug"}


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.parent.name)
def test_a_stored_run(store):
    run = Run.latest(str(store))
    records = {
        "inputs.json": RunInputs,
        "schema.json": Schema,
        "draft-structure.json": Structure,
        "structure.json": Structure,
        "checks.json": Assessment,
        "refits/0000.json": Refit,
    }
    for name, kind in records.items():
        assert_nothing_is_lost(store / "private" / run.id / name, run.read(name, kind))
    release = Release.of(run)
    redrawn = Synthesizer.load(run.private("model")).sample(release.rows)
    pd.testing.assert_frame_equal(redrawn, pd.read_parquet(release.table))

    findings = run.read("checks.json", Assessment).findings
    refits = [run.read(f"refits/000{index}.json", Refit) for index in range(2)]
    judged_again = judge_attacks(attacks_of(refits, RunInputs.of(run).settings.gate)).findings
    assert judged_again == [finding for finding in findings if finding.scope == "procedure"]
    published = [check["id"] for check in read_json(release.manifest)["checks"]]
    assert published == [finding.id for finding in findings]


def test_what_the_fixtures_lack_of_version_1():
    schema = {"columns": [], "person": ["a", "b"], "links": ["c"], "fills_down": True}
    people = Schema(**migrate(schema, 1, "run/schema.json")).people
    assert (people.columns, people.links, people.fills_down) == (["a", "b"], ["c"], True)

    titles = [{"check": "Association"}, {"check": "Inference of HIV status"}]
    checks = migrate({"checks": titles, "effects": []}, 1, "s3://bucket/release/run/manifest.json")[
        "checks"
    ]
    assert [check["id"] for check in checks] == ["treatment_effect", "inference:HIV status"]

    refit = {"attacked": {"scores": {"copy": [0], "Inference of h": [1]}}}
    scores = migrate(refit, 1, "run/refits/0003.json")["attacked"]["scores"]
    assert scores == {"copy": [0], "inference:h": [1]}


def test_the_rules_of_version_1_rule_out_the_same_rows():
    def broken(rule, **values):
        schema = Schema(**migrate({"columns": [], "rules": [rule]}, 1, "run/schema.json"))
        arrays = {name: np.array(cells, dtype=float) for name, cells in values.items()}
        return np.any([each.broken(arrays) for each in schema.rules], axis=0).tolist()

    order = {"form": "ordered", "columns": ["a", "b"]}
    pairs = {"a": [1, 2, 3, np.nan], "b": [2, 2, 2, 2]}
    assert broken(order | {"strict": False}, **pairs) == [False, False, True, False]
    assert broken(order | {"strict": True}, **pairs) == [False, True, True, False]

    gaps = {"form": "empty", "columns": ["dose", "arm"], "keys": [np.nan, 0]}
    cells = {"dose": [np.nan, 5, np.nan, 5, 5], "arm": [0, 0, 1, 1, np.nan]}
    assert broken(gaps, **cells) == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format_version": 99}, "needs a newer causynth"),
        ({"format_version": 1, "engine": "smooth"}, "is damaged"),
        ({"format_version": "one"}, "is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(document, message, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        Synthesizer.load(tmp_path)
