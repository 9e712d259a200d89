"""The first stages: read the user's files into the store, and validate the table."""

import hashlib
import json
from functools import cache
from importlib.metadata import version

import pandas as pd

from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.subgroups import subgroup_columns
from causynth.checks.privacy.splits import sensitive_columns
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Tables
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.graph import CausalGraph
from causynth.reading.ingestion import digest_of
from causynth.records import Record
from causynth.storage import exists, read_text, write_bytes
from causynth.synthesis.amounts import Amount
from causynth.synthesis.model import Model
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.settings import RunSettings
from causynth_tasks.sources import read_input, read_linked, read_user_graph
from causynth_tasks.stage import stage
from causynth_tasks.store import REAL, SCHEMA, Run

INPUTS = "inputs.json"
SUITE = "expectations.json"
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
"""Those whose version may change a result."""


class RunInputs(Record):
    """What a run was given, as it stood when the run began."""

    settings: RunSettings
    graph: CausalGraph | None
    input_sha256: str
    input_rows: int
    kept_rows: int
    rows_of: str | None = None
    """The release whose real rows the run took, since too few people have changed since it."""

    @classmethod
    def of(cls, run: Run) -> "RunInputs":
        return run.read(INPUTS, cls)

    @property
    def note(self) -> str:
        if self.rows_of is None:
            return ""
        return (
            f"This is made from the same real rows as the release {self.rows_of}. Too few people "
            "have joined, left or changed since then to hide among."
        )

    def amount(self, model: Model) -> Amount:
        """By default as many people as the input has, even if it was sampled."""
        if self.settings.rows or self.settings.people:
            return Amount.of(self.settings.rows, self.settings.people)
        if model.hierarchy is None:
            return Amount(self.input_rows)
        return Amount(round(model.people * self.input_rows / self.kept_rows), is_people=True)

    def synthesizer(self) -> Synthesizer:
        return Synthesizer.of(self.settings, self.graph)


@stage
def ingest(run: Run, settings: RunSettings) -> Run:
    """Returns the run, linked to earlier ones whose work it can take over."""
    table = read_input(settings)
    linked = read_linked(settings, table)
    columns = list(table.frame.columns)
    suite = read_text(settings.expectations) if settings.expectations else None
    inputs = RunInputs(
        settings=RunSettings.part_of(settings).on_columns(columns),
        graph=read_user_graph(settings, columns),
        input_sha256=digest_of(table.frame, linked),
        input_rows=table.total_rows,
        kept_rows=len(table.frame),
    )
    return stored(run, table.frame, linked, inputs, suite)


def stored(
    run: Run, real: pd.DataFrame, linked: Tables, inputs: RunInputs, suite: str | None
) -> Run:
    """Write what the run was given, and find the earlier runs that were given the same."""
    run.open()
    run.write_frame(REAL, real)
    run.write_linked(linked)
    run.write(INPUTS, inputs)
    if suite:
        write_bytes(run.private(SUITE), suite.encode())
    everything = json.dumps([inputs.model_dump_json(), suite, versions()])
    return run.linked(hashlib.sha256(everything.encode()).hexdigest())


def stored_suite(run: Run) -> str | None:
    url = run.private(SUITE)
    return read_text(url) if exists(url) else None


@stage
def validate(run: Run) -> None:
    if run.take_over(SCHEMA):
        return
    # Great Expectations takes seconds to import.
    from causynth.checks.fidelity.expectations import read_suite, unmet, unmet_schema

    inputs = RunInputs.of(run)
    real = run.read_frame(REAL)
    schema = inputs.synthesizer().describe(real, linked=run.read_linked())
    _refuse_unusable_gate(schema, inputs)
    failed = unmet_schema([real], schema, within_ranges=False)
    if inputs.settings.expectations:
        failed += unmet([real], read_suite(inputs.settings.expectations))
    if failed:
        raise InputError(f"The input fails {'; '.join(failed)}. Correct the table or the suite.")
    run.write(SCHEMA, schema)


def _refuse_unusable_gate(schema: Schema, inputs: RunInputs) -> None:
    """Raise now what the checks would raise only after training."""
    gate = inputs.settings.gate
    compared = ComparedColumns.of(schema)
    TreatmentEffect.of(schema, inputs.synthesizer().design(schema))
    sensitive_columns(compared, gate)
    subgroup_columns(compared, gate.subgroups)


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES}
