"""The decorator of every task."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from nightcast.config.variables import redacting_errors
from nightcast.memory import release_memory

P = ParamSpec("P")
R = TypeVar("R")


def stage(function: Callable[P, R]) -> Task[P, R]:
    """Stages pass large arrays and read files that change, so Prefect must not cache them."""
    name = function.__name__.replace("_", "-")
    as_task = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        release_memory()
        with redacting_errors():
            return function(*args, **kwargs)

    return as_task(run)
