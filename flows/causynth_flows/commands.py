"""The commands that need no flow: `discover`, `sample` and `check`."""

import json
import secrets
from pathlib import Path
from typing import Any

import pandas as pd

from causynth.checks.audit import audit_split
from causynth.checks.findings import Audit, Finding
from causynth.checks.gate import Assessment, Comparison
from causynth.checks.space import Space, same_columns
from causynth.discovery.finding import stable_graph
from causynth.discovery.problem import with_derived
from causynth.errors import InputError
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.report.page import Context, render_report
from causynth.storage import exists, locate, read_bytes, read_json, write_bytes
from causynth.synthesis.synthesizer import Synthesizer
from causynth.table.reading import ingest
from causynth.table.settings import TableSettings
from causynth.table.writing import csv_bytes, parquet_bytes
from causynth_flows.job import Job
from causynth_tasks.ingestion import Inputs
from causynth_tasks.secrets import database_password


def real_table(job: Job) -> pd.DataFrame:
    return ingest(job.input, job.read, job, database_password(job)).frame


def discover_file(job: Job) -> CausalGraph:
    frame = real_table(job)
    synthesizer = _synthesizer(job, frame)
    problem = synthesizer.problem(frame, synthesizer.describe(frame))
    graph = stable_graph(problem, job.discovery or "auto", job.discovery_options, job.seed, job.stability_seconds)
    return with_derived(graph, problem.schema)


def sample_run(
    run: str, out: str | None, rows: int | None, seed: int | None, do: list[str], given: list[str], of: str | None
) -> str:
    """Draw from a run's model, or with `of`, take counterfactuals of that table's rows. Returns where they are."""
    folder = _private_folder(run.rstrip("/"))
    out = out or f"{folder}/samples/{secrets.token_hex(3)}.parquet"
    if locate(out)[1].startswith(locate(f"{folder.rpartition('/private/')[0]}/release")[1] + "/"):
        raise InputError("Only the gate writes under release/. Choose another --out.")
    model, setting = Synthesizer.load(f"{folder}/model"), _assignments(do, "--do")
    spell = csv_bytes if out.lower().endswith(".csv") else parquet_bytes
    if of:
        if not setting:
            raise InputError("--counterfactual needs --do.")
        job = Inputs.model_validate(read_json(f"{folder}/inputs.json")).settings
        actual = ingest(of, job.read.model_copy(update={"query": None}), job)
        if len(actual.frame) < actual.total_rows:
            raise InputError(f"{of} has more than {len(actual.frame):,} rows. Take its counterfactuals in parts.")
        write_bytes(out, spell(model.counterfactual(actual.frame, setting, seed)))
        return out
    rows, conditions = rows or model.model.rows, _conditions(given)
    count = model.count_parts(rows)
    for part in range(count):
        name = out if count == 1 else f"{out}/part-{part:05}{Path(out).suffix}"
        write_bytes(name, spell(model.sample_part(rows, part, seed, do=setting, given=conditions)))
    return out


def check_files(job: Job, synthetic_urls: list[str], holdout_url: str | None, report: str | None) -> Assessment:
    real, plain = real_table(job), job.read.model_copy(update={"query": None, "sheet": None})
    holdout = (
        same_columns(ingest(holdout_url, plain, job).frame, list(real.columns), holdout_url) if holdout_url else None
    )
    synthesizer = _synthesizer(job, real)
    schema, known = (
        synthesizer.describe(pd.concat([real, holdout], ignore_index=True)),
        job.on_columns(list(real.columns)),
    )
    space = Space.of(schema)
    tables = [space.checked(ingest(url, plain, TableSettings()).frame, url) for url in synthetic_urls]
    synthetic = pd.concat(tables, ignore_index=True)
    audit = _NO_HOLDOUT if holdout is None else audit_split(real, synthetic, holdout, schema, job.gate, known.outcome)
    comparison = Comparison(real, lambda: [synthetic], schema)
    assessment = comparison.assess(audit, job.gate, known, synthesizer.graph, synthesizer.graph)
    if report:
        facts = {"Real rows": f"{len(real):,}", "Synthetic rows": f"{len(synthetic):,}"}
        context = Context(
            facts, graph=synthesizer.graph, studied=known.studied, min_people=job.min_people, is_release=False
        )
        write_bytes(report, render_report(comparison, assessment, context).encode())
    return assessment


_NO_HOLDOUT = Audit(
    findings=[
        Finding(
            check="Membership inference",
            verdict="inconclusive",
            detail="It cannot be measured without real rows that the generator never saw.",
            advice="Give such rows as --holdout.",
        )
    ]
)


def _synthesizer(job: Job, frame: pd.DataFrame) -> Synthesizer:
    return Synthesizer.of(job, read_graph(job.graph, list(frame.columns)) if job.graph else None)


def _private_folder(run: str) -> str:
    """From a run's private folder, its release, or the folder that holds both."""
    if exists(f"{run}/release/latest.json"):
        run = f"{run}/private/{json.loads(read_bytes(f'{run}/release/latest.json'))['run']}"
    run = run if "://" in run else locate(run)[1]
    top, _, name = run.rpartition("/")
    folder = f"{top.removesuffix('/release')}/private/{name}" if top.endswith("/release") else run
    if not exists(f"{folder}/model/model.json"):
        raise InputError(f"{run} has no fitted model. Name a run's --out folder, or its folder under private/.")
    return folder


def _assignments(pairs: list[str], option: str) -> dict[Any, Any]:
    if not all("=" in pair for pair in pairs):
        raise InputError(f"{option} takes COLUMN=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def _conditions(pairs: list[str]) -> dict[Any, Any]:
    """LOW..HIGH is a range, of which either end may be left out."""
    return {
        name: {end: text for end, text in zip(("min", "max"), value.split("..", 1), strict=True) if text}
        if ".." in value
        else value
        for name, value in _assignments(pairs, "--given").items()
    }
