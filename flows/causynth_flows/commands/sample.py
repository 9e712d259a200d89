"""`causynth sample`: more rows from a run's model, or an answer to a causal question."""

import secrets
from pathlib import Path
from typing import Any

from causynth.errors import InputError
from causynth.reading.files import write_frame
from causynth.reading.ingestion import ingest
from causynth.storage import absolute, exists, read_json
from causynth.synthesis.questions import assumptions
from causynth.synthesis.synthesizer import Synthesizer
from causynth_flows.commands.outputs import check_output
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.store import Run


def sample_run(
    run: str,
    out: str | None,
    rows: int | None,
    seed: int | None,
    do: list[str],
    given: list[str],
    of: str | None,
) -> tuple[str, list[str]]:
    """Draw rows, or with `of`, take counterfactuals of that table's. Returns where they are, and what they assume."""
    folder = _private_folder(run)
    out = out or f"{folder}/samples/{secrets.token_hex(3)}.parquet"
    if absolute(out).startswith(f"{folder.rpartition('/private/')[0]}/release/"):
        raise InputError("Only the gate writes under release/. Choose another --out.")
    job = RunInputs.model_validate(read_json(f"{folder}/inputs.json")).settings
    check_output(out, (".parquet", ".csv"), [of, job.input, job.graph, f"{folder}/real.parquet"])
    model, setting = Synthesizer.load(f"{folder}/model"), _settings(do)
    if of:
        if not setting:
            raise InputError("--counterfactual needs --do.")
        if given or rows:
            raise InputError(
                "--counterfactual changes each of its table's rows, so it takes no --given or --rows."
            )
        actual = ingest(of, job.read.model_copy(update={"query": None}), job)
        if len(actual.frame) < actual.total_rows:
            raise InputError(
                f"{of} has more than {len(actual.frame):,} rows. Take its counterfactuals in parts."
            )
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
        raise InputError(
            f"{run} has no fitted model. Name a run's --out folder, or its folder under private/."
        )
    return folder


def _settings(pairs: list[str]) -> dict[Any, Any]:
    found = _by_column(pairs, "--do takes COLUMN=VALUE.")
    if twice := [name for name, values in found.items() if len(values) > 1]:
        raise InputError(f'--do sets "{twice[0]}" twice. Run the command once for each value.')
    return {name: values[0] for name, values in found.items()}


def _conditions(pairs: list[str]) -> dict[Any, Any]:
    """A column that is named several times may have any of the values. A range may leave out either end."""
    found: dict[Any, Any] = _by_column(
        pairs, "--given takes COLUMN=VALUE or COLUMN=LOW..HIGH, such as age=65.."
    )
    for name, values in found.items():
        if any(".." in value for value in values):
            if len(values) > 1:
                raise InputError(
                    f'--given takes one range for "{name}", with both ends in it: LOW..HIGH.'
                )
            found[name] = {
                end: x for end, x in zip(("min", "max"), values[0].split("..", 1), strict=True) if x
            }
    return found


def _by_column(pairs: list[str], usage: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, sign, value in (pair.partition("=") for pair in pairs):
        if not sign or name.endswith(("<", ">", "!")):
            raise InputError(usage)
        found.setdefault(name, []).append(value)
    return found
