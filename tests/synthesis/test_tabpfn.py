"""The TabPFN engine on tiny trained checkpoints, and on the published weights if they are here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from tabpfn.model_loading import get_cache_dir

from causynth import CausalGraph, InputError, Synthesizer
from causynth.synthesis.engines.base import FitRequest, Variable
from causynth.synthesis.engines.tabpfn import Category, Number, Options
from causynth.synthesis.engines.tabpfn import weights as tabpfn_weights

pytestmark = pytest.mark.slow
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
    sources = tabpfn_weights.VERSIONS["v2"].values()
    paths = [get_cache_dir() / source().default_filename for source in sources]
    if not all(path.exists() for path in paths):
        pytest.skip("TabPFN's published v2 weights are not in its cache")
    return "v2"


def fit(frame, weights, strategy="dag", graph=GRAPH, **options):
    options = {"weights": weights, "estimators": 1} | options
    return Synthesizer(graph, strategy, "tabpfn", engine_options=options).fit(frame)


def request_with_one_parent(y, levels=0):
    parent = Variable("x", np.random.default_rng(0).normal(size=len(y)), 0)
    target = Variable("y", y.astype(float), levels)
    return FitRequest(target, [parent], rows=np.arange(len(y)), shared=np.empty(0), seed=0)


@pytest.mark.parametrize("strategy", ["dag", "cpdag", "sequential"])
def test_draws_follow_the_parents(real, weights, strategy):
    fake = fit(real, weights, strategy).sample(500)
    assert np.isfinite(fake[["a", "b", "y"]]).all(axis=None)
    assert fake["y"].corr(fake["a"] - fake["b"]) > 0.5
    assert fake["y"].corr(fake["high"]) > 0.3


def test_all_estimators_share_one_network(real, weights):
    numbers = [
        column.number
        for mechanism in fit(real, weights).model.mechanisms
        for column in mechanism.models
        if column.number
    ]
    estimators = [each for number in numbers for _, each in number.context._estimators]
    assert len(estimators) > 3
    assert len({id(estimator.models_[0]) for estimator in estimators}) == 1


def test_describing_needs_neither_the_device_nor_the_weights(real):
    options = {"device": "cuda", "weights": "absent"}
    synthesizer = Synthesizer(engine="tabpfn", engine_options=options)
    assert synthesizer.describe(real).nodes == list(real)
    with pytest.raises(InputError):
        synthesizer.fit(real)


def test_batches_do_not_change_the_rows(real, weights):
    whole = fit(real, weights, batch_rows=2_000).sample(90)
    batched = fit(real, weights, batch_rows=40).sample(90)
    assert np.isclose(whole["y"], batched["y"], atol=0.01).mean() > 0.9


def test_a_low_temperature_narrows_the_draws(real, weights):
    def spread_at(temperature):
        model = fit(real[["a"]], weights, "sequential", None, temperature=temperature)
        return model.sample(400)["a"].std()

    assert spread_at(0.2) < 0.75 * spread_at(1)


def test_more_classes_and_rows_than_its_context_takes(weights):
    x = np.random.default_rng(1).normal(size=1_500)
    codes = [f"c{row % 25}" for row in range(1_500)]
    frame = pd.DataFrame({"x": x, "code": codes})
    model = fit(frame, weights, "sequential", None, context_rows=100)
    choices = model.model.mechanisms[1].models[0].state.choices
    assert max(len(choice.context.y) for choice in choices) <= 100
    assert model.sample(2_000)["code"].nunique() > 10


@pytest.mark.parametrize(
    ("rows", "learned_rows", "sentence"),
    [
        (1_500, 1_000, "TabPFN, from 1,000 real rows in context."),
        (1_000, None, "TabPFN, from 1,000 real rows in context."),
        (80, None, "TabPFN, from 80 real rows in context."),
    ],
)
def test_a_number_says_how_many_rows_it_rests_on(rows, learned_rows, sentence):
    number = Number.fit(request_with_one_parent(np.arange(rows)), Options(device="cpu"))
    assert number.learned_rows == learned_rows
    assert number.describe() == [sentence]


def test_a_category_says_how_many_rows_it_rests_on():
    request = request_with_one_parent(np.arange(200) % 2, levels=2)
    whole = Category.fit(request, Options(context_rows=500))
    assert whole.learned_rows is None
    assert whole.describe() == ["TabPFN, from 200 real rows in context."]

    sampled = Category.fit(request, Options(context_rows=50))
    assert sampled.learned_rows == len(sampled.choices[0].context.y) <= 50

    plain = Category.fit(replace(request, parents=[]), Options(context_rows=50))
    assert plain.learned_rows is None
    assert plain.describe() == ["The real share of each level, without TabPFN."]


def test_twelve_classes_take_a_tree_of_three_classifiers():
    request = request_with_one_parent(np.arange(120) % 12, levels=12)
    category = Category.fit(request, Options())
    root, *branches = category.choices
    assert root.groups == [[0, 1], [2, 3], [4], [5], [6], [7], [8], [9], [10], [11]]
    assert [branch.groups for branch in branches] == [[[0], [1]], [[2], [3]]]
    assert category.describe() == [
        "TabPFN, as a tree of 3 classifiers, each from up to 120 real rows in context."
    ]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu(real, weights):
    """Not row by row: the v2 network draws its columns' embeddings by the device's generator."""
    cpu, cuda, again = (
        fit(real, weights, device=device).sample(1_000) for device in ("cpu", "cuda", "cuda")
    )
    assert cuda.equals(again)
    assert (cpu.corr() - cuda.corr()).abs().max(axis=None) < 0.15


def test_without_weights_it_fails_before_any_work(real, tmp_path, monkeypatch):
    monkeypatch.setattr(tabpfn_weights, "download_model", lambda *_, **options: [OSError()])
    monkeypatch.setattr(tabpfn_weights, "get_cache_dir", lambda: tmp_path)
    advice = r"Fetch tabpfn-v2-regressor\.ckpt from https://huggingface\.co/Prior-Labs"
    with pytest.raises(InputError, match=advice):
        Synthesizer(engine="tabpfn").fit(real)
    with pytest.raises(InputError, match="a folder with exactly one checkpoint"):
        fit(real, str(tmp_path))
