"""From the causal design and the data to a graph and a plan."""

import numpy as np

from causynth.data.dataset import Dataset
from causynth.data.schema import Schema
from causynth.discovery import find_graph
from causynth.errors import InputError, find_column
from causynth.graph.design import CausalDesign
from causynth.graph.graph import CausalGraph
from causynth.records import Name, Record
from causynth.synthesis.plans import Plan, cpdag_order, cpdag_plan, dag_plan, sequential_plan
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.robust import robust_plan
from causynth.synthesis.survival.placing import place_race
from causynth.text import quoted


class Structure(Record):
    graph: CausalGraph
    """On the schema's nodes."""
    plan: Plan
    strategy: str
    discovery: str | None = None
    """The method that was run, if any."""

    @property
    def is_from_order_search(self) -> bool:
        """The strategy "auto" runs the method "auto" to complete a graph that was given, too."""
        return self.discovery == "auto" or (self.strategy == "auto" and self.discovery is None)


def learn_structure(
    dataset: Dataset, design: CausalDesign, recipe: Recipe, rng: np.random.Generator
) -> Structure:
    strategy = recipe.strategy
    method = _discovery_method(design, recipe)
    graph = design.graph
    # The strategy "auto" runs the method "auto" itself, since it needs more than the graph.
    if method and (method, strategy) != ("auto", "auto"):
        graph = find_graph(dataset, design, method, recipe.discovery_options, rng)
        design = design.taking(graph)

    ties = dataset.schema.ties(observed=False) + design.ties
    # If a graph is right, a rule between columns that it keeps apart follows from other rules.
    for pair in dataset.schema.ties(observed=True):
        if not set(pair) <= design.graph_nodes:
            ties.append(pair)
    if strategy == "auto":
        race = place_race(dataset.schema, design, strategy)
        graph, plan = robust_plan(dataset, design, rng, together=race.pair)
        plan = plan.tied(ties, design.roots)
    elif strategy == "dag":
        order = design.sorted(graph.topological_order(), graph)
        plan = dag_plan(graph, order).tied(ties, design.roots)
    elif strategy == "cpdag":
        order = design.sorted(cpdag_order(graph), graph)
        plan = cpdag_plan(graph, order).tied([*ties, *graph.undirected], design.roots)
    else:
        plan = sequential_plan(_chosen_order(dataset.schema, recipe)).tied(ties)
    return Structure(graph=graph, plan=plan, strategy=strategy, discovery=method)


def _discovery_method(design: CausalDesign, recipe: Recipe) -> str | None:
    """The method to run, if the strategy needs a graph and the user gave none."""
    if recipe.strategy == "sequential" or design.graph_nodes:
        return None
    if recipe.strategy == "dag" and recipe.discovery is None:
        raise InputError(
            'The strategy "dag" needs a graph, or a "discovery" method that finds one.'
        )
    return recipe.method


def _chosen_order(schema: Schema, recipe: Recipe) -> list[Name]:
    if recipe.order is None:
        return schema.nodes
    named = [find_column(name, schema.named, "order") for name in recipe.order]
    left_out = [name for name in schema.nodes if name not in named]
    if left_out:
        raise InputError(f"order: add {quoted(left_out)}.")
    return [name for name in dict.fromkeys(named) if name in schema.nodes]
