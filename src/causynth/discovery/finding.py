"""`discover`: from a table to its graph, with each edge's stability."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causynth.data.dataset import Dataset
from causynth.data.limits import check_shape
from causynth.data.settings import TableSettings, as_categories
from causynth.discovery import find_graph
from causynth.discovery.derived import with_derived
from causynth.discovery.stability import (
    MAX_RESAMPLES,
    STABILITY_SECONDS,
    has_found_edges,
    resample_graphs,
    with_stability,
)
from causynth.errors import checked_seed, find_column, settings_errors
from causynth.graph.declarations import Declarations
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.graph.resolution import named_baseline, resolve_design
from causynth.profiling.schema import infer_schema
from causynth.records import Name
from causynth.threads import one_blas_thread


def discover(
    df: pd.DataFrame,
    method: str = "auto",
    seed: int = 0,
    categorical: Iterable[Name] = (),
    stability_seconds: float = STABILITY_SECONDS,
    **options: Any,
) -> CausalGraph:
    """Find a graph of the table's columns.

    The keywords are background knowledge (`tiers`, `required`, `forbidden`, `treatment`, `outcome`,
    `covariates`, `randomized`), `kinds`, `missing`, `person`, and the method's own options. With
    the method "auto", each edge gets a stability from as many resamples as fit in
    `stability_seconds`; 0 leaves that out.
    """
    check_shape(df)
    declared = {key: options.pop(key) for key in Declarations.model_fields if key in options}
    with settings_errors("discover"):
        declarations = Declarations(**declared)
        settings = TableSettings(
            kinds=as_categories(categorical) | options.pop("kinds", {}),
            missing=options.pop("missing", {}),
            person=options.pop("person", None),
            min_people=1,  # A graph quotes no value, so rare levels need not be pooled.
        )
    declarations = declarations.on_columns(list(df.columns))
    covariates = named_baseline(declarations, None)
    schema = infer_schema(
        df, settings, declarations.studied, vouched=covariates, releases_labels=False
    )
    dataset = Dataset.of(df, schema)
    design = resolve_design(declarations, None, schema.sources)
    graph = stable_graph(dataset, design, method, options, seed, stability_seconds)
    return _grouped(with_derived(graph, schema), options.get("groups", {}))


def stable_graph(
    dataset: Dataset,
    design: CausalDesign,
    method: str,
    options: Mapping[str, Any],
    seed: int,
    seconds: float,
) -> CausalGraph:
    """The graph of the nodes. The method "auto" spends up to `seconds` on its edges' stability."""
    rng = np.random.default_rng(checked_seed(seed))
    graph = find_graph(dataset, design, method, options, rng)
    if method != "auto" or not seconds or not has_found_edges(graph):
        return graph
    if dataset.n_people == 1:  # There is no half of the people to search again.
        return graph
    with one_blas_thread():
        resampled = resample_graphs(dataset, design, graph, range(MAX_RESAMPLES), seed, seconds)
    return with_stability(graph, resampled)


def _grouped(graph: CausalGraph, groups: Mapping[str, list[Name]]) -> CausalGraph:
    """Each group of columns as one node under its name."""
    node_of = {name: name for name in graph.nodes}
    for group, columns in groups.items():
        for column in columns:
            node_of[find_column(column, graph.nodes, "groups")] = group
    edges = []
    for edge in graph.edges:
        source = node_of[edge.source]
        target = node_of[edge.target]
        if source != target:
            edges.append(edge.between(source, target))
    return CausalGraph.of(edges, node_of.values())
