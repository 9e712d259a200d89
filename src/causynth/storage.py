"""Whole-file reads and writes on a folder or an object store."""

import json
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Any, TypeAlias

import fsspec
from fsspec.implementations.local import LocalFileSystem

from causynth.errors import InputError
from causynth.migrations import FORMAT_VERSION, migrate

Url: TypeAlias = str | PathLike[str]


def locate(url: Url) -> tuple[fsspec.AbstractFileSystem, str]:
    # s3fs caches listings by default, and would miss what other workers wrote.
    try:
        return fsspec.url_to_fs(fspath(url), use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InputError(f"{url}: this kind of location cannot be opened ({error}).") from None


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
            f'{url} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None


def read_bytes(url: Url) -> bytes:
    filesystem, path = locate(url)
    return filesystem.cat_file(path)


def read_text(url: Url) -> str:
    with reading(url):
        return read_bytes(url).decode("utf-8-sig")


def write_bytes(url: Url, content: bytes) -> None:
    """Readers see the old file or the whole new one: a rename on disk, one upload elsewhere."""
    filesystem, path = locate(url)
    if not isinstance(filesystem, LocalFileSystem):
        filesystem.pipe_file(path, content)
        return
    folder = posixpath.dirname(path)
    filesystem.makedirs(folder, exist_ok=True)
    partial = f"{folder}/.{uuid.uuid4().hex}.partial"
    filesystem.pipe_file(partial, content)
    filesystem.mv(partial, path)


def write_json(url: Url, content: dict[str, Any], indent: int | None = 2) -> None:
    document = {"format_version": FORMAT_VERSION, **content}
    write_bytes(url, json.dumps(document, indent=indent, ensure_ascii=False).encode())


def read_json(url: Url) -> dict[str, Any]:
    """A document that any release wrote, in today's format."""
    text = read_text(url)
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
