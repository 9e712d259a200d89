"""One repetition of the paper's experiments (sections 4.3 and 4.4).

A model is trained on a few rows, and its synthetic table is scored against the test set.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from causynth.checks.fidelity.measures import cmd, kmtvd, nnaa
from causynth.graph.distances import minimal_cpdag, recovery
from causynth.graph.graph import CausalGraph
from causynth.profiling.people.questions import assuming_people
from causynth.records import Name
from causynth.studies.splits import SplitData
from causynth.synthesis.synthesizer import Synthesizer

BASELINE = "sequential_original"
IDEAL_NNAA = 0.5

STRATEGIES: dict[str, Callable[[SplitData], dict[str, Any]]] = {
    BASELINE: lambda data: _sequential(original_order(data.graph)),
    "sequential_topological": lambda data: _sequential(data.graph.topological_order()),
    "sequential_reverse_topological": lambda data: _sequential(_effects_first(data.graph)),
    "dag": lambda data: {"strategy": "dag", "graph": data.graph},
    "cpdag_minimal": lambda data: {"strategy": "cpdag", "graph": minimal_cpdag(data.graph)},
    "cpdag_discovered": lambda data: {"strategy": "cpdag", "discovery": "pc"},
    "cpdag_discovered_hybrid": lambda data: {
        "strategy": "cpdag",
        "discovery": "pc",
        "discovery_options": {"test": "hybrid"},
    },
    # The paper's strategies know nothing of a trial's design. These two get what a user declares.
    "auto": lambda data: dict(data.declarations),
    "auto_with_graph": lambda data: dict(data.declarations) | {"graph": data.graph},
}
"""The Synthesizer's settings under each strategy, for a dataset."""


def run_generation(
    data: SplitData, size: int, strategy: str, seed: int, **settings: Any
) -> dict[str, float | None]:
    """The scores of one synthetic table. `settings` go to the Synthesizer.

    The seed alone picks the training rows, which pairs the strategies.
    """
    train = data.training_rows(size, seed)
    started = time.monotonic()
    strategy_settings = STRATEGIES[strategy](data)
    unfit = Synthesizer(categorical=data.categorical, seed=seed, **strategy_settings, **settings)
    model = _fitted_unasked(unfit, train)
    synthetic = model.sample(len(data.test))

    results: dict[str, float | None] = {"seconds": time.monotonic() - started}
    if model.model.structure.discovery:
        results |= dict(recovery(model.graph_, data.graph))
    if data.declarations.studied:
        results["ate_error"] = _effect_error(data, synthetic)
        return results
    results |= _likeness(data, synthetic)
    if {"X0", "X2", "X3"}.issubset(data.compared.names):
        results |= _spurious_correlations(synthetic)
    return results


def mean_difference(frame: pd.DataFrame, treatment: Name, outcome: Name) -> float:
    """The higher level's mean outcome less the lower's."""
    means = frame.groupby(treatment)[outcome].mean()
    return float(means.iloc[-1] - means.iloc[0])


def original_order(graph: CausalGraph) -> list[Name]:
    """The columns as they come, shuffled if that happens to be a causal order or its reverse."""
    order = list(graph.nodes)
    if len(graph.directed) < 2:
        return order  # Every order is one or the other.
    rng = np.random.default_rng(0)
    while _edges_run_one_way(graph, order):
        order = [order[i] for i in rng.permutation(len(order))]
    return order


def _fitted_unasked(unfit: Synthesizer, train: pd.DataFrame) -> Synthesizer:
    """A study has no job file in which to answer a question about people."""
    model, _ = assuming_people(
        lambda recipe: Synthesizer.of(recipe, unfit.graph).fit(train), unfit.recipe
    )
    return model


def _edges_run_one_way(graph: CausalGraph, order: list[Name]) -> bool:
    runs_forward = [order.index(cause) < order.index(effect) for cause, effect in graph.directed]
    return all(runs_forward) or not any(runs_forward)


def _effects_first(graph: CausalGraph) -> list[Name]:
    return graph.topological_order()[::-1]


def _sequential(order: list[Name]) -> dict[str, Any]:
    return {"strategy": "sequential", "order": order}


def _effect_error(data: SplitData, synthetic: pd.DataFrame) -> float:
    """How far the synthetic average treatment effect is from the test set's."""
    treatment, outcome = data.declarations.studied
    test_effect = mean_difference(data.test, treatment, outcome)
    synthetic_effect = mean_difference(synthetic, treatment, outcome)
    return abs(synthetic_effect - test_effect)


def _likeness(data: SplitData, synthetic: pd.DataFrame) -> dict[str, float]:
    """The paper's three measures, against the test set."""
    test_rows = data.compared.matrix(data.test)
    synthetic_rows = data.compared.matrix(synthetic)
    categorical = data.compared.categorical
    accuracy = nnaa(test_rows, synthetic_rows, categorical)
    return {
        "cmd": cmd(test_rows, synthetic_rows, categorical),
        "kmtvd": kmtvd(test_rows, synthetic_rows, categorical),
        "nnaa": accuracy,
        "nnaa_gap": abs(accuracy - IDEAL_NNAA),
    }


def _spurious_correlations(synthetic: pd.DataFrame) -> dict[str, float]:
    """In the collider, X0 is independent of X2 and X3, so both should be 0 (appendix D)."""
    return {
        "corr_X0_X2": synthetic["X0"].corr(synthetic["X2"]),
        "corr_X0_X3": synthetic["X0"].corr(synthetic["X3"]),
    }
