"""A time limit for a whole read. Socket timeouts limit only the wait for the next byte."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from threading import Thread
from typing import TypeVar

from nightcast.errors import SourceUnavailableError

T = TypeVar("T")


def read_within(seconds: float, name: str, read: Callable[[ExitStack], T]) -> T:
    late = f"{name} was not read within {seconds:g} seconds."
    return run_within(seconds, f"{late} If it needs longer, raise `data.timeout`.", read)


def run_within(seconds: float, late: str, work: Callable[[ExitStack], T]) -> T:
    """The result of `work`, which adds to its argument the callbacks that would interrupt it.

    The threads are daemons, so that a driver which ignores the interruption cannot block exit.
    """
    result, on_timeout = Future[T](), ExitStack()

    def run() -> None:
        try:
            result.set_result(work(on_timeout))
        except BaseException as error:
            result.set_exception(error)

    def interrupt() -> None:
        with suppress(Exception):
            on_timeout.close()

    Thread(target=run, daemon=True).start()
    try:
        if wait([result], seconds).done:
            return result.result()
    finally:
        if not result.done():
            Thread(target=interrupt, daemon=True).start()
    raise SourceUnavailableError(late)
