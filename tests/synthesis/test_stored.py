"""Models that earlier releases saved open whole, and draw what they drew then."""

import json

import pandas as pd
import pytest
from support import ROOT

from causynth import Synthesizer

MODELS = sorted(path.parent for path in (ROOT / "tests" / "stored").glob("v*/*/model.json"))


def is_within(old, new):
    """Whether everything that was stored is still there. New fields may have joined it."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new or (old != old and new != new)


def test_every_engine_has_a_stored_model():
    assert {folder.name for folder in MODELS} == {"smooth", "boosted", "dagaf", "tabpfn"}


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model(folder, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if folder.name == "tabpfn":
        (tmp_path / "weights").symlink_to(request.getfixturevalue("tiny_weights"))
    model = Synthesizer.load(folder)
    model.save("again")
    assert is_within(
        *(json.loads((each / "model.json").read_text()) for each in (folder, tmp_path / "again"))
    )

    then, now = pd.read_parquet(folder / "sample.parquet"), model.sample(30, seed=1)
    if (
        folder.name == "tabpfn"
    ):  # Its stand-in weights are trained anew, and differ between processors.
        assert (now.dtypes.equals(then.dtypes), len(now)) == (True, 30)
    else:
        pd.testing.assert_frame_equal(now, then)
    assert set(model.sample(10, do={"treated": 1})["arm"]) == {"drug"}
