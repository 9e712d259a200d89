"""The files of one run, under `OUT/private/ID` and `OUT/release/ID`."""

import json
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar

import pandas as pd

from causynth.data.dataset import Dataset, Tables
from causynth.data.schema import Schema
from causynth.errors import InputError
from causynth.reading.files import read_frame, write_frame
from causynth.records import Record
from causynth.storage import (
    absolute,
    children,
    exists,
    is_local,
    read_bytes,
    read_json,
    remove,
    write_bytes,
    write_json,
)

R = TypeVar("R", bound=Record)

ID_TIME = "%Y%m%dT%H%M%SZ"
LATEST = "release/latest.json"
REAL = "real.parquet"
REAL_LINKED = "real-linked"
SCHEMA = "schema.json"
PRIVATE_MODE = 0o750
"""On a disk, only the folder's owner and their group can read the real rows."""


class Run(Record):
    out: str
    id: str
    earlier: tuple[str, ...] = ()
    """Runs with the same input and settings, the newest first."""
    key: str = ""
    """Of that input and those settings, in the index."""

    @classmethod
    def start(cls, out: str) -> Self:
        started = datetime.now(UTC).strftime(ID_TIME)
        random_suffix = secrets.token_hex(3)
        return cls(out=absolute(out), id=f"{started}-{random_suffix}")

    @classmethod
    def latest(cls, out: str) -> Self | None:
        """The run that was released last."""
        out = absolute(out)
        pointer = f"{out}/{LATEST}"
        if not exists(pointer):
            return None
        try:
            return cls(out=out, id=json.loads(read_bytes(pointer))["run"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{pointer} is damaged. Remove it, or publish another run.") from None

    def mark_latest(self) -> None:
        pointer = json.dumps({"run": self.id})
        write_bytes(f"{self.out}/{LATEST}", pointer.encode())

    def private(self, name: str = "") -> str:
        return f"{self.out}/private/{self.id}/{name}".rstrip("/")

    def release(self, name: str = "") -> str:
        return f"{self.out}/release/{self.id}/{name}".rstrip("/")

    def open(self) -> None:
        """Make the private folder."""
        try:
            if is_local(self.out):
                Path(self.out, "private").mkdir(mode=PRIVATE_MODE, parents=True, exist_ok=True)
            write_json(self.private("run.json"), {"run": self.id})
        except (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError):
            raise InputError(
                f"{self.out} cannot be written to. Check the folder or bucket, and the credentials."
            ) from None

    @property
    def is_discarded(self) -> bool:
        return not exists(self.private("run.json"))

    def discard(self) -> None:
        if self.key:
            remove(f"{self.out}/private/index/{self.key}/{self.id}")
        remove(self.private())

    def linked(self, key: str) -> Self:
        """Enter this run under the key of its input and settings, and find the runs before it."""
        index = f"{self.out}/private/index/{key}"
        earlier = [run for run in reversed(children(index)) if run != self.id]
        write_bytes(f"{index}/{self.id}", b"")
        return self.model_copy(update={"earlier": tuple(earlier), "key": key})

    def take_over(self, name: str) -> bool:
        """Copy the file from an earlier run that finished it. False if it is still to be made."""
        if exists(self.private(name)):
            return True
        for run in self.earlier:
            earlier_file = f"{self.out}/private/{run}/{name}"
            try:
                write_bytes(self.private(name), read_bytes(earlier_file))
            except FileNotFoundError:
                continue
            return True
        return False

    def write(self, name: str, record: Record) -> None:
        write_json(self.private(name), record.model_dump(mode="json"), indent=None)

    def read(self, name: str, kind: type[R]) -> R:
        return kind.model_validate(read_json(self.private(name)))

    def write_frame(self, name: str, frame: pd.DataFrame) -> None:
        write_frame(self.private(name), frame)

    def read_frame(self, name: str) -> pd.DataFrame:
        return read_frame(self.private(name))

    def read_dataset(self) -> Dataset:
        """The real rows and their people, once they have been validated."""
        return Dataset.of(self.read_frame(REAL), self.read(SCHEMA, Schema), self.read_linked())

    def read_linked(self, folder: str = REAL_LINKED) -> dict[str, pd.DataFrame]:
        files = children(self.private(folder))
        return {
            name.removesuffix(".parquet"): self.read_frame(f"{folder}/{name}") for name in files
        }

    def write_linked(self, tables: Tables, folder: str = REAL_LINKED) -> None:
        for name, frame in tables.items():
            self.write_frame(f"{folder}/{name}.parquet", frame)

    def read_frames(self, names: list[str]) -> Iterator[pd.DataFrame]:
        return map(self.read_frame, names)
