"""What every task shares: retries on storage faults, and errors that quote no data."""

import threading
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from causynth.errors import CausynthError, full_disk
from causynth.storage import exists, is_storage_fault, read_bytes, write_bytes
from causynth.threads import one_blas_thread

P = ParamSpec("P")
T = TypeVar("T")

RETRY_DELAY_SECONDS = [2.0, 10.0, 30.0]
"""The waits before each new try. They outlast a short outage of the store, yet a fault that stays
is reported within a minute of waiting."""

_ADDING_DETAILS = threading.Lock()


class StorageError(CausynthError):
    """The store could not be reached. Another try may work."""


def stage(function: Callable[P, T]) -> Task[P, T]:
    """Make a task. Its first argument names its private files through `private(name)`.

    Prefect stores the text of exceptions, and a library's may quote a cell. So an unforeseen one
    goes to the private folder, and Prefect learns only its type.
    """
    name = function.__name__.replace("_", " ")

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        first_argument = args[0] if args else next(iter(kwargs.values()))
        try:
            with one_blas_thread():
                return function(*args, **kwargs)
        except CausynthError as error:
            # Its own text is safe, but the error that caused it may not be. A copy has no cause.
            safe_error = type(error)(str(error))
        except Exception as error:
            safe_error = full_disk(error) or _without_details(error, name, first_argument)
        raise safe_error  # Outside the handlers, so that the original is not chained to it.

    as_task = task(
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAY_SECONDS),
        retry_delay_seconds=RETRY_DELAY_SECONDS,
        retry_condition_fn=_may_be_retried,
    )
    return as_task(guarded)


def _without_details(error: Exception, stage_name: str, run: Any) -> CausynthError:
    """An error that gives only the type of this one. Its traceback goes to a private file."""
    error_type = StorageError if is_storage_fault(error) else CausynthError
    summary = f'The stage "{stage_name}" failed with {type(error).__name__}.'
    try:
        details_url = run.private("error.txt")
        details = "".join(traceback.format_exception(error))
        # Stages that run side by side may fail together, and each one's message points here.
        with _ADDING_DETAILS:
            earlier = read_bytes(details_url) if exists(details_url) else b""
            write_bytes(details_url, earlier + f"{summary}\n{details}\n".encode())
    except Exception:  # The store itself may be at fault.
        return error_type(summary)
    return error_type(f"{summary} The details may quote data, so they are in {details_url}")


def _may_be_retried(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StorageError)
