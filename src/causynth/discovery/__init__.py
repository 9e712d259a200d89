"""Finding a causal graph in a table. A method is a module with `Options` and `find`."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from causynth.discovery.problem import Problem
from causynth.errors import choose, settings_errors
from causynth.graph.graph import CausalGraph, Edge
from causynth.graph.knowledge import Constraints, Knowledge
from causynth.records import Name
from causynth.table.schema import Schema
from causynth.table.settings import TableSettings
from causynth.threads import one_blas_thread

METHODS = {"auto": "pc", "pc": "pc"}


def discover(
    df: pd.DataFrame, method: str = "auto", seed: int = 0, categorical: Iterable[Name] = (), **options: Any
) -> CausalGraph:
    """Find a graph of the table's columns.

    The keywords are background knowledge (`tiers`, `required`, `forbidden`, `treatment`, `outcome`,
    `covariates`, `randomized`) and the method's own options.
    """
    with settings_errors("discover"):
        knowledge = Knowledge(**{key: options.pop(key) for key in Knowledge.model_fields if key in options})
    knowledge = knowledge.on_columns(list(df.columns))
    # A graph quotes no value, so rare levels need not be pooled.
    settings = TableSettings(kinds=dict.fromkeys(categorical, "category"), min_people=1)
    schema = Schema.infer(df, settings, knowledge.studied)
    problem = Problem(schema, schema.encode(df), Constraints.of(knowledge, None, schema.sources))
    return with_derived(find_graph(problem, method, options, np.random.default_rng(seed)), schema)


def find_graph(
    problem: Problem, method: str, options: Mapping[str, Any], rng: np.random.Generator
) -> CausalGraph:
    module = import_module(f"{__name__}.{choose(method, METHODS, 'discovery method')}")
    with settings_errors(f'Options of the method "{method}"'):
        parsed = module.Options(**options)
    with one_blas_thread():
        return module.find(problem, parsed, rng)


def with_derived(graph: CausalGraph, schema: Schema) -> CausalGraph:
    """The graph of all columns: a derived column hangs from the columns it is computed from."""
    exact = [
        Edge(source=source, target=relation.column, declared=False)
        for relation in schema.relations
        if relation.total
        for source in relation.sources
    ]
    return CausalGraph.of([*graph.edges, *exact], schema.named)
