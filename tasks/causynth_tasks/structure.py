"""Learning the structure, and how stable its edges are."""

import time

from causynth.data.schema import Schema
from causynth.discovery import TORCH_METHODS
from causynth.discovery.problem import with_derived
from causynth.discovery.stability import RESAMPLES, has_found_edges, resample_graphs, with_stability
from causynth.graph.files import write_graph
from causynth.graph.graph import CausalGraph
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.artifacts import show_graph
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.stage import stage
from causynth_tasks.store import Run

BATCHES = 4


@stage
def learn_structure(run: Run) -> list[list[int]]:
    """Returns the batches of resamples that are still to run."""
    if run.take_over("structure.json"):
        return []
    inputs = RunInputs.of(run)
    recipe = inputs.settings
    if not run.take_over("draft-structure.json"):
        if recipe.discovery in TORCH_METHODS:
            run.take_over("checkpoint.safetensors")
            options = recipe.discovery_options | {
                "checkpoint": run.private("checkpoint.safetensors")
            }
            recipe = recipe.model_copy(update={"discovery_options": options})
        real, schema = run.read_frame("real.parquet"), run.read("schema.json", Schema)
        run.write(
            "draft-structure.json",
            Synthesizer.of(recipe, inputs.graph).learn_structure(real, schema),
        )
    draft = run.read("draft-structure.json", Structure)
    is_searched = draft.discovery == "auto" or (
        draft.strategy == "auto" and draft.discovery is None
    )
    if not (is_searched and recipe.stability_seconds and has_found_edges(draft.graph)):
        return []
    return [list(range(first, RESAMPLES, BATCHES)) for first in range(BATCHES)]


@stage
def resample_graph(run: Run, numbers: list[int], started: float) -> list[CausalGraph]:
    inputs = RunInputs.of(run)
    problem = inputs.synthesizer().problem(
        run.read_frame("real.parquet"), run.read("schema.json", Schema)
    )
    left = inputs.settings.stability_seconds - (time.time() - started)
    return resample_graphs(
        problem,
        run.read("draft-structure.json", Structure).graph,
        numbers,
        inputs.settings.seed,
        left,
    )


@stage
def settle_structure(run: Run, resampled: list[list[CausalGraph]]) -> str:
    """Returns the graph's URL."""
    if not run.take_over("structure.json"):
        draft, graphs = run.read("draft-structure.json", Structure), sum(resampled, [])
        run.write(
            "structure.json",
            draft.model_copy(update={"graph": with_stability(draft.graph, graphs)})
            if graphs
            else draft,
        )
    graph = with_derived(
        run.read("structure.json", Structure).graph, run.read("schema.json", Schema)
    )
    write_graph(graph, run.private("graph.csv"))
    show_graph(graph, RunInputs.of(run).settings.studied)
    return run.private("graph.csv")
