"""The study flow: the experiments of the paper and the thesis, spread over Dask."""

from prefect import flow
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from causynth.discovery import TORCH_METHODS
from causynth.storage import absolute
from causynth.studies.design import Cell, Study
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_flows.cluster import dask_cluster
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
        job_file: The path or URL of a study's settings. Fields that are left empty below stay as it has them.
        name: quality, effects, order, spurious, discovery, ablation or sensitivity.
        out: The folder or s3:// prefix under which NAME/ is written.
    """
    job = job_of_run(StudyJob, job, job_file, name=name, out=out)
    progress, design = Progress(stages=3), Study.part_of(job)
    with progress.stage("Load datasets"):
        folder, batches = plan_study(StudyFolder(url=f"{absolute(job.out)}/{job.name}"), design)
    with progress.stage("Repeat"):
        if batches:
            with dask_cluster(job.compute, processes=True) as cluster:
                for torch in (False, True):
                    chosen = [cells for cells in batches if _uses_torch(cells[0]) == torch]
                    cluster.map(
                        run_cells, {"folder": folder, "study": design}, "cells", chosen, torch
                    )
    with progress.stage("Summarize"):
        return summarize_study(folder, design)


def _uses_torch(cell: Cell) -> bool:
    return cell.engine in TORCH_ENGINES or cell.method.startswith(TORCH_METHODS)
