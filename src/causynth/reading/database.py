"""Streaming the result of a SQL query."""

from collections.abc import Iterator

import pyarrow as pa
import sqlalchemy

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.sources import BATCH_ROWS


def query_batches(url: str, query: str, password: str | None) -> Iterator[pa.Table]:
    try:
        address = sqlalchemy.make_url(url)
        engine = sqlalchemy.create_engine(address.set(password=password) if password else address)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            'With a "query", the input must be a SQLAlchemy URL of a known dialect.'
        ) from None
    except ImportError as error:
        raise InputError(f'The database driver "{error.name}" is not installed.') from None
    try:
        with engine.connect().execution_options(
            stream_results=True, no_parameters=True
        ) as connection:
            result = connection.exec_driver_sql(query)
            names = list(result.keys())
            check_columns(names)
            yield pa.table(dict.fromkeys(names, pa.nulls(0)))
            for rows in result.partitions(BATCH_ROWS):
                yield pa.table(
                    {name: _array(name, [row[i] for row in rows]) for i, name in enumerate(names)}
                )
    except sqlalchemy.exc.SQLAlchemyError as error:
        # A driver's own message may quote a cell or the password.
        cause = type(getattr(error, "orig", None) or error).__name__
        raise InputError(
            f"The query on {address.render_as_string()} failed with {cause}. "
            "Check the address and credentials, and try the query in a SQL client."
        ) from None
    finally:
        engine.dispose()


def _array(name: str, cells: list[object]) -> pa.Array:
    try:
        return pa.array(cells)
    except pa.ArrowException:
        raise InputError(
            f'The query gives values of several types in "{name}". Cast it to one.'
        ) from None
