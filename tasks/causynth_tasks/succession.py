"""Whether a new release may follow the earlier ones, given what subtracting them would disclose."""

from typing import Any

import pandas as pd
from pandas.api import types
from prefect.logging import get_run_logger

from causynth.data.columns import Column
from causynth.data.schema import Schema
from causynth.errors import HeldError
from causynth.reading.ingestion import digest_of
from causynth.records import Name, Record
from causynth.storage import exists, read_json
from causynth_tasks.artifacts import show_kept
from causynth_tasks.ingestion import RunInputs, stored, stored_suite, versions
from causynth_tasks.release import Release
from causynth_tasks.rosters import Rosters, has_rows
from causynth_tasks.settings import SourceSettings
from causynth_tasks.stage import stage
from causynth_tasks.store import REAL, SCHEMA, Run
from causynth_tasks.synthesis import load_model

COMPARED = "compared.json"


class Compared(Record):
    digests: list[str]
    """Of the released tables that a run was compared with when it began."""


@stage
def follow_releases(run: Run) -> Run | Release:
    """The run, if it may go on, or else the last release.

    If too few people have changed but the job has, a new run takes its place, on the rows of the
    earlier release.
    """
    rosters = Rosters(run)
    rosters.enter_earlier_releases()
    compared = Compared(digests=rosters.digests())
    run.write(COMPARED, compared)
    close = rosters.too_close()
    if close is None:
        return _resuming_only_after(run, compared)
    if has_rows(close) and _is_corrected(run) and _is_read_alike(run, close):
        return _on_rows_of(run, close)
    return keep_last_release(run)


def claim_release(run: Run) -> bool:
    """Enter the run in the record, unless one that is too close to it got there while it worked.

    It is entered before it looks, so of two runs at once at least one sees the other.
    """
    rosters = Rosters(run)
    digest = RunInputs.of(run).input_sha256
    compared = run.read(COMPARED, Compared).digests
    calibration = load_model(run).model.calibration
    rosters.enter(calibration.key if calibration else rosters.precedent().key)
    if digest in compared or rosters.too_close(skipped=[*compared, digest]) is None:
        return True
    rosters.withdraw()
    return False


def keep_last_release(run: Run) -> Release:
    enough = Rosters(run).enough_people
    is_default_rule = enough == RunInputs.of(run).settings.gate.min_changed_people
    rule = '"min_changed_people" under "gate"' if is_default_rule else 'the exact "analyses"'
    reason = (
        f"Fewer than {enough} people have joined, left or changed since an earlier release, and "
        f"subtracting that from a new one would give them away ({rule})."
    )
    latest = Run.latest(run.out)
    if latest is None:
        raise HeldError(
            f"Nothing was published. {reason} That release is unfinished: run the job again."
        )
    note = f"The last release, {latest.id}, stands. {reason}"
    if _is_corrected(run):
        note += " To apply the job's changes now, run it on the same people as that release."
    release = Release.of(latest).model_copy(update={"kept": True, "note": note})
    get_run_logger().info(note)
    show_kept(note, release.report)
    run.discard()
    return release


def _resuming_only_after(run: Run, compared: Compared) -> Run:
    """An unreleased model from before a release is not blurred enough to follow it."""
    if RunInputs.of(run).input_sha256 in compared.digests:
        return run

    def is_up_to_date(id: str) -> bool:
        earlier = Run(out=run.out, id=id)
        return exists(earlier.private(COMPARED)) and earlier.read(COMPARED, Compared) == compared

    return run.model_copy(update={"earlier": tuple(filter(is_up_to_date, run.earlier))})


def _is_corrected(run: Run) -> bool:
    """Whether the job asks for another release than the last. A new day's file name does not.

    Another version of causynth does, since it may mend what the last release got wrong.
    """
    latest = Run.latest(run.out)
    if latest is None:
        return True
    released_by = read_json(latest.release("manifest.json"))["versions"]["causynth"]
    if released_by != versions()["causynth"]:
        return True
    return has_rows(latest) and _request(latest) != _request(run)


def _request(run: Run) -> list[Any]:
    """All that shapes a release, apart from the real rows and where they came from."""
    inputs = RunInputs.of(run)
    locations = {*SourceSettings.model_fields, "graph", "expectations"}
    settings = inputs.settings.model_dump(mode="json", exclude=locations)
    for source in settings["linked"].values():
        del source["input"], source["read"]["query"]
    return [settings, _parsing(run), inputs.graph, stored_suite(run), list(_columns(run))]


def _parsing(run: Run) -> dict[str, Any]:
    return RunInputs.of(run).settings.read.model_dump(exclude={"query"})


def _columns(run: Run) -> dict[Name, Column]:
    return run.read(SCHEMA, Schema).named


def _is_read_alike(run: Run, earlier: Run) -> bool:
    """Whether the earlier rows are what this job would have read of those people."""
    if _parsing(run) != _parsing(earlier):
        return False
    if _linked_columns(run) != _linked_columns(earlier):
        return False
    new_rows = run.read_frame(REAL)
    old_rows = earlier.read_frame(REAL)
    old_columns = _columns(earlier)
    for name, column in _columns(run).items():
        if name not in old_rows or _family(old_rows[name]) != _family(new_rows[name]):
            return False
        if not set(old_columns[name].marks) <= set(column.marks):
            return False  # What the earlier job read as missing cannot be had back.
    return True


def _linked_columns(run: Run) -> dict[str, list[Any]]:
    """Each linked table's columns, and how they were read."""
    sources = RunInputs.of(run).settings.linked
    return {
        name: [list(frame), sources[name].missing, sources[name].read.model_dump(exclude={"query"})]
        for name, frame in run.read_linked().items()
    }


def _family(cells: pd.Series) -> tuple[bool, bool]:
    """Whether they are numbers, and whether they are times."""
    return types.is_numeric_dtype(cells), types.is_datetime64_any_dtype(cells)


def _on_rows_of(run: Run, earlier: Run) -> Run:
    """A new run, so that a fault half-way leaves nothing that could pass for the input's rows."""
    rows = earlier.read_frame(REAL)[list(_columns(run))]
    linked = earlier.read_linked()
    earlier_inputs = RunInputs.of(earlier)
    of_earlier_rows = {
        "input_sha256": digest_of(rows, linked),
        "input_rows": earlier_inputs.input_rows,
        "kept_rows": earlier_inputs.kept_rows,
        "rows_of": earlier_inputs.rows_of or earlier.id,
    }
    inputs = RunInputs.of(run).model_copy(update=of_earlier_rows)
    remade = stored(Run.start(run.out), rows, linked, inputs, stored_suite(run))
    remade.write(COMPARED, run.read(COMPARED, Compared))
    return remade
