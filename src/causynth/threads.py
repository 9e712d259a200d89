"""Keeping linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads its BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrices are faster this way, and results do not depend on the number of cores."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
