"""Deleting old private artifacts."""

import json
import re
from datetime import UTC, datetime, timedelta

from causynth.storage import children, exists, read_bytes, remove
from causynth_tasks.store import ID_TIME, Run


def prune(out: str, keep_days: float, dry_run: bool = False) -> list[str]:
    """Delete the private folders of runs that began over `keep_days` ago, and return their URLs.

    The latest release's folder stays, as does anything not named like a run. No release is touched, and
    no run depends on another's folder.
    """
    store = Run.start(out)
    latest = json.loads(read_bytes(store.latest))["run"] if exists(store.latest) else None
    cutoff = f"{datetime.now(UTC) - timedelta(days=keep_days):{ID_TIME}}"
    runs = [name for name in children(f"{store.out}/private") if re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{6}", name)]
    old = [name for name in runs if name < cutoff and name != latest]
    if not dry_run:
        for name in old:
            remove(f"{store.out}/private/{name}")
        for key in children(f"{store.out}/private/index"):
            entries = children(folder := f"{store.out}/private/index/{key}")
            for name in set(entries) & set(old):
                remove(f"{folder}/{name}")
    return [f"{store.out}/private/{name}" for name in old]
