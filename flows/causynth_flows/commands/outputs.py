"""Checking a file that a command is about to write."""

from collections.abc import Iterable
from pathlib import Path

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
