"""The first stages: read the user's files into the store, and validate the table."""

import hashlib
import json
from collections import defaultdict
from functools import cache
from importlib.metadata import version

import pandas as pd

from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.subgroups import subgroup_columns
from causynth.checks.privacy.splits import sensitive_columns
from causynth.data.comparable import ComparedColumns
from causynth.data.dataset import Dataset, Tables
from causynth.data.links import MAIN_TABLE
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.graph.graph import CausalGraph
from causynth.profiling.replaced import replaced_columns
from causynth.reading.codebook import Codebook
from causynth.reading.ingestion import digest_of
from causynth.reading.writing import IN_PARTS, refuse_too_long, table_bytes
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
    "faker",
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
    codebooks: dict[str, Codebook] = {}
    """By table. They have every value label, released or not."""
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

    def expected_rows(self, real: Dataset) -> int:
        """Of one synthetic table, if its people have as many rows as the real ones."""
        if self.settings.people:
            return round(self.settings.people * real.n_rows / real.n_people)
        return self.settings.rows or self.input_rows

    def synthesizer(self) -> Synthesizer:
        return Synthesizer.of(self.settings, self.graph)


@stage
def ingest(run: Run, settings: RunSettings) -> Run:
    """Returns the run, linked to earlier ones whose work it can take over."""
    table = read_input(settings)
    tables = read_linked(settings, table)
    linked = {name: each.frame for name, each in tables.items()}
    codebooks = {name: each.codebook for name, each in (tables | {MAIN_TABLE: table}).items()}
    columns = list(table.frame.columns)
    suite = read_text(settings.expectations) if settings.expectations else None
    inputs = RunInputs(
        settings=RunSettings.part_of(settings).on_columns(columns),
        graph=read_user_graph(settings, columns),
        input_sha256=digest_of(table.frame, linked),
        input_rows=table.total_rows,
        kept_rows=len(table.frame),
        codebooks=codebooks,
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


def released_codebooks(run: Run) -> defaultdict[str, Codebook]:
    """By table."""
    inputs = RunInputs.of(run)
    codebooks = defaultdict(Codebook, inputs.codebooks)
    if any(codebook.package for codebook in codebooks.values()):
        real = run.read_dataset()
        for name, table in ((MAIN_TABLE, real), *real.descendants()):
            codebooks[name] = codebooks[name].released(table, inputs.settings.min_people)
    return codebooks


def stored_suite(run: Run) -> str | None:
    url = run.private(SUITE)
    return read_text(url) if exists(url) else None


@stage
def validate(run: Run) -> list[str]:
    """Returns what the user must be told."""
    notices = [] if run.take_over(SCHEMA) else _validated(run)
    replaced = replaced_columns(run.read(SCHEMA, Schema))
    return [*notices, replaced] if replaced else notices


def _validated(run: Run) -> list[str]:
    # Great Expectations takes seconds to import.
    from causynth.checks.fidelity.expectations import read_suite, unmet, unmet_schema

    inputs = RunInputs.of(run)
    real = run.read_frame(REAL)
    linked = run.read_linked()
    schema = inputs.synthesizer().describe(real, linked=linked)
    _refuse_unusable_gate(schema, inputs)
    _refuse_unusable_format({**linked, MAIN_TABLE: real}, inputs)
    failed = unmet_schema([real], schema, within_ranges=False)
    minor = []
    if inputs.settings.expectations:
        of_suite = unmet([real], read_suite(inputs.settings.expectations))
        failed += of_suite.critical
        minor = of_suite.minor
    if failed:
        raise InputError(f"The input fails {'; '.join(failed)}. Correct the table or the suite.")
    run.write(SCHEMA, schema)
    return [f"The input fails {each}, which only warns." for each in minor]


def _refuse_unusable_format(tables: Tables, inputs: RunInputs) -> None:
    """Raise now what writing the release would raise only after the checks."""
    settings = inputs.settings
    if settings.format in IN_PARTS:
        return
    asked = settings.rows or settings.people or inputs.input_rows
    refuse_too_long(settings.format, asked, len(tables[MAIN_TABLE].columns))
    for name, frame in tables.items():
        table_bytes(frame.head(1), settings.format, inputs.codebooks[name])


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
