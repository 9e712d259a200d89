"""The last stage: the only code that writes under `release/`."""

import hashlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from causynth.checks.findings import Assessment
from causynth.data.links import MAIN_TABLE
from causynth.data.schema import Schema
from causynth.errors import HeldError
from causynth.graph.files import to_csv
from causynth.reading.writing import IN_PARTS, table_bytes
from causynth.storage import is_local, read_bytes, write_bytes, write_json
from causynth_tasks.artifacts import show_summary
from causynth_tasks.checking import CHECKS, PUBLIC_REPORT
from causynth_tasks.ingestion import RunInputs, released_codebooks, versions
from causynth_tasks.release import Release
from causynth_tasks.stage import stage
from causynth_tasks.store import Run
from causynth_tasks.structure import fitted_graph
from causynth_tasks.succession import claim_release, keep_last_release
from causynth_tasks.synthesis import LINKED, WORTH, Part, Worth, load_model, rows_made

PUBLIC_SETTINGS = {
    "treatment",
    "outcome",
    "event",
    "control",
    "covariates",
    "randomized",
    "tiers",
    "balanced",
    "calibrate",
    "disclosure_budget",
    "min_people",
    "gate",
}


@stage
def publish(run: Run, parts: list[Part]) -> Release:
    inputs = RunInputs.of(run)
    assessment = run.read(CHECKS, Assessment)
    manifest = _manifest(run, inputs, assessment)
    write_json(run.private("manifest.json"), manifest | inputs.model_dump(mode="json"))
    if not assessment.may_release:
        show_summary(assessment, {"Report": run.private("report.html")})
        raise _held(run, assessment)
    if not claim_release(run):
        return keep_last_release(run)
    _write_release(run, _files(run, parts, inputs), manifest)
    run.mark_latest()
    release = Release.of(run).model_copy(update={"note": inputs.note})
    places = {"Table": ", ".join(release.tables), **release.linked, "Report": release.report}
    show_summary(assessment, places)
    return release


def _held(run: Run, assessment: Assessment) -> HeldError:
    lines = ["The table was held, and nothing was published."]
    for reason in assessment.reasons:
        lines.append(f"- {reason.check} ({reason.verdict}): {reason.detail} {reason.advice}")
    lines.append(f"Report: {run.private('report.html')}")
    return HeldError("\n".join(lines))


def _write_release(run: Run, files: Iterator[tuple[str, bytes]], manifest: dict[str, Any]) -> None:
    """On a disk the folder appears at once, by a rename. Elsewhere its manifest appears last."""
    is_on_disk = is_local(run.out)
    folder = run.private("outgoing") if is_on_disk else run.release()
    digests = {}
    for name, content in files:
        write_bytes(f"{folder}/{name}", content)
        digests[name] = hashlib.sha256(content).hexdigest()
    write_json(f"{folder}/manifest.json", manifest | {"sha256": digests})
    if is_on_disk and not Path(run.release()).exists():
        Path(run.release()).parent.mkdir(exist_ok=True)
        Path(folder).rename(run.release())


def _files(run: Run, parts: list[Part], inputs: RunInputs) -> Iterator[tuple[str, bytes]]:
    codebooks = released_codebooks(run)
    files = {part.name: MAIN_TABLE for part in parts}
    files |= {part.of_linked(name): name for name in inputs.settings.linked for part in parts}
    format = inputs.settings.format

    def released_name(file: str) -> str:
        name = file.removeprefix(f"{LINKED}/")
        whole = name if format in IN_PARTS else name.partition("/")[0]
        return whole.replace(".parquet", f".{format}")

    for name, own in groupby(files, released_name):
        own_files = list(own)
        frame = pd.concat(run.read_frames(own_files), ignore_index=True)
        yield name, table_bytes(frame, format, codebooks[files[own_files[0]]])
    yield "report.html", read_bytes(run.private(PUBLIC_REPORT))
    yield "graph.csv", to_csv(fitted_graph(run)).encode()


def _links(schema: Schema, parent: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, link in schema.linked.items():
        yield name, {"key": link.key, "parent": parent, "parent_key": link.parent_key}
        yield from _links(link.table, name)


def _manifest(run: Run, inputs: RunInputs, assessment: Assessment) -> dict[str, Any]:
    """The public manifest. It names what it includes, so a new setting stays private."""
    settings = inputs.settings
    model = load_model(run).model
    schema = model.table_schema
    columns = schema.columns
    findings = assessment.findings
    calibration = model.calibration
    calibrations = calibration.of_all_tables if calibration else []
    worth = run.read(WORTH, Worth)
    return {
        "run": run.id,
        "verdict": assessment.verdict,
        "accepted_inconclusive": assessment.may_release and assessment.verdict != "pass",
        "rows": rows_made(run),
        "set_by_intervention": list(settings.do),
        "conditioned_on": list(settings.given),
        "datasets": settings.datasets,
        "real_rows": worth.declared,
        "real_rows_undeclared": worth.undeclared,
        "columns": [{"name": column.name, "kind": column.kind} for column in columns],
        "person": schema.people.columns if schema.nesting.has_visits else [],
        "time": schema.nesting.time,
        "cluster": schema.nesting.cluster,
        "linked": dict(_links(schema, MAIN_TABLE)),
        "strategy": model.structure.strategy,
        "discovery": model.structure.discovery,
        "engine": model.engine,
        "settings": settings.model_dump(mode="json", include=PUBLIC_SETTINGS),
        "checks": [finding.model_dump(mode="json", exclude={"advice"}) for finding in findings],
        "scores": [score.model_dump(mode="json") for score in assessment.scores],
        "effects": [effect.model_dump(mode="json") for effect in assessment.effects],
        "analyses": [result.model_dump(mode="json") for result in assessment.analyses],
        "calibrated_to": [title for each in calibrations for title in each.declared],
        "blur": calibration.blur.model_dump() if calibration and calibration.lines else None,
        "versions": versions(),
    }
