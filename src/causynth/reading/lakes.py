"""Streaming a Delta Lake table, whose log says which rows stand."""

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
    folder = path.rstrip("/")
    if filesystem.isdir(f"{folder}/{DELTA_LOG}"):
        return True

    files = filesystem.find(path)
    is_part_of_one = filesystem.isdir(f"{_above_partitions(folder)}/{DELTA_LOG}")
    holds_one = any(f"/{DELTA_LOG}/" in file for file in files)
    if is_part_of_one or holds_one:
        raise InputError(
            f"{url} is a part of a Delta Lake table, or holds one. "
            f"Name the folder with {DELTA_LOG}."
        )
    if any("/.hoodie/" in file or file.endswith(".metadata.json") for file in files):
        raise InputError(
            f"{url} is a Hudi or Iceberg table, whose files keep deleted rows. "
            "Export it as Parquet."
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
        schema = pa.schema(map(_without_string_view, reader.schema))
        yield schema.empty_table()
        for batch in reader:
            yield pa.Table.from_batches([batch]).cast(schema)
    except (DeltaError, pa.ArrowException):
        raise InputError(
            f"{url} is a Delta Lake table whose log or files cannot be read."
        ) from None


def _above_partitions(folder: str) -> str:
    """The table's own folder, if this is a partition such as visits/site=a/year=2024."""
    parent, _, name = folder.rpartition("/")
    return _above_partitions(parent) if "=" in name else folder


def _without_string_view(field: pa.Field) -> pa.Field:
    """Arrow cannot yet filter or sort views of strings."""
    return field.with_type(pa.large_string()) if field.type == pa.string_view() else field
