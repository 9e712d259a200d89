"""Folders whose Parquet files are not the table: a log says which of their rows still stand."""

from collections.abc import Iterator

import pyarrow as pa

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.storage import absolute, locate

DELTA_LOG = "_delta_log"


def is_delta_table(url: str) -> bool:
    """Refuses a folder in which deleted rows would be read as if they stood."""
    filesystem, path = locate(url)
    if not filesystem.isdir(path):
        return False
    table = path.rstrip("/")
    if filesystem.isdir(f"{table}/{DELTA_LOG}"):
        return True
    while "=" in table.rpartition("/")[2]:
        table = table.rpartition("/")[0]
    files = filesystem.find(path)
    if filesystem.isdir(f"{table}/{DELTA_LOG}") or any(f"/{DELTA_LOG}/" in file for file in files):
        raise InputError(
            f"{url} is a part of a Delta Lake table, or holds one. Name the folder with {DELTA_LOG}."
        )
    if any("/.hoodie/" in file or file.endswith(".metadata.json") for file in files):
        raise InputError(
            f"{url} is a Hudi or Iceberg table, whose files keep deleted rows. Export it as Parquet."
        )
    return False


def delta_batches(url: str) -> Iterator[pa.Table]:
    """The rows of the latest version, in no set order."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        # As with s3fs, the scheme of AWS_ENDPOINT_URL decides.
        table = DeltaTable(absolute(url), storage_options={"allow_http": "true"})
        reader = pa.RecordBatchReader.from_stream(table.scan())
        check_columns(reader.schema.names)
        # Arrow cannot yet filter or sort views of strings.
        fields = [
            each.with_type(pa.large_string()) if each.type == pa.string_view() else each
            for each in reader.schema
        ]
        schema = pa.schema(fields)
        yield schema.empty_table()
        for batch in reader:
            yield pa.Table.from_batches([batch]).cast(schema)
    except (DeltaError, pa.ArrowException):
        raise InputError(
            f"{url} is a Delta Lake table whose log or files cannot be read."
        ) from None
