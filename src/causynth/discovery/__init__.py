"""Finding a causal graph in a table. A method is a module with `Options` and `find`."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from causynth.discovery.problem import Problem
from causynth.discovery.stability import RESAMPLES, SECONDS, has_found_edges, resample_graphs, with_stability
from causynth.errors import checked_seed, choose, find_column, settings_errors
from causynth.graph.graph import CausalGraph, Edge
from causynth.graph.knowledge import Constraints, Knowledge
from causynth.records import Name
from causynth.table.schema import Schema, check_shape
from causynth.table.settings import TableSettings
from causynth.threads import one_blas_thread

METHODS = {
    "auto": "orders",
    "pc": "pc",
    "dag-wgan": "dag_wgan",
    "dag-wgan-plus": "dag_wgan_plus",
    "dagaf": "dagaf",
}
TORCH_METHODS = ("dag-wgan", "dag-wgan-plus", "dagaf")


def discover(
    df: pd.DataFrame,
    method: str = "auto",
    seed: int = 0,
    categorical: Iterable[Name] = (),
    stability_seconds: float = SECONDS,
    **options: Any,
) -> CausalGraph:
    """Find a graph of the table's columns.

    The keywords are background knowledge (`tiers`, `required`, `forbidden`, `treatment`, `outcome`,
    `covariates`, `randomized`), `kinds`, `missing`, and the method's own options.
    With the method "auto", each edge gets a
    stability from as many resamples as fit in `stability_seconds`; 0 leaves that out.
    """
    check_shape(df)
    kinds = dict.fromkeys([categorical] if isinstance(categorical, str) else categorical, "category")
    with settings_errors("discover"):
        knowledge = Knowledge(**{key: options.pop(key) for key in Knowledge.model_fields if key in options})
        # A graph quotes no value, so rare levels need not be pooled.
        settings = TableSettings(
            kinds=kinds | options.pop("kinds", {}), missing=options.pop("missing", {}), min_people=1
        )
    knowledge = knowledge.on_columns(list(df.columns))
    schema = Schema.infer(df, settings, knowledge.studied)
    problem = Problem(schema, schema.encode(df), Constraints.of(knowledge, None, schema.sources))
    graph = stable_graph(problem, method, options, seed, stability_seconds)
    return _grouped(with_derived(graph, schema), options.get("groups", {}))


def stable_graph(problem: Problem, method: str, options: Mapping[str, Any], seed: int, seconds: float) -> CausalGraph:
    graph = find_graph(problem, method, options, np.random.default_rng(checked_seed(seed)))
    if method != "auto" or not seconds or not has_found_edges(graph):
        return graph
    with one_blas_thread():
        return with_stability(graph, resample_graphs(problem, graph, range(RESAMPLES), seed, seconds))


def find_graph(problem: Problem, method: str, options: Mapping[str, Any], rng: np.random.Generator) -> CausalGraph:
    module = import_module(f"{__name__}.{choose(method, METHODS, 'discovery method')}")
    with settings_errors(f'Options of the method "{method}"'):
        parsed = module.Options(**options)
    with one_blas_thread():
        return module.find(problem, parsed, rng) if len(problem.nodes) > 1 else problem.constraints.given


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """The graph of all columns: a derived column hangs from the columns it is computed from."""
    exact = [
        Edge(source=source, target=relation.column, declared=False)
        for relation in schema.relations
        if relation.total
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)


def _grouped(graph: CausalGraph, groups: Mapping[str, list[Name]]) -> CausalGraph:
    """Each group of columns as one node under its name."""
    group_of = {
        find_column(column, graph.nodes, "groups"): name for name, columns in groups.items() for column in columns
    }
    edges = [
        edge.model_copy(
            update={end: group_of.get(getattr(edge, end), getattr(edge, end)) for end in ("source", "target")}
        )
        for edge in graph.edges
    ]
    return CausalGraph.of(
        [edge for edge in edges if edge.source != edge.target],
        [group_of.get(name, name) for name in graph.nodes],
    )
