"""Learning the structure, and how stable its edges are."""

from itertools import chain

from causynth.data.schema import Schema
from causynth.discovery import TORCH_METHODS
from causynth.discovery.derived import with_derived
from causynth.discovery.stability import (
    MAX_RESAMPLES,
    has_found_edges,
    resample_graphs,
    with_stability,
)
from causynth.graph.files import write_graph
from causynth.graph.graph import CausalGraph
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.artifacts import show_graph
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.processes import heavy
from causynth_tasks.stage import stage
from causynth_tasks.store import SCHEMA, Run

DRAFT = "draft-structure.json"
"""The structure before its edges have a stability."""
STRUCTURE = "structure.json"
CHECKPOINT = "checkpoint.safetensors"


@stage
@heavy
def learn_structure(run: Run, tasks: int) -> list[list[int]]:
    """Returns the resamples that are still to run, in so many batches."""
    inputs = RunInputs.of(run)
    if not run.take_over(DRAFT):
        run.write(DRAFT, _resumable(run, inputs).learn_structure(run.read_dataset()))
    draft = run.read(DRAFT, Structure)
    has_stability = draft.is_from_order_search and has_found_edges(draft.graph)
    if run.take_over(STRUCTURE) or not (has_stability and inputs.settings.stability_seconds):
        return []
    return [list(range(first, MAX_RESAMPLES, tasks)) for first in range(tasks)]


@stage
@heavy
def resample_graph(run: Run, numbers: list[int]) -> list[CausalGraph]:
    inputs = RunInputs.of(run)
    dataset = run.read_dataset()
    design = inputs.synthesizer().design(dataset.schema)
    graph = run.read(DRAFT, Structure).graph
    job = inputs.settings
    return resample_graphs(dataset, design, graph, numbers, job.seed, job.stability_seconds)


@stage
def settle_structure(run: Run, resampled: list[list[CausalGraph]]) -> str:
    """Returns the graph's URL."""
    if not run.take_over(STRUCTURE):
        structure = run.read(DRAFT, Structure)
        if graphs := list(chain.from_iterable(resampled)):
            rated = with_stability(structure.graph, graphs)
            structure = structure.model_copy(update={"graph": rated})
        run.write(STRUCTURE, structure)
    graph = fitted_graph(run)
    write_graph(graph, run.private("graph.csv"))
    show_graph(graph, RunInputs.of(run).settings.studied)
    return run.private("graph.csv")


def fitted_graph(run: Run) -> CausalGraph:
    """With its edges' stability, which the model's own lacks."""
    return with_derived(run.read(STRUCTURE, Structure).graph, run.read(SCHEMA, Schema))


def _resumable(run: Run, inputs: RunInputs) -> Synthesizer:
    """The run's synthesizer, with a checkpoint if its discovery trains networks."""
    recipe = inputs.settings
    if recipe.discovery in TORCH_METHODS:
        run.take_over(CHECKPOINT)
        options = recipe.discovery_options | {"checkpoint": run.private(CHECKPOINT)}
        recipe = recipe.model_copy(update={"discovery_options": options})
    return Synthesizer.of(recipe, inputs.graph)
