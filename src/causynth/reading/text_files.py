"""Opening a text file, which may be compressed."""

import io
import lzma
import zipfile
import zlib
from codecs import BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, cast

from fsspec.utils import infer_compression

from causynth.errors import InputError
from causynth.storage import encoding_of, locate

JUDGED_BYTES = 4 * 2**20
"""The encoding is judged on the lines that begin within so much of the file."""
_MAC_RESOURCES = "__MACOSX/"


@dataclass(frozen=True)
class TextFile:
    url: str
    declared_encoding: str | None = None

    @cached_property
    def encoding(self) -> str:
        if self.declared_encoding:
            return self.declared_encoding
        # A store's own file cannot limit the length of a line.
        with self.opened("rb") as raw, io.BufferedReader(cast(io.RawIOBase, raw)) as file:
            start = file.read(JUDGED_BYTES) + file.readline(JUDGED_BYTES)
            if start.startswith(BOM_UTF16_LE):  # Its line ends have a second byte.
                start += file.read(len(start) % 2)
        return encoding_of(start)

    @contextmanager
    def opened(self, mode: str) -> Iterator[IO[Any]]:
        """Decompressed, if its name says so."""
        filesystem, path = locate(self.url)
        compression = infer_compression(path.lower())
        filesystem.info(path)  # An absent file must not be reported below as a damaged archive.
        options: dict[str, Any] = {"encoding": self.encoding, "newline": ""} if mode == "rt" else {}
        try:
            if compression == "zip":
                with filesystem.open(path) as archive, self._member(archive) as member:
                    yield io.TextIOWrapper(member, **options) if options else member
            else:
                with filesystem.open(path, mode, compression=compression, **options) as file:
                    yield file
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
            is_system_error = bool(getattr(error, "errno", None))
            if compression is None or is_system_error:
                raise
            raise InputError(f"{self.url} is not a whole {compression} file.") from None

    def _member(self, file: IO[bytes]) -> IO[bytes]:
        archive = zipfile.ZipFile(file)
        names = [each.filename for each in archive.infolist() if not each.is_dir()]
        names = [name for name in names if not name.startswith(_MAC_RESOURCES)]
        if len(names) != 1:
            raise InputError(
                f"{self.url} holds {len(names)} files. Unpack it, and give one file with all rows."
            )
        return archive.open(names[0])
