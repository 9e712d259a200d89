"""Streaming Parquet, as a file or a folder, and Feather."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from causynth.data.dtypes import DAY_MS
from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import BATCH_ROWS
from causynth.storage import locate

_PANDAS_INDEX = "__index_level_"
"""How the name begins under which pandas saves an unnamed index."""
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = r"0|-?[1-9]\d{0,8}"
_INTERVAL_MS = np.array([30 * DAY_MS, DAY_MS, 1])
"""Of an interval's months, days and milliseconds. DuckDB and Postgres count a month so too."""

# Spark's old timestamps reach the year 9999, which nanoseconds do not.
_PARQUET = ds.ParquetFileFormat(
    ds.ParquetReadOptions(coerce_int96_timestamp_unit="us"),
    ds.ParquetFragmentScanOptions(arrow_extensions_enabled=True),  # Or a UUID is mere bytes.
)


def parquet_batches(url: str) -> Iterator[pa.Table]:
    """A column that only some of a folder's files have is empty in the rows of the others."""
    filesystem, path = locate(url)
    try:
        found = ds.dataset(path, filesystem=filesystem, format=_PARQUET)
        if not found.files:
            raise InputError(f"{url} is a folder without Parquet files.")
        fragments = list(found.get_fragments())
        keys = _partition_keys([file.removeprefix(path) for file in found.files])
        schema = _joint_schema([each.physical_schema for each in fragments], keys, url)
        partitioning = ds.HivePartitioning(pa.schema(map(schema.field, keys.names)))
        dataset = ds.dataset(path, schema, _PARQUET, filesystem, partitioning)
        intervals = {
            column.name
            for fragment in fragments
            for column in fragment.metadata.schema
            if column.converted_type == "INTERVAL"
        }
        for batch in _batches(dataset):
            for name in intervals.intersection(batch.column_names):
                place = batch.column_names.index(name)
                batch = batch.set_column(place, name, _durations(batch[name]))
            yield batch
    except pa.ArrowException:
        raise InputError(
            f"{url} is not a Parquet file or a folder of them, or is damaged."
        ) from None


def feather_batches(url: str) -> Iterator[pa.Table]:
    filesystem, path = locate(url)
    try:
        yield from _batches(ds.dataset(path, filesystem=filesystem, format="feather"))
    except pa.ArrowException:
        raise InputError(f"{url} is not a Feather file of version 2, or is damaged.") from None


def _batches(dataset: ds.Dataset) -> Iterator[pa.Table]:
    names = [name for name in dataset.schema.names if not name.startswith(_PANDAS_INDEX)]
    check_columns(names)
    yield dataset.schema.empty_table().select(names)
    # Reading further ahead would hold more of the input in memory.
    batches = dataset.to_batches(
        names, batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1
    )
    for batch in batches:
        yield pa.Table.from_batches([batch])


def _partition_keys(files: list[str]) -> pa.Schema:
    """Of folders such as year=2024. A key is an integer only if that loses nothing, unlike 007."""
    values: dict[str, set[str]] = {}
    for file in files:
        for key, value in re.findall(r"([^/=]+)=([^/]*)(?=/)", file):
            values.setdefault(unquote(key), set()).add(value)

    def type_of(texts: set[str]) -> pa.DataType:
        are_integers = all(re.fullmatch(_PLAIN_INTEGER, text) for text in texts - {_NO_PARTITION})
        return pa.int32() if are_integers else pa.string()

    return pa.schema({key: type_of(texts) for key, texts in values.items()})


def _joint_schema(schemas: list[pa.Schema], keys: pa.Schema, url: str) -> pa.Schema:
    """Each column in the narrowest type that holds it in all files."""
    fields: dict[str, pa.Field] = {}
    for schema in dict.fromkeys(each.remove_metadata() for each in schemas):
        check_columns(schema.names)
        for field in schema:
            both = [pa.schema([each]) for each in (fields.get(field.name, field), field)]
            try:
                fields[field.name] = pa.unify_schemas(both, promote_options="permissive")[0]
            except pa.ArrowException:
                raise InputError(
                    f'The files in {url} hold "{field.name}" in types that do not mix. '
                    "Cast it to one."
                ) from None
    for key in keys:
        fields.setdefault(key.name, key)
    return pa.schema([field.with_nullable(True) for field in fields.values()])


def _durations(intervals: pa.ChunkedArray) -> pa.Array:
    """Arrow gives an interval as its twelve bytes."""
    packed = b"".join(cell or bytes(12) for cell in intervals.to_pylist())
    milliseconds = np.frombuffer(packed, "<i4").reshape(-1, 3) @ _INTERVAL_MS
    return pa.array(milliseconds, pa.duration("ms"), mask=intervals.is_null().to_numpy())
