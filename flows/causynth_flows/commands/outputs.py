"""Checking a file that a command is about to write."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from causynth.data.links import MAIN_TABLE
from causynth.errors import InputError
from causynth.storage import absolute


def check_output(url: str, suffixes: tuple[str, ...], inputs: Iterable[str | None]) -> None:
    """Its name must say its format, and it must not replace a file that was read."""
    if not url.lower().endswith(suffixes):
        raise InputError(f"{url}: the name must end in {' or '.join(suffixes)}.")
    for input_url in inputs:
        if input_url and _resolved(input_url) == _resolved(url):
            raise InputError(f"{url} is an input, and would be overwritten. Choose another name.")


def _resolved(url: str) -> Path | str:
    """The same for all spellings of a local path, links included."""
    if "://" in url:
        return url
    return Path(absolute(url)).resolve()


def linked_url(main: str, table: str) -> str:
    """`labs.csv` goes with a release's `synthetic.csv`, and `more-labs.csv` with `more.csv`."""
    folder, file = posixpath.split(main.rstrip("/"))
    stem, suffix = posixpath.splitext(file)
    is_released = stem.partition("-")[0] == MAIN_TABLE
    own = stem.replace(MAIN_TABLE, table, 1) if is_released else f"{stem}-{table}"
    return posixpath.join(folder, own + suffix)
