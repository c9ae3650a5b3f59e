"""One thread per fit: models run side by side, and sums come out the same on any machine."""

from contextlib import AbstractContextManager
from typing import Any

from threadpoolctl import threadpool_limits


def one_thread_each() -> AbstractContextManager[Any]:
    """BLAS's limit holds for the process, and OpenMP's only for the thread that sets it."""
    limits: AbstractContextManager[Any] = threadpool_limits(1)
    return limits
