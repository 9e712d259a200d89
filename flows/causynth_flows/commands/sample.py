"""`causynth sample`: more rows from a run's model, or an answer to a causal question."""

import posixpath
import secrets
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from causynth.data.links import MAIN_TABLE
from causynth.errors import InputError
from causynth.reading.codebook import Codebook
from causynth.reading.ingestion import ingest
from causynth.reading.writing import IN_PARTS, SUFFIXES, refuse_too_long, write_table
from causynth.storage import absolute, exists
from causynth.synthesis.amounts import Amount
from causynth.synthesis.interventions import assumptions
from causynth.synthesis.model import Model
from causynth.synthesis.synthesizer import Synthesizer
from causynth.synthesis.training import SEED_RANGE
from causynth_flows.commands.outputs import check_output, linked_url
from causynth_tasks.ingestion import RunInputs, released_codebooks
from causynth_tasks.settings import RunSettings
from causynth_tasks.store import REAL, Run


def sample_run(
    run: str,
    out: str | None,
    rows: int | None,
    people: int | None,
    seed: int | None,
    do: list[str],
    given: list[str],
    counterfactual_of: str | None,
) -> list[str]:
    """Draw rows, or take the counterfactuals of a table's. Returns what to tell the user."""
    fitted = _fitted_run(run)
    folder = fitted.private()
    job = RunInputs.of(fitted).settings
    codebooks = released_codebooks(fitted)
    out = out or f"{folder}/samples/{secrets.token_hex(3)}.parquet"
    inputs = [
        counterfactual_of,
        job.input,
        job.graph,
        *(each.input for each in job.linked.values()),
    ]
    for url in (out, *(linked_url(out, name) for name in job.linked)):
        _check_destination(url, folder, inputs)
    synthesizer = Synthesizer.load(f"{folder}/model")
    intervention = _intervention(do)
    lines = [f"Wrote {out}"]
    if counterfactual_of:
        if not intervention:
            raise InputError("--counterfactual needs --do.")
        if given or rows or people:
            raise InputError(
                "--counterfactual changes each of its table's rows, so it takes no --given, "
                "--rows or --people."
            )
        # These rows are real, and keep their own rare levels.
        codebook = RunInputs.of(fitted).codebooks.get(MAIN_TABLE, Codebook())
        actual = _whole_table(counterfactual_of, job, codebook)
        write_table(synthesizer.counterfactual(actual, intervention, seed), out, codebook)
    else:
        if seed is None:
            seed = secrets.randbelow(SEED_RANGE)  # The model's own would repeat the release.
            lines.append(f"To draw the same rows again, add --seed {seed}.")
        amount = Amount.of(rows, people) if rows or people else _as_fitted(synthesizer.model)
        urls = {name: linked_url(out, name) for name in job.linked}
        lines[1:1] = [f"Wrote {url}" for url in urls.values()]
        urls[MAIN_TABLE] = out
        draw = partial(
            synthesizer.part, amount, seed=seed, do=intervention, given=_conditions(given)
        )
        _write_sample(urls, codebooks, draw, amount.parts(synthesizer.model))
    return [*lines, *assumptions(synthesizer.model, intervention)]


def _as_fitted(model: Model) -> Amount:
    return Amount(model.rows) if model.hierarchy is None else Amount(model.people, is_people=True)


def _write_sample(
    urls: dict[str, str],
    codebooks: Mapping[str, Codebook],
    draw: Callable[[int], dict[str, pd.DataFrame]],
    count: int,
) -> None:
    """A table of several parts is a folder, in the formats that allow it."""
    suffix = Path(urls[MAIN_TABLE]).suffix
    format = suffix[1:].lower()
    drawn: dict[str, list[pd.DataFrame]] = {}
    for part in range(count):
        for name, frame in draw(part).items():
            if count > 1 and format in IN_PARTS:
                write_table(frame, f"{urls[name]}/part-{part:05}{suffix}", codebooks[name])
            else:
                drawn.setdefault(name, []).append(frame)
                refuse_too_long(format, sum(map(len, drawn[name])), len(frame.columns))
    for name, frames in drawn.items():
        write_table(pd.concat(frames, ignore_index=True), urls[name], codebooks[name])


def _whole_table(url: str, job: RunSettings, codebook: Codebook) -> pd.DataFrame:
    table = ingest(url, job.read.model_copy(update={"query": None}), job, like=codebook)
    if len(table.frame) < table.total_rows:
        raise InputError(
            f"{url} has more than {len(table.frame):,} rows. Take its counterfactuals in parts."
        )
    return table.frame


def _check_destination(out: str, folder: str, inputs: list[str | None]) -> None:
    store, _, _ = folder.rpartition("/private/")
    if absolute(out).startswith(f"{store}/release/"):
        raise InputError("Only the gate writes under release/. Choose another --out.")
    check_output(out, SUFFIXES, [*inputs, f"{folder}/{REAL}"])


def _fitted_run(run: str) -> Run:
    """From a run's private folder, its release, or the folder that holds both."""
    latest = Run.latest(run)
    folder = latest.private() if latest else absolute(run)
    parent, run_id = posixpath.split(folder)
    fitted = Run(out=posixpath.dirname(parent), id=run_id)
    if not exists(fitted.private("model/model.json")):
        raise InputError(
            f"{run} has no fitted model. Name a run's --out folder, or its folder under private/."
        )
    return fitted


def _intervention(pairs: list[str]) -> dict[Any, Any]:
    intervention = {}
    for name, values in _by_column(pairs, "--do takes COLUMN=VALUE.").items():
        if len(values) > 1:
            raise InputError(f'--do sets "{name}" twice. Run the command once for each value.')
        intervention[name] = values[0]
    return intervention


def _conditions(pairs: list[str]) -> dict[Any, Any]:
    """A column that is named several times may have any of the values."""
    usage = "--given takes COLUMN=VALUE or COLUMN=LOW..HIGH, such as age=65.."
    conditions: dict[Any, Any] = {}
    for name, values in _by_column(pairs, usage).items():
        is_range = any(".." in value for value in values)
        if is_range and len(values) > 1:
            raise InputError(
                f'--given takes one range for "{name}", with both ends in it: LOW..HIGH.'
            )
        conditions[name] = _range(values[0]) if is_range else values
    return conditions


def _range(text: str) -> dict[str, str]:
    """Either end may be left out."""
    low, _, high = text.partition("..")
    ends = {"min": low, "max": high}
    return {end: value for end, value in ends.items() if value}


def _by_column(pairs: list[str], usage: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals_sign, value = pair.partition("=")
        is_comparison = name.endswith(("<", ">", "!"))
        if not equals_sign or is_comparison:
            raise InputError(usage)
        values.setdefault(name, []).append(value)
    return values
