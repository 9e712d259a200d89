"""Processes in which a command's heavy stages run, so that they use every core.

A local cluster's workers are threads, which Python lets compute only one at a time. With these,
each thread hands its stage to a process, and waits.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from inspect import unwrap
from typing import Any, ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

P = ParamSpec("P")
T = TypeVar("T")

_pools: list[ProcessPoolExecutor] = []


@contextmanager
def stage_processes(count: int) -> Iterator[None]:
    """Enter before Prefect or Dask starts a thread. On Linux they inherit the loaded modules."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(count, context, initializer=_prepare)
    pool.submit(int)  # This starts them.
    _pools.append(pool)
    try:
        yield
    finally:
        _pools.remove(pool)
        # What a stage has written is whole, and a rerun does the rest.
        for process in multiprocessing.active_children():
            process.kill()
        pool.shutdown()


def heavy(function: Callable[P, T]) -> Callable[P, T]:
    """Run a module's function in one of the processes, if there are any."""

    @wraps(function)
    def anywhere(*args: P.args, **kwargs: P.kwargs) -> T:
        return _run(function, args, kwargs)

    return anywhere


def _run(function: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    """It is apart from `heavy`, whose result Dask pickles with all that it refers to."""
    if not _pools:
        return function(*args, **kwargs)
    name = function.__module__, function.__name__
    return _pools[-1].submit(_call, *name, args, kwargs).result()


def _call(module: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function = getattr(import_module(module), name)
    with threadpool_limits(1):  # The other cores have processes of their own.
        return unwrap(getattr(function, "fn", function))(*args, **kwargs)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()  # The terminal is the parent's.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
