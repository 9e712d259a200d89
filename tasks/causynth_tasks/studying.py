"""A study's tasks. Each batch of cells is one Parquet file, so an interrupted study resumes."""

import hashlib
from collections.abc import Sequence

import pandas as pd
from prefect.artifacts import create_markdown_artifact

from causynth.reading.files import read_frame, write_frame
from causynth.records import Record
from causynth.report.page import render_study
from causynth.storage import children, write_bytes
from causynth.studies.design import Cell, Study
from causynth.studies.summary import summarize
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_tasks.artifacts import markdown_table
from causynth_tasks.stage import stage

MAX_BATCH_CELLS = 100
"""A Prefect task costs a few repetitions' time, so quick cells go together. But a batch that is
interrupted is lost whole."""
MIN_BATCHES = 16
"""A small study is still cut into this many, so that the workers can share it."""
BATCH_NAME_LENGTH = 16
"""In hexadecimal digits of a hash: too many for two batches to collide."""
MAX_HEADLINE_ROWS = 200
HEADLINE_DECIMALS = 3
"""The headline is read in a terminal or in Prefect's UI. The files have every row and digit."""


class StudyFolder(Record):
    url: str
    digest: str = ""
    """Of the settings that change a cell's result. Batches made under others are not reused."""

    def private(self, name: str) -> str:
        """Where `stage` writes the details of an error."""
        return f"{self.url}/private/{name}"

    @property
    def batches(self) -> str:
        return f"{self.url}/batches/{self.digest}"

    def finished(self) -> pd.DataFrame:
        """The results so far: each cell once, even if a worker given up for dead ran it too."""
        frames = [read_frame(f"{self.batches}/{name}") for name in children(self.batches)]
        if not frames:
            return pd.DataFrame({"key": pd.Series(dtype=str)})
        return pd.concat(frames).drop_duplicates("key")


class StudyResult(Record):
    results: str
    report: str
    cells: int
    headline: str
    """The first table, as text."""


@stage
def plan_study(folder: StudyFolder, study: Study) -> tuple[StudyFolder, list[list[Cell]]]:
    """The folder with its digest, and the cells that are still to be run, in batches."""
    digest = study.prepare()
    folder = folder.model_copy(update={"digest": digest})
    finished_keys = set(folder.finished()["key"])
    cells = [cell for cell in study.cells() if cell.key not in finished_keys]
    size = _batch_size(study, len(cells))
    starts = range(0, len(cells), size)
    batches = [cells[start : start + size] for start in starts]
    return folder, batches


@stage
def run_cells(folder: StudyFolder, study: Study, cells: Sequence[Cell]) -> None:
    """The file is named after its cells, so a second run of the batch replaces the first."""
    keys = "\n".join(cell.key for cell in cells)
    name = hashlib.sha256(keys.encode()).hexdigest()[:BATCH_NAME_LENGTH]
    results = pd.DataFrame([study.run(cell) for cell in cells])
    write_frame(f"{folder.batches}/{name}.parquet", results)


@stage
def summarize_study(folder: StudyFolder, study: Study) -> StudyResult:
    results = _results_of(study, folder)
    tables = summarize(study.name, results)
    results_url = f"{folder.url}/results.parquet"
    report_url = f"{folder.url}/report.html"

    write_frame(results_url, results)
    for name, table in tables.items():
        write_frame(f"{folder.url}/{name}.parquet", table)
    write_bytes(report_url, render_study(study.name, tables).encode())

    first_table = next(iter(tables.values()))
    headline = first_table.round(HEADLINE_DECIMALS).head(MAX_HEADLINE_ROWS)
    markdown = markdown_table(list(headline.columns), headline.to_numpy())
    create_markdown_artifact(markdown, key=f"causynth-study-{study.name}")
    return StudyResult(
        results=results_url,
        report=report_url,
        cells=len(results),
        headline=headline.to_string(index=False, na_rep=""),
    )


def _batch_size(study: Study, n_cells: int) -> int:
    """A slow cell is worth a task of its own."""
    uses_torch = any(engine in TORCH_ENGINES for engine in study.engines)
    if study.recovers_graphs or uses_torch:
        return 1
    size = max(n_cells // MIN_BATCHES, 1)
    return min(size, MAX_BATCH_CELLS)


def _results_of(study: Study, folder: StudyFolder) -> pd.DataFrame:
    """The study's cells in their order. The folder may also hold those of earlier grids."""
    keys = [cell.key for cell in study.cells()]
    results = folder.finished().set_index("key").loc[keys]
    return results.reset_index(drop=True).infer_objects()
