"""Deleting old private artifacts."""

import re
from datetime import UTC, datetime, timedelta

from causynth.storage import absolute, children, remove
from causynth_tasks.store import ID_TIME, Run


def prune(out: str, keep_days: float, dry_run: bool = False) -> list[str]:
    """Delete the private folders of runs that began over `keep_days` ago, and return their URLs.

    The latest release's folder stays, as does anything not named like a run. No release is touched, and
    no run depends on another's folder.
    """
    private, latest = f"{absolute(out)}/private", Run.latest(out)
    cutoff = f"{datetime.now(UTC) - timedelta(days=keep_days):{ID_TIME}}"
    runs = [name for name in children(private) if re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{6}", name)]
    old = [name for name in runs if name < cutoff and not (latest and name == latest.id)]
    if not dry_run:
        for name in old:
            remove(f"{private}/{name}")
        for key in children(f"{private}/index"):
            entries = children(folder := f"{private}/index/{key}")
            for name in set(entries) & set(old):
                remove(f"{folder}/{name}")
    return [f"{private}/{name}" for name in old]
