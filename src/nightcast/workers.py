"""Where folds and partitions run: on this machine's cores, or on a Dask cluster.

Workers get plain functions and data, so they need no route or password to Prefect or MLflow.
"""

import logging
import shutil
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from nightcast.config.job import Compute
from nightcast.config.variables import expand, redact
from nightcast.errors import InputError, NightcastError
from nightcast.memory import release_memory

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")
log = logging.getLogger(__name__)
_WORKER_WAIT_SECONDS = 120
_PROGRESS_SECONDS = 10


@dataclass(eq=False)
class _Cluster:
    compute: Compute
    scratch: Path
    stack: ExitStack

    @cached_property
    def client(self) -> "Client":
        try:
            import dask
            from distributed import Client
        except ImportError:
            raise InputError("Dask needs an extra: pip install 'nightcast[dask]'") from None
        compute = self.compute
        local = {
            "n_workers": compute.workers or cpu_count(),
            "threads_per_worker": 1,
            "memory_limit": compute.memory_limit or "auto",
            "dashboard_address": None,
            "silence_logs": logging.CRITICAL,
        }
        where = {"address": expand(compute.scheduler)} if compute.scheduler else local
        try:
            # A worker holds next to nothing that it could spill, so a pause would never end.
            with dask.config.set({"distributed.worker.memory.pause": False}):
                client: Client = self.stack.enter_context(Client(set_as_default=False, **where))
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except OSError as error:
            raise NightcastError(redact(f"The Dask scheduler offers no worker: {error}")) from None
        return client


_cluster: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


def one_thread_each() -> AbstractContextManager[Any]:
    """Models then run side by side, and sums come out the same on any machine.

    BLAS's limit holds for the process, and OpenMP's only for the thread that sets it.
    """
    limits: AbstractContextManager[Any] = threadpool_limits(1)
    return limits


@contextmanager
def cluster(compute: Compute, scratch: Path) -> Iterator[None]:
    """In the body, work goes to Dask if `compute` says so, and scratch folders into `scratch`.

    What a killed run left there is deleted. Dask is started on first use.
    Outside such a body, work runs on threads.
    """
    shutil.rmtree(scratch, ignore_errors=True)
    with ExitStack() as stack:
        stack.callback(_cluster.reset, _cluster.set(_Cluster(compute, scratch, stack)))
        yield


@contextmanager
def submitted(
    function: Callable[..., Result], items: Iterable[Any], compute: Compute, *shared: Any
) -> Iterator[list[Future[Result]]]:
    """A future of `function(*shared, item)` for each item. A worker gets `shared` only once."""
    executor: Executor
    with ExitStack() as stack:
        if (current := _cluster.get()) and current.compute.on_dask:
            executor, run = current.client.get_executor(pure=False), _on_dask_worker
            stack.enter_context(_explaining_lost_workers())
            # As a task's result, unlike scattered data, it survives the loss of any worker.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                shared = tuple(current.client.submit(_same, each, pure=False) for each in shared)
        else:
            run = _on_one_thread
            stack.enter_context(one_thread_each())
            executor = stack.enter_context(ThreadPoolExecutor(compute.workers or cpu_count()))
        futures = [executor.submit(run, function, item, *shared) for item in items]
        try:
            yield futures
        finally:
            for future in futures:
                future.cancel()


def map_partitions(
    function: Callable[..., Result],
    items: Iterable[Any],
    compute: Compute,
    description: str,
    *shared: Any,
) -> Iterator[Result]:
    """`function(*shared, item)` for each item, in order. Progress is logged while it takes long."""
    with submitted(function, items, compute, *shared) as futures:
        yield from in_order(futures, description)


def in_order(futures: list[Future[Result]], description: str) -> Iterator[Result]:
    """Empties the list, so that no result is held for longer than the caller holds it."""
    count, logged = len(futures), time.monotonic()
    while futures:
        yield futures.pop(0).result()
        if futures and time.monotonic() - logged > _PROGRESS_SECONDS:
            log.info("  %s: %d of %d", description, count - len(futures), count)
            logged = time.monotonic()


@dataclass(frozen=True)
class ScratchFolder:
    path: Path


def scratch_folder(compute: Compute) -> ScratchFolder:
    """A new folder that workers can write. It is deleted with the object, but not with a copy."""
    current = _cluster.get()
    parent = current.scratch if current else None
    parent = Path(expand(compute.scratch)) if compute.scratch else parent
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    folder = ScratchFolder(Path(tempfile.mkdtemp(prefix="nightcast-", dir=parent)).resolve())
    weakref.finalize(folder, shutil.rmtree, folder.path, ignore_errors=True)
    is_seen = current.client.run(Path.is_dir, folder.path) if current and compute.scheduler else {}
    if not all(is_seen.values()):
        raise InputError(
            f"A job of this size keeps its partitions in {folder.path.parent}, which a Dask "
            "worker cannot see. Set `compute.scratch` to a folder that all of them share."
        )
    return folder


@contextmanager
def _explaining_lost_workers() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker:
        raise NightcastError(
            "Every Dask worker that tried one of the tasks died, most likely for lack of memory. "
            "Give each at least 1GB; for a local cluster, with `compute.memory_limit`."
        ) from None


def _on_one_thread(function: Callable[..., Result], item: Any, *shared: Any) -> Result:
    with one_thread_each():
        return function(*shared, item)


def _on_dask_worker(function: Callable[..., Result], item: Any, *shared: Any) -> Result:
    """Dask stops a worker by the size of its process."""
    try:
        return _on_one_thread(function, item, *shared)
    finally:
        release_memory()


def _same(value: Item) -> Item:
    return value
