"""The decorator of every task."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from nightcast.config.variables import redacting_errors

P = ParamSpec("P")
R = TypeVar("R")


def stage(function: Callable[P, R]) -> Task[P, R]:
    """Stages pass large arrays and read files that change, so Prefect must not cache them."""
    name = function.__name__.replace("_", "-")
    as_task = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    return as_task(redacting_errors()(function))
