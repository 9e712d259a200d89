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
    RESAMPLES,
    SECONDS,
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
    stability_seconds: float = SECONDS,
    **options: Any,
) -> CausalGraph:
    """Find a graph of the table's columns.

    The keywords are background knowledge (`tiers`, `required`, `forbidden`, `treatment`, `outcome`,
    `covariates`, `randomized`), `kinds`, `missing`, `person`, and the method's own options. With the
    method "auto", each edge gets a stability from as many resamples as fit in `stability_seconds`; 0 leaves
    that out.
    """
    check_shape(df)
    with settings_errors("discover"):
        knowledge = Declarations(
            **{key: options.pop(key) for key in Declarations.model_fields if key in options}
        )
        # A graph quotes no value, so rare levels need not be pooled.
        settings = TableSettings(
            kinds=as_categories(categorical) | options.pop("kinds", {}),
            missing=options.pop("missing", {}),
            person=options.pop("person", None),
            min_people=1,
        )
    knowledge = knowledge.on_columns(list(df.columns))
    schema = infer_schema(
        df, settings, knowledge.studied, covariates=named_baseline(knowledge, None)
    )
    dataset = Dataset.of(df, schema)
    design = resolve_design(knowledge, None, schema.sources)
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
    graph = find_graph(dataset, design, method, options, np.random.default_rng(checked_seed(seed)))
    if method != "auto" or not seconds or not has_found_edges(graph):
        return graph
    with one_blas_thread():
        return with_stability(
            graph, resample_graphs(dataset, design, graph, range(RESAMPLES), seed, seconds)
        )


def _grouped(graph: CausalGraph, groups: Mapping[str, list[Name]]) -> CausalGraph:
    """Each group of columns as one node under its name."""
    group_of = {
        find_column(column, graph.nodes, "groups"): name
        for name, columns in groups.items()
        for column in columns
    }
    edges = [
        edge.model_copy(
            update={
                end: group_of.get(getattr(edge, end), getattr(edge, end))
                for end in ("source", "target")
            }
        )
        for edge in graph.edges
    ]
    return CausalGraph.of(
        [edge for edge in edges if edge.source != edge.target],
        [group_of.get(name, name) for name in graph.nodes],
    )
