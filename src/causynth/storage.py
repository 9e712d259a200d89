"""Whole-file reads and writes on a folder or an object store."""

import json
import posixpath
import shutil
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike, fspath
from typing import Any, TypeAlias

import fsspec
from bs4 import UnicodeDammit
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import get_protocol

from causynth.errors import InputError
from causynth.migrations import FORMAT_VERSION, migrate

Url: TypeAlias = str | PathLike[str]

_ENCODINGS = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16", "cp1252": "cp1252"}
"""Each with the codec that also takes off its byte order mark."""


def locate(url: Url) -> tuple[fsspec.AbstractFileSystem, str]:
    try:
        kind = fsspec.get_filesystem_class(get_protocol(fspath(url)))
        # Object stores cache their listings by default, and would miss what other workers wrote.
        options = {"use_listings_cache": False} if kind.async_impl else {}
        return fsspec.url_to_fs(fspath(url), **options)
    except (ValueError, ImportError) as error:
        raise InputError(f"{url}: this kind of location cannot be opened ({error}).") from None


def is_storage_fault(error: BaseException) -> bool:
    """Whether another try may work. Each store has errors of its own, but all pass fsspec."""
    if isinstance(error, TypeError | ValueError | PermissionError | FileNotFoundError):
        return False
    frames = traceback.walk_tb(error.__traceback__)
    packages = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames}
    return isinstance(error, OSError) or "fsspec" in packages


def is_local(url: Url) -> bool:
    return isinstance(locate(url)[0], LocalFileSystem)


def absolute(url: Url) -> str:
    """A location that means the same in every process."""
    location = locate(url)[1] if is_local(url) else fspath(url)
    return location.rstrip("/")


@contextmanager
def reading(url: Url) -> Iterator[None]:
    """Name the file and the cause when one of the user's files cannot be opened or decoded."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{url}: no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{url} is a folder, not a file.") from None
    except PermissionError:
        raise InputError(f"{url}: access denied. Check the permissions or credentials.") from None
    except UnicodeError:
        raise InputError(
            f"{url} is no text in UTF-8, UTF-16 or Windows-1252. If it has another encoding, save "
            'it as UTF-8, or for a table set "encoding" under "read". If it has another format, '
            "its name must end as that format's do, such as in .xlsx, .parquet or .dta."
        ) from None


def read_bytes(url: Url) -> bytes:
    filesystem, path = locate(url)
    return filesystem.cat_file(path)


def read_text(url: Url) -> str:
    with reading(url):
        content = read_bytes(url)
        return content.decode(encoding_of(content))


def encoding_of(content: bytes) -> str:
    """Which of the encodings that spreadsheets write this is."""
    if not content:
        return "utf-8"
    found = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).original_encoding
    if found not in _ENCODINGS:
        raise UnicodeError
    return _ENCODINGS[found]


def write_bytes(url: Url, content: bytes) -> None:
    """Readers see the old file or the whole new one: one upload to a store, or else a rename."""
    filesystem, path = locate(url)
    if filesystem.async_impl:
        filesystem.pipe_file(path, content)
        return
    folder = posixpath.dirname(path)
    partial = f"{folder}/.{uuid.uuid4().hex}.partial"
    try:
        filesystem.makedirs(folder, exist_ok=True)
        filesystem.pipe_file(partial, content)
        filesystem.mv(partial, path)
    except OSError:
        with suppress(OSError):
            filesystem.rm_file(partial)
        raise


def write_json(url: Url, content: dict[str, Any], indent: int | None = 2) -> None:
    document = {"format_version": FORMAT_VERSION, **content}
    write_bytes(url, json.dumps(document, indent=indent, ensure_ascii=False).encode())


def read_json(url: Url) -> dict[str, Any]:
    """A document that any release wrote, in today's format."""
    with reading(url):
        text = read_bytes(url)
    try:
        document = json.loads(text)
        version = document.pop("format_version")
        if version <= FORMAT_VERSION:
            return migrate(document, version, fspath(url))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{url} is damaged, or was not written by causynth.") from None
    raise InputError(f"{url} has format version {version}, which needs a newer causynth.")


def exists(url: Url) -> bool:
    filesystem, path = locate(url)
    return filesystem.exists(path)


def children(url: Url) -> list[str]:
    """The names in a folder, apart from hidden ones such as unfinished writes."""
    filesystem, path = locate(url)
    try:
        paths = filesystem.ls(path, detail=False)
    except FileNotFoundError:
        return []
    names = [posixpath.basename(child.rstrip("/")) for child in paths]
    return sorted(name for name in names if not name.startswith("."))


def remove(url: Url) -> None:
    """Delete a file or a folder. Its name is taken literally, not as a pattern."""
    filesystem, path = locate(url)
    for file in filesystem.find(path):
        filesystem.rm_file(file)
    if isinstance(filesystem, LocalFileSystem) and filesystem.isdir(path):
        shutil.rmtree(path)
