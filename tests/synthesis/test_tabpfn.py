"""The TabPFN engine on tiny trained checkpoints, and on the published weights where they are present."""

import numpy as np
import pandas as pd
import pytest
import torch
from tabpfn.model_loading import get_cache_dir

from causynth import CausalGraph, InputError, Synthesizer
from causynth.synthesis.engines.tabpfn import weights as tabpfn_weights

GRAPH = CausalGraph.from_edges([("a", "y"), ("b", "y"), ("y", "high")])


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 120))
    y = a - b + rng.normal(0, 0.3, 120)
    return pd.DataFrame({"a": a, "b": b, "y": y, "high": y + rng.normal(0, 0.5, 120) > 0})


@pytest.fixture(params=["tiny", "v2"])
def weights(request):
    if request.param == "tiny":
        return request.getfixturevalue("tiny_weights")
    if not all(
        (get_cache_dir() / source().default_filename).exists()
        for source in tabpfn_weights.VERSIONS["v2"]
    ):
        pytest.skip("TabPFN's published v2 weights are not in its cache")
    return "v2"


def fit(frame, weights, strategy="dag", graph=GRAPH, **options):
    return Synthesizer(
        graph, strategy, "tabpfn", engine_options={"weights": weights, "estimators": 1} | options
    ).fit(frame)


@pytest.mark.parametrize("strategy", ["dag", "cpdag", "sequential"])
def test_draws_follow_the_parents(real, weights, strategy):
    fake = fit(real, weights, strategy).sample(500)
    assert np.isfinite(fake[["a", "b", "y"]]).all(axis=None)
    assert fake["y"].corr(fake["a"] - fake["b"]) > 0.5
    assert fake["y"].corr(fake["high"]) > 0.3


def test_batches_do_not_change_the_rows(real, weights):
    whole, batched = (fit(real, weights, batch_rows=rows).sample(90) for rows in (2_000, 40))
    assert np.isclose(whole["y"], batched["y"], atol=0.01).mean() > 0.9


def test_a_low_temperature_narrows_the_draws(real, weights):
    cold, plain = (
        fit(real[["a"]], weights, "sequential", None, temperature=t).sample(400)["a"].std()
        for t in (0.2, 1)
    )
    assert cold < 0.75 * plain


def test_more_classes_and_rows_than_its_context_takes(weights):
    frame = pd.DataFrame(
        {
            "x": np.random.default_rng(1).normal(size=1_500),
            "code": [f"c{i % 25}" for i in range(1_500)],
        }
    )
    model = fit(frame, weights, "sequential", None, context_rows=100)
    assert max(len(choice.context.y) for choice in model.model.nodes[1].state.choices) <= 100
    assert model.sample(2_000)["code"].nunique() > 10


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu(real, weights):
    cpu, cuda = (fit(real, weights, device=device).sample(300)["y"] for device in ("cpu", "cuda"))
    assert cpu.corr(cuda) > 0.98


def test_without_weights_it_fails_before_any_work(real, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(tabpfn_weights, "get_cache_dir", lambda: tmp_path)
    with pytest.raises(
        InputError, match=r"Fetch tabpfn-v2-regressor\.ckpt from https://huggingface\.co/Prior-Labs"
    ):
        Synthesizer(engine="tabpfn").describe(real)
    with pytest.raises(InputError, match="a folder with exactly one checkpoint"):
        fit(real, str(tmp_path))
