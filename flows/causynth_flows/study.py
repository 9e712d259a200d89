"""The study flow: the experiments of the paper and the thesis, spread over Dask."""

from prefect import flow
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from causynth.discovery import TORCH_METHODS
from causynth.storage import absolute
from causynth.studies.design import Cell, Study
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_flows.cluster import Cluster, dask_cluster
from causynth_flows.job import Compute, FlowParameter, job_of_run
from causynth_flows.progress import Progress
from causynth_tasks.studying import StudyFolder, StudyResult, plan_study, run_cells, summarize_study


class StudyJob(Study, FlowParameter):
    out: str = Field(
        "out/studies", description="The folder or s3:// prefix under which NAME/ is written."
    )
    compute: Compute = Field(Compute(), description="Where the repetitions run.")


@flow(
    name="study",
    description="Compare strategies, engines or discovery methods.",
    persist_result=False,
)
def study(
    job: SkipJsonSchema[StudyJob | None] = None, job_file: str = "", name: str = "", out: str = ""
) -> StudyResult:
    """Compare strategies, engines or discovery methods over many repetitions. A rerun resumes.

    Args:
        job: The whole study, for callers in Python.
        job_file: The path or URL of a study's settings. Fields that are left empty below stay as
            it has them.
        name: quality, effects, order, spurious, discovery, ablation or sensitivity.
        out: The folder or s3:// prefix under which NAME/ is written.
    """
    job = job_of_run(StudyJob, job, job_file, name=name, out=out)
    design = Study.part_of(job)
    folder = StudyFolder(url=f"{absolute(job.out)}/{job.name}")
    progress = Progress(stages=3)
    with progress.stage("Load datasets"):
        folder, batches = plan_study(folder, design)
    with progress.stage("Repeat"):
        if batches:
            with dask_cluster(job.compute, processes=True) as cluster:
                _run_batches(cluster, folder, design, batches)
    with progress.stage("Summarize"):
        return summarize_study(folder, design)


def _run_batches(
    cluster: Cluster, folder: StudyFolder, design: Study, batches: list[list[Cell]]
) -> None:
    """Those that use torch go apart, since they may need a GPU."""
    shared = {"folder": folder, "study": design}
    plain_batches = [batch for batch in batches if not _uses_torch(batch)]
    torch_batches = [batch for batch in batches if _uses_torch(batch)]
    cluster.map(run_cells, shared, "cells", plain_batches)
    cluster.map(run_cells, shared, "cells", torch_batches, torch=True)


def _uses_torch(batch: list[Cell]) -> bool:
    """A cell that uses torch has a batch to itself, so the first cell tells."""
    cell = batch[0]
    return cell.engine in TORCH_ENGINES or cell.method.startswith(TORCH_METHODS)
