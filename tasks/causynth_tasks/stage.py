"""What every task shares: retries on storage faults, and errors that quote no data."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from botocore.exceptions import BotoCoreError, ClientError
from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from causynth.errors import CausynthError
from causynth.storage import write_bytes
from causynth.threads import one_blas_thread

P = ParamSpec("P")
T = TypeVar("T")

RETRY_DELAYS = [2.0, 10.0, 30.0]


class StorageError(CausynthError):
    """The store could not be reached. Another try may work."""


def stage(function: Callable[P, T]) -> Task[P, T]:
    """Make a task. Its first argument names its private files through `private(name)`.

    Prefect stores the text of exceptions, and a library's may quote a cell. So an unforeseen one goes to
    the private folder, and Prefect learns only its type.
    """
    name = function.__name__.replace("_", " ")

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        place: Any = args[0] if args else next(iter(kwargs.values()))
        try:
            with one_blas_thread():
                return function(*args, **kwargs)
        except CausynthError as error:
            safe = type(error)(str(error))
        except Exception as error:
            kind = (
                StorageError
                if isinstance(error, OSError | BotoCoreError | ClientError)
                else CausynthError
            )
            safe = kind(f'The stage "{name}" failed with {type(error).__name__}.')
            with suppress(Exception):
                write_bytes(place.private("error.txt"), traceback.format_exc().encode())
                safe = kind(
                    f"{safe} The details may quote data, so they are in {place.private('error.txt')}"
                )
        raise safe  # Outside the handlers, so that the original is not chained to it.

    return task(
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_is_storage_fault,
    )(guarded)


def _is_storage_fault(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StorageError)
