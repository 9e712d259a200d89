"""Finding a causal graph in a table. A method is a module with `Options` and `find`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from causynth.data.dataset import Dataset
from causynth.discovery.derived import with_derived
from causynth.discovery.nodes import node_matrix
from causynth.errors import check_choice, settings_errors
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.graph.resolution import named_baseline, resolve_design
from causynth.threads import one_blas_thread

METHODS = {
    "auto": "orders",
    "pc": "pc",
    "dag-wgan": "dag_wgan",
    "dag-wgan-plus": "dag_wgan_plus",
    "dagaf": "dagaf",
}
TORCH_METHODS = ("dag-wgan", "dag-wgan-plus", "dagaf")


def find_graph(
    dataset: Dataset,
    design: CausalDesign,
    method: str,
    options: Mapping[str, Any],
    rng: np.random.Generator,
) -> CausalGraph:
    module = import_module(
        f"{__name__}.{METHODS[check_choice(method, METHODS, 'discovery method')]}"
    )
    with settings_errors(f'Options of the method "{method}"'):
        parsed = module.Options(**options)
    with one_blas_thread():
        return module.find(dataset, design, parsed, rng) if len(design.nodes) > 1 else design.graph
