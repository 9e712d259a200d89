"""The first stages: read the user's files into the store, and validate the table."""

import hashlib
import json
from functools import cache
from importlib.metadata import version

import pandas as pd

from causynth.analyses.effects import Question, subgroup_columns
from causynth.checks.audit import sensitive_columns
from causynth.data.comparable import ComparedColumns
from causynth.errors import InputError
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import digest_of
from causynth.records import Record
from causynth.storage import exists, read_text, write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.settings import RunSettings
from causynth_tasks.sources import read_given_graph, read_input
from causynth_tasks.stage import stage
from causynth_tasks.store import Run

PACKAGES = (
    "causynth",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "lightgbm",
    "causal-learn",
    "torch",
    "tabpfn",
    "prefect",
)


class RunInputs(Record):
    """What a run was given, as it stood when the run began."""

    settings: RunSettings
    graph: CausalGraph | None
    input_sha256: str
    input_rows: int
    kept_rows: int
    rows_of: str | None = None
    """The release whose real rows the run took, since the input's differ from them in too few people."""

    @classmethod
    def of(cls, run: Run) -> "RunInputs":
        return run.read("inputs.json", cls)

    @property
    def note(self) -> str:
        if self.rows_of is None:
            return ""
        return (
            f"This is made from the same real rows as the release {self.rows_of}. Too few people have joined, "
            "left or changed since then to hide among."
        )

    @property
    def rows(self) -> int:
        return self.settings.rows or self.input_rows

    def synthesizer(self) -> Synthesizer:
        return Synthesizer.of(self.settings, self.graph)


@stage
def ingest(run: Run, settings: RunSettings) -> Run:
    """Returns the run, linked to earlier ones whose work it can take over."""
    table = read_input(settings)
    columns = list(table.frame.columns)
    suite = read_text(settings.expectations) if settings.expectations else None
    inputs = RunInputs(
        settings=RunSettings.part_of(settings).on_columns(columns),
        graph=read_given_graph(settings, columns),
        input_sha256=digest_of(table.frame),
        input_rows=table.total_rows,
        kept_rows=len(table.frame),
    )
    return stored(run, table.frame, inputs, suite)


def stored(run: Run, real: pd.DataFrame, inputs: RunInputs, suite: str | None) -> Run:
    """Write what the run was given, and find the earlier runs with the same rows, settings and versions."""
    run.open()
    run.write_frame("real.parquet", real)
    run.write("inputs.json", inputs)
    if suite:
        write_bytes(run.private("expectations.json"), suite.encode())
    return run.linked(
        hashlib.sha256(
            json.dumps([inputs.model_dump_json(), suite, versions()]).encode()
        ).hexdigest()
    )


def stored_suite(run: Run) -> str | None:
    return read_text(url) if exists(url := run.private("expectations.json")) else None


@stage
def validate(run: Run) -> None:
    if run.take_over("schema.json"):
        return
    from causynth.checks.fidelity.validation import read_suite, unmet, unmet_schema

    inputs, real = RunInputs.of(run), run.read_frame("real.parquet")
    schema = inputs.synthesizer().describe(real)
    Question.of(schema, inputs.settings, inputs.graph)
    sensitive_columns(ComparedColumns.of(schema), inputs.settings.gate)
    subgroup_columns(ComparedColumns.of(schema), inputs.settings.gate.subgroups)
    failed = unmet_schema([real], schema, within_ranges=False)
    if inputs.settings.expectations:
        failed += unmet([real], read_suite(inputs.settings.expectations))
    if failed:
        raise InputError(f"The input fails {'; '.join(failed)}. Correct the table or the suite.")
    run.write("schema.json", schema)


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES}
