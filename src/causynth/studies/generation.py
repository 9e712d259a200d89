"""One repetition of the paper's experiments (sections 4.3 and 4.4): train on a few rows, and score on the test set."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from causynth.checks.fidelity.measures import cmd, kmtvd, nnaa
from causynth.graph.distances import minimal_cpdag, recovery
from causynth.graph.graph import CausalGraph
from causynth.records import Name
from causynth.studies.datasets import Dataset
from causynth.synthesis.synthesizer import Synthesizer

BASELINE = "sequential_original"

STRATEGIES: dict[str, Callable[[Dataset], dict[str, Any]]] = {
    BASELINE: lambda data: {"strategy": "sequential", "order": original_order(data.graph)},
    "sequential_topological": lambda data: {
        "strategy": "sequential",
        "order": data.graph.topological_order(),
    },
    "sequential_reverse_topological": lambda data: {
        "strategy": "sequential",
        "order": data.graph.topological_order()[::-1],
    },
    "dag": lambda data: {"strategy": "dag", "graph": data.graph},
    "cpdag_minimal": lambda data: {"strategy": "cpdag", "graph": minimal_cpdag(data.graph)},
    "cpdag_discovered": lambda data: {"strategy": "cpdag", "discovery": "pc"},
    "cpdag_discovered_hybrid": lambda data: {
        "strategy": "cpdag",
        "discovery": "pc",
        "discovery_options": {"test": "hybrid"},
    },
    # The paper's strategies know nothing of a trial's design. The product's own are told what a user would tell them.
    "auto": lambda data: dict(data.knowledge),
    "auto_with_graph": lambda data: dict(data.knowledge) | {"graph": data.graph},
}


def run_generation(
    data: Dataset, size: int, strategy: str, seed: int, **settings: Any
) -> dict[str, float | None]:
    """`settings` go to the Synthesizer. The seed alone picks the training rows, which pairs the strategies."""
    train, started = data.training_rows(size, seed), time.monotonic()
    model = Synthesizer(
        categorical=data.categorical, seed=seed, **STRATEGIES[strategy](data), **settings
    ).fit(train)
    synthetic = model.sample(len(data.test))
    results: dict[str, float | None] = {"seconds": time.monotonic() - started}
    if model.model.structure.discovery:
        results |= dict(recovery(model.graph_, data.graph))
    if data.knowledge.studied:
        truth, found = (
            mean_difference(frame, *data.knowledge.studied) for frame in (data.test, synthetic)
        )
        return results | {"ate_error": abs(found - truth)}
    space = data.space
    tables = space.matrix(data.test), space.matrix(synthetic), space.categorical
    results |= {
        "cmd": cmd(*tables),
        "kmtvd": kmtvd(*tables),
        "nnaa": (accuracy := nnaa(*tables)),
        "nnaa_gap": abs(accuracy - 0.5),
    }
    if {"X0", "X2", "X3"} <= set(space.names):
        results |= {
            f"corr_X0_{other}": synthetic["X0"].corr(synthetic[other]) for other in ("X2", "X3")
        }
    return results


def mean_difference(frame: pd.DataFrame, treatment: Name, outcome: Name) -> float:
    """The higher level's mean outcome less the lower's."""
    means = frame.groupby(treatment)[outcome].mean()
    return float(means.iloc[-1] - means.iloc[0])


def original_order(graph: CausalGraph) -> list[Name]:
    """The columns as they come, shuffled if that happens to be a causal order or its reverse."""
    order, rng = list(graph.nodes), np.random.default_rng(0)
    while (
        len(graph.directed) > 1
        and len({order.index(a) < order.index(b) for a, b in graph.directed}) == 1
    ):
        order = [order[i] for i in rng.permutation(len(order))]
    return order
