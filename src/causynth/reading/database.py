"""Streaming the result of a SQL query."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import sqlalchemy

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import BATCH_ROWS


def query_batches(url: str, query: str, password: str | None) -> Iterator[pa.Table]:
    engine = _engine(url, password)
    try:
        with engine.connect() as connection:
            # Without parameters, a driver leaves the % of a LIKE pattern alone.
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            result = streaming.exec_driver_sql(query)
            names = list(result.keys())
            check_columns(names)
            yield pa.table(dict.fromkeys(names, pa.nulls(0)))
            for rows in result.partitions(BATCH_ROWS):
                yield _batch(names, rows)
    except sqlalchemy.exc.SQLAlchemyError as error:
        # A driver's own message may quote a cell or the password.
        cause = getattr(error, "orig", None) or error
        address = sqlalchemy.make_url(url).render_as_string(hide_password=True)
        raise InputError(
            f"The query on {address} failed with {type(cause).__name__}. "
            "Check the address and credentials, and try the query in a SQL client."
        ) from None
    finally:
        engine.dispose()


def _engine(url: str, password: str | None) -> sqlalchemy.Engine:
    try:
        address = sqlalchemy.make_url(url)
        if password:
            address = address.set(password=password)
        return sqlalchemy.create_engine(address)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            'With a "query", the input must be a SQLAlchemy URL of a known dialect.'
        ) from None
    except ImportError as error:
        raise InputError(f'The database driver "{error.name}" is not installed.') from None


def _batch(names: list[str], rows: Sequence[Sequence[object]]) -> pa.Table:
    columns = {}
    for position, name in enumerate(names):
        try:
            columns[name] = pa.array([row[position] for row in rows])
        except pa.ArrowException:
            raise InputError(
                f'The query gives values of several types in "{name}". Cast it to one.'
            ) from None
    return pa.table(columns)
