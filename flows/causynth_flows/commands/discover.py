"""`causynth discover`: a table's graph, found without a flow."""

from causynth.data.dataset import Dataset
from causynth.discovery.derived import with_derived
from causynth.discovery.finding import stable_graph
from causynth.graph.graph import CausalGraph
from causynth.synthesis.synthesizer import Synthesizer
from causynth_flows.job import Job
from causynth_tasks.sources import read_input, read_user_graph


def discover_file(job: Job) -> CausalGraph:
    frame = read_input(job).frame
    synthesizer = Synthesizer.of(job, read_user_graph(job, frame.columns))
    schema = synthesizer.describe(frame)
    graph = stable_graph(
        Dataset.of(frame, schema),
        synthesizer.design(schema),
        job.method,
        job.discovery_options,
        job.seed,
        job.stability_seconds,
    )
    return with_derived(graph, schema)
