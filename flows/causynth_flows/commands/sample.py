"""`causynth sample`: more rows from a run's model, or an answer to a causal question."""

import secrets
from pathlib import Path
from typing import Any

from causynth.errors import InputError
from causynth.storage import absolute, exists, read_json
from causynth.synthesis.questions import assumptions
from causynth.synthesis.synthesizer import Synthesizer
from causynth.table.files import write_frame
from causynth.table.reading import ingest
from causynth_tasks.ingestion import Inputs
from causynth_tasks.store import Run


def sample_run(
    run: str, out: str | None, rows: int | None, seed: int | None, do: list[str], given: list[str], of: str | None
) -> tuple[str, list[str]]:
    """Draw rows, or with `of`, take counterfactuals of that table's. Returns where they are, and what they assume."""
    folder = _private_folder(run)
    out = out or f"{folder}/samples/{secrets.token_hex(3)}.parquet"
    if absolute(out).startswith(f"{folder.rpartition('/private/')[0]}/release/"):
        raise InputError("Only the gate writes under release/. Choose another --out.")
    model, setting = Synthesizer.load(f"{folder}/model"), _assignments(do, "--do")
    if of:
        if not setting:
            raise InputError("--counterfactual needs --do.")
        job = Inputs.model_validate(read_json(f"{folder}/inputs.json")).settings
        actual = ingest(of, job.read.model_copy(update={"query": None}), job)
        if len(actual.frame) < actual.total_rows:
            raise InputError(f"{of} has more than {len(actual.frame):,} rows. Take its counterfactuals in parts.")
        write_frame(out, model.counterfactual(actual.frame, setting, seed))
        return out, assumptions(model.model, setting)
    rows, conditions = rows or model.model.rows, _conditions(given)
    count = model.count_parts(rows)
    for part in range(count):
        name = out if count == 1 else f"{out}/part-{part:05}{Path(out).suffix}"
        write_frame(name, model.sample_part(rows, part, seed, do=setting, given=conditions))
    return out, assumptions(model.model, setting)


def _private_folder(run: str) -> str:
    """From a run's private folder, its release, or the folder that holds both."""
    run = latest.private() if (latest := Run.latest(run)) else absolute(run)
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
