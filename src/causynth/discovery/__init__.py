"""Finding a causal graph in a table. A method is a module with `Options` and `find`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from causynth.data.dataset import Dataset
from causynth.errors import check_choice, settings_errors
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.threads import one_blas_thread

METHODS = {
    "auto": "orders",
    "pc": "pc",
    "dag-wgan": "dag_wgan",
    "dag-wgan-plus": "dag_wgan_plus",
    "dagaf": "dagaf",
}
"""Each method's module. It is imported only when used, since torch and causal-learn load slowly."""
TORCH_METHODS = ("dag-wgan", "dag-wgan-plus", "dagaf")


def find_graph(
    dataset: Dataset,
    design: CausalDesign,
    method: str,
    options: Mapping[str, Any],
    rng: np.random.Generator,
) -> CausalGraph:
    """A graph of the design's nodes that respects the design."""
    check_choice(method, METHODS, "discovery method")
    module = import_module(f"{__name__}.{METHODS[method]}")
    with settings_errors(f'Options of the method "{method}"'):
        parsed_options = module.Options(**options)
    if len(design.nodes) < 2:
        return design.graph
    with one_blas_thread():
        return module.find(dataset, design, parsed_options, rng)
