"""From the user's declarations and the data to a graph and its plans."""

import numpy as np

from causynth.discovery import find_graph
from causynth.discovery.problem import Problem
from causynth.errors import InputError, find_column, quoted
from causynth.graph.graph import CausalGraph
from causynth.records import Name, Record
from causynth.synthesis.plans import Plan, cpdag_order, cpdag_plan, dag_plan, sequential_plan
from causynth.synthesis.recipe import Recipe


class Structure(Record):
    graph: CausalGraph
    """On the schema's nodes."""
    plans: list[Plan]
    strategy: str
    discovery: str | None = None
    """The method that was run, if any."""


def learn_structure(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Structure:
    constraints, strategy, method = problem.constraints, recipe.strategy, None
    graph = constraints.given
    if strategy != "sequential" and not constraints.mentioned:
        if strategy == "dag" and recipe.discovery is None:
            raise InputError('The strategy "dag" needs a graph, or a "discovery" method that finds one.')
        method = recipe.discovery or "pc"
        graph = find_graph(problem, method, recipe.discovery_options, rng)
    if strategy == "auto":
        is_whole_dag = not graph.undirected and constraints.mentioned == set(problem.nodes)
        strategy = "dag" if is_whole_dag else "cpdag"
    if strategy == "sequential":
        plan = sequential_plan(_chosen_order(problem, recipe))
    elif strategy == "dag":
        plan = dag_plan(graph, constraints.sorted(graph.topological_order(), graph))
    else:
        plan = cpdag_plan(graph, constraints.sorted(cpdag_order(graph), graph))
    roots = constraints.treatment if constraints.randomized and strategy != "sequential" else []
    return Structure(
        graph=graph, plans=[plan.tied(problem.schema.ties, roots)], strategy=strategy, discovery=method
    )


def _chosen_order(problem: Problem, recipe: Recipe) -> list[Name]:
    if recipe.order is None:
        return problem.nodes
    named = [find_column(name, problem.schema.named, "order") for name in recipe.order]
    if left_out := [name for name in problem.nodes if name not in named]:
        raise InputError(f"order: add {quoted(left_out)}.")
    return [name for name in dict.fromkeys(named) if name in problem.nodes]
