"""Streaming the result of a SQL query."""

from collections.abc import Iterator

import pyarrow as pa
import sqlalchemy

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import BATCH_ROWS, batch_of_objects


def query_batches(url: str, query: str, password: str | None) -> Iterator[pa.Table]:
    engine = _engine(url, password)
    failed = "could not be reached", "Check that it is up, and the address and credentials."
    try:
        with engine.connect() as connection:
            failed = "refused the query", "Try it in a SQL client."
            # Without parameters, a driver leaves the % of a LIKE pattern alone.
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            result = streaming.exec_driver_sql(query)
            names = list(result.keys())
            check_columns(names)
            yield pa.table(dict.fromkeys(names, pa.nulls(0)))
            for rows in result.partitions(BATCH_ROWS):
                yield batch_of_objects(dict(zip(names, zip(*rows, strict=True), strict=True)))
    except sqlalchemy.exc.SQLAlchemyError as error:
        # A driver's own message may quote a cell or the password.
        cause = getattr(error, "orig", None) or error
        address = sqlalchemy.make_url(url).render_as_string(hide_password=True)
        what, advice = failed
        raise InputError(
            f"The database {address} {what}: it failed with {type(cause).__name__}. {advice}"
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
