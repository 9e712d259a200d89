"""Deleting old private artifacts."""

import re
from datetime import UTC, datetime, timedelta

from causynth.storage import absolute, children, remove
from causynth_tasks.store import ID_TIME, Run

RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")
"""The time at which a run began, and a random suffix. So ids sort by age."""


def prune(out: str, keep_days: float, dry_run: bool = False) -> list[str]:
    """Delete the private folders of runs that began over `keep_days` ago, and return their URLs.

    The latest release's folder stays, as does anything not named like a run. No release is
    touched, and no run depends on another's folder.
    """
    private = f"{absolute(out)}/private"
    latest = Run.latest(out)
    old_ids = _runs_older_than(private, keep_days)
    if latest:
        old_ids = [run_id for run_id in old_ids if run_id != latest.id]

    folders = [f"{private}/{run_id}" for run_id in old_ids]
    if not dry_run:
        for folder in folders:
            remove(folder)
        _remove_from_index(f"{private}/index", set(old_ids))
    return folders


def _runs_older_than(private: str, days: float) -> list[str]:
    cutoff = datetime.now(UTC) - timedelta(days=days)
    cutoff_id = cutoff.strftime(ID_TIME)
    run_ids = [name for name in children(private) if RUN_ID.fullmatch(name)]
    return [run_id for run_id in run_ids if run_id < cutoff_id]


def _remove_from_index(index: str, run_ids: set[str]) -> None:
    """The index has a folder for each key, with an entry named after each run."""
    for key in children(index):
        folder = f"{index}/{key}"
        for run_id in run_ids.intersection(children(folder)):
            remove(f"{folder}/{run_id}")
