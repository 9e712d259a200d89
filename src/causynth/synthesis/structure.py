"""From the user's declarations and the data to a graph and its plans."""

from dataclasses import replace

import numpy as np

from causynth.data.limits import MAX_CAUSE_LEVELS
from causynth.data.schema import Schema
from causynth.discovery import find_graph
from causynth.discovery.problem import Problem
from causynth.errors import InputError, find_column
from causynth.graph.graph import CausalGraph
from causynth.records import Name, Record
from causynth.synthesis.plans import Plan, Step, cpdag_order, cpdag_plan, dag_plan, sequential_plan
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.robust import robust_plan
from causynth.text import quoted


class Structure(Record):
    graph: CausalGraph
    """On the schema's nodes."""
    plans: list[Plan]
    strategy: str
    discovery: str | None = None
    """The method that was run, if any."""

    @property
    def steps(self) -> list[Step]:
        """Plans that agree on a step share its mechanism."""
        return list(dict.fromkeys(step for plan in self.plans for step in plan.steps))


def learn_structure(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Structure:
    constraints, strategy = problem.constraints, recipe.strategy
    graph, method = constraints.given, _method(problem, recipe)
    if method and (method, strategy) != ("auto", "auto"):
        graph = find_graph(problem, method, recipe.discovery_options, rng)
        problem = replace(problem, constraints=constraints.taking(graph))
    if strategy == "auto":
        graph, plan = robust_plan(problem, rng)
    elif strategy == "dag":
        plan = dag_plan(graph, constraints.sorted(graph.topological_order(), graph))
    elif strategy == "cpdag":
        plan = cpdag_plan(graph, constraints.sorted(cpdag_order(graph), graph))
    else:
        plan = sequential_plan(_chosen_order(problem, recipe))
    roots = constraints.treatment if constraints.randomized and strategy != "sequential" else []
    ties = problem.schema.ties + list(graph.undirected if strategy == "cpdag" else ())
    return Structure(
        graph=graph, plans=[plan.tied(ties, roots)], strategy=strategy, discovery=method
    )


def check_confounders(schema: Schema, recipe: Recipe, graph: CausalGraph | None) -> None:
    """Refuse a declared cause of the treatment that no model could hold, and that would so go on confounding."""
    parents = (
        [edge.source for edge in graph.edges if edge.declared and edge.target == recipe.treatment]
        if graph
        else []
    )
    for column in (
        schema.named[name]
        for name in [*(recipe.covariates or ()), *parents]
        if not recipe.randomized
    ):
        if column.is_replaced:
            raise InputError(
                f'The covariate "{column.name}" is read as {column.kind}, which is never learned. '
                'Declare it a category under "kinds", or leave it out.'
            )
        if len(column.points) > MAX_CAUSE_LEVELS:
            raise InputError(
                f'The covariate "{column.name}" has over {MAX_CAUSE_LEVELS} levels. Group them.'
            )


def _method(problem: Problem, recipe: Recipe) -> str | None:
    """The discovery method to run, if the strategy needs a graph and the user gave none."""
    if recipe.strategy == "sequential" or problem.constraints.mentioned:
        return None
    if recipe.strategy == "dag" and recipe.discovery is None:
        raise InputError(
            'The strategy "dag" needs a graph, or a "discovery" method that finds one.'
        )
    return recipe.method


def _chosen_order(problem: Problem, recipe: Recipe) -> list[Name]:
    if recipe.order is None:
        return problem.nodes
    named = [find_column(name, problem.schema.named, "order") for name in recipe.order]
    if left_out := [name for name in problem.nodes if name not in named]:
        raise InputError(f"order: add {quoted(left_out)}.")
    return [name for name in dict.fromkeys(named) if name in problem.nodes]
