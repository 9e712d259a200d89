"""The last stage: the only code that writes under `release/`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from causynth.checks.gate import Assessment
from causynth.errors import HeldError
from causynth.graph.files import to_csv
from causynth.reading.files import csv_bytes
from causynth.storage import is_local, read_bytes, write_bytes, write_json
from causynth.synthesis.model import MAX_TRAINING_ROWS
from causynth_tasks.artifacts import show_summary
from causynth_tasks.checking import PUBLIC_REPORT
from causynth_tasks.ingestion import RunInputs, versions
from causynth_tasks.release import Release
from causynth_tasks.stage import stage
from causynth_tasks.store import Run
from causynth_tasks.succession import claim_release, keep_last_release
from causynth_tasks.synthesis import Part, load_model

PUBLIC_SETTINGS = {
    "treatment",
    "outcome",
    "covariates",
    "randomized",
    "tiers",
    "balanced",
    "min_people",
    "gate",
}


@stage
def publish(run: Run, parts: list[Part]) -> Release:
    inputs, assessment, graph = (
        RunInputs.of(run),
        run.read("checks.json", Assessment),
        load_model(run).graph_,
    )
    manifest = _manifest(run, inputs, assessment)
    write_json(run.private("manifest.json"), manifest | inputs.model_dump(mode="json"))
    show_summary(run, assessment)
    if not assessment.may_release:
        reasons = "\n".join(
            f"- {each.check} ({each.verdict}): {each.detail} {each.advice}"
            for each in assessment.reasons
        )
        raise HeldError(
            f"The table was held, and nothing was published.\n{reasons}\nReport: {run.private('report.html')}"
        )
    if not claim_release(run):
        return keep_last_release(run)
    # On a disk the folder appears at once, by a rename. Elsewhere its manifest appears last.
    folder, files = run.private("outgoing") if is_local(run.out) else run.release(), {}
    for name, content in _files(run, parts, inputs, to_csv(graph)):
        write_bytes(f"{folder}/{name}", content)
        files[name] = hashlib.sha256(content).hexdigest()
    write_json(f"{folder}/manifest.json", manifest | {"sha256": files})
    if is_local(run.out) and not Path(run.release()).exists():
        Path(run.release()).parent.mkdir(exist_ok=True)
        Path(folder).rename(run.release())
    run.mark_latest()
    return Release.of(run).model_copy(update={"note": inputs.note})


def _files(
    run: Run, parts: list[Part], inputs: RunInputs, graph: str
) -> Iterator[tuple[str, bytes]]:
    for part in parts:
        if inputs.settings.format == "csv":
            yield part.name.replace(".parquet", ".csv"), csv_bytes(run.read_frame(part.name))
        else:
            yield part.name, read_bytes(run.private(part.name))
    yield "report.html", read_bytes(run.private(PUBLIC_REPORT))
    yield "graph.csv", graph.encode()


def _manifest(run: Run, inputs: RunInputs, assessment: Assessment) -> dict[str, Any]:
    """The public manifest. It names what it includes, so a new setting stays private until it is listed."""
    model = load_model(run).model
    return {
        "run": run.id,
        "verdict": assessment.verdict,
        "accepted_inconclusive": assessment.may_release and assessment.verdict != "pass",
        "rows": inputs.rows,
        "set_by_intervention": list(inputs.settings.do),
        "conditioned_on": list(inputs.settings.given),
        "datasets": inputs.settings.datasets,
        "real_rows": min(inputs.kept_rows, MAX_TRAINING_ROWS),
        "columns": [{"name": column.name, "kind": column.kind} for column in model.table.columns],
        "strategy": model.structure.strategy,
        "discovery": model.structure.discovery,
        "engine": model.engine,
        "settings": inputs.settings.model_dump(mode="json", include=PUBLIC_SETTINGS),
        "checks": [
            each.model_dump(mode="json", exclude={"advice"}) for each in assessment.findings
        ],
        "scores": [each.model_dump(mode="json") for each in assessment.scores],
        "effects": [each.model_dump(mode="json") for each in assessment.effects],
        "versions": versions(),
    }
