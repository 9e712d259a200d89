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
from causynth.studies.recovery import VARIANTS
from causynth.studies.summary import summarize
from causynth.synthesis.engines import TORCH_ENGINES
from causynth_tasks.artifacts import markdown_table
from causynth_tasks.stage import stage

MAX_BATCH = 100
"""A Prefect task costs a few repetitions' time, so quick cells go together."""
MIN_BATCHES = 16
SHOWN_ROWS = 200


class StudyFolder(Record):
    url: str
    digest: str = ""
    """Of the settings that change a cell's result. Batches made under others are not reused."""

    def private(self, name: str) -> str:
        return f"{self.url}/{name}"

    @property
    def batches(self) -> str:
        return f"{self.url}/batches/{self.digest}"

    def finished(self) -> pd.DataFrame:
        """Each cell once, even if a worker that was given up for dead ran it too."""
        frames = [read_frame(f"{self.batches}/{name}") for name in children(self.batches)]
        return pd.concat(frames or [pd.DataFrame({"key": pd.Series(dtype=str)})]).drop_duplicates(
            "key"
        )


class StudyResult(Record):
    results: str
    report: str
    cells: int
    headline: str
    """The first table, as text."""


@stage
def plan_study(folder: StudyFolder, study: Study) -> tuple[StudyFolder, list[list[Cell]]]:
    folder = folder.model_copy(update={"digest": study.prepare()})
    done = set(folder.finished()["key"])
    cells = [cell for cell in study.cells() if cell.key not in done]
    is_slow = study.name in VARIANTS or bool(set(study.engines) & set(TORCH_ENGINES))
    size = 1 if is_slow else min(max(len(cells) // MIN_BATCHES, 1), MAX_BATCH)
    return folder, [cells[start : start + size] for start in range(0, len(cells), size)]


@stage
def run_cells(folder: StudyFolder, study: Study, cells: Sequence[Cell]) -> None:
    name = hashlib.sha256("\n".join(cell.key for cell in cells).encode()).hexdigest()[:16]
    write_frame(f"{folder.batches}/{name}.parquet", pd.DataFrame(map(study.run, cells)))


@stage
def summarize_study(folder: StudyFolder, study: Study) -> StudyResult:
    results = (
        folder.finished()
        .set_index("key")
        .loc[[cell.key for cell in study.cells()]]
        .reset_index(drop=True)
        .infer_objects()
    )
    tables = summarize(study.name, results)
    for name, table in {"results": results, **tables}.items():
        write_frame(f"{folder.url}/{name}.parquet", table)
    write_bytes(f"{folder.url}/report.html", render_study(study.name, tables).encode())
    headline = next(iter(tables.values())).round(3).head(SHOWN_ROWS)
    create_markdown_artifact(
        markdown_table(list(headline), headline.to_numpy()), key=f"causynth-study-{study.name}"
    )
    return StudyResult(
        results=f"{folder.url}/results.parquet",
        report=f"{folder.url}/report.html",
        cells=len(results),
        headline=headline.to_string(index=False, na_rep=""),
    )
