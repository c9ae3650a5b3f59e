"""Where folds and partitions run: on this machine's cores, or on a Dask cluster.

Workers get plain functions and data, so they need no route or password to Prefect or MLflow.
"""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from nightcast.config.job import Compute
from nightcast.config.variables import expand, redact
from nightcast.errors import InputError, NightcastError
from nightcast.memory import release_memory
from nightcast.scratch import ScratchFolder, delete_abandoned

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")
log = logging.getLogger(__name__)
_WORKER_WAIT_SECONDS = 120
_PROGRESS_SECONDS = 10
_ITEMS_PER_WORKER = 4
_DASK_SETTINGS = {
    # The log of recent messages would hold every partition that was sent.
    "distributed.admin.low-level-log-length": 0,
    # A worker holds next to nothing that it could spill, so a pause would never end.
    "distributed.worker.memory.pause": False,
    # With Dask's 64 kB, every array is mapped anew, and fits take 40% more CPU.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 16_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 4_000_000,
}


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
        warnings.filterwarnings("ignore", "Sending large graph")
        compute = self.compute
        local = {
            "n_workers": compute.workers or cpu_count(),
            "threads_per_worker": 1,
            "memory_limit": compute.memory_limit or "auto",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # Else it takes port 8787.
            "silence_logs": logging.CRITICAL,
        }
        where = {"address": expand(compute.scheduler)} if compute.scheduler else local
        self.stack.enter_context(dask.config.set(_DASK_SETTINGS))  # Also for a restarted worker.
        try:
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
    delete_abandoned(scratch)
    with ExitStack() as stack:
        stack.callback(_cluster.reset, _cluster.set(_Cluster(compute, scratch, stack)))
        yield


@contextmanager
def submitted(
    function: Callable[..., Result], items: Iterable[Any], compute: Compute, *shared: Any
) -> Iterator[list[Future[Result]]]:
    """A future of `function(*shared, item)` for each item. A worker gets `shared` only once."""
    with _submitter(function, compute, shared) as (submit, _):
        yield list(map(submit, items))


def map_partitions(
    function: Callable[..., Result],
    items: Iterable[Any],
    compute: Compute,
    description: str,
    *shared: Any,
    count: int | None = None,
) -> Iterator[Result]:
    """`function(*shared, item)` for each item, in order. Progress is logged while it takes long.

    With their `count`, items are made only a few ahead of the results, so few are held at once.
    """
    items = items if count is not None or isinstance(items, Sized) else list(items)
    count = len(cast(Sized, items)) if count is None else count
    with _submitter(function, compute, shared) as (submit, workers):
        waiting = map(submit, items)
        running = deque(islice(waiting, _ITEMS_PER_WORKER * workers))

        def futures() -> Iterator[Future[Result]]:
            while running:
                running.extend(islice(waiting, 1))
                yield running.popleft()

        yield from in_order(futures(), count, description)


def in_order(futures: Iterable[Future[Result]], count: int, description: str) -> Iterator[Result]:
    logged = time.monotonic()
    for done, future in enumerate(futures, start=1):
        yield future.result()
        if done < count and time.monotonic() - logged > _PROGRESS_SECONDS:
            log.info("  %s: %d of %d", description, done, count)
            logged = time.monotonic()


def scratch_folder(compute: Compute | None = None, for_workers: bool = True) -> ScratchFolder:
    """A new folder. In a run its settings count, as a stored model has those of its own time.

    `for_workers` refuses one that the workers of a remote cluster cannot see.
    """
    current = _cluster.get()
    compute, parent = (current.compute, current.scratch) if current else (compute, None)
    if compute and compute.scratch:
        parent = Path(expand(compute.scratch))
    folder, is_seen = ScratchFolder.create(parent), {}
    if for_workers and current and current.compute.scheduler:
        is_seen = current.client.run(Path.is_dir, folder.path)
    if not all(is_seen.values()):
        raise InputError(
            f"A job of this size keeps its partitions in {folder.path.parent}, which a Dask "
            "worker cannot see. Set `compute.scratch` to a folder that all of them share."
        )
    return folder


@contextmanager
def _submitter(
    function: Callable[..., Result], compute: Compute, shared: tuple[Any, ...]
) -> Iterator[tuple[Callable[[Any], Future[Result]], int]]:
    """What submits an item, and the number of workers. What has not run by the end is cancelled."""
    executor: Executor
    with ExitStack() as stack:
        if (current := _cluster.get()) and current.compute.on_dask:
            executor, run = current.client.get_executor(pure=False), _on_dask_worker
            workers = max(sum(current.client.nthreads().values()), 1)
            stack.enter_context(_explaining_lost_workers())
            shared = tuple(_sent(current.client, each) for each in shared)
            # That frees the results too, which Dask would compute again after losing a worker.
            stack.callback(current.client.cancel, list(shared))
        else:
            run, workers = _on_one_thread, compute.workers or cpu_count()
            stack.enter_context(one_thread_each())
            executor = stack.enter_context(ThreadPoolExecutor(workers))
        unfinished: set[Future[Result]] = set()

        def submit(item: Any) -> Future[Result]:
            if run is _on_dask_worker:  # What was sent and received has been freed in many threads.
                release_memory()
            unfinished.add(future := executor.submit(run, function, item, *shared))
            future.add_done_callback(unfinished.discard)
            return future

        try:
            yield submit, workers
        finally:
            for future in list(unfinished):
                future.cancel()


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


def _sent(client: "Client", value: Any) -> Any:
    """As a task's result, unlike scattered data, it survives the loss of any worker.

    The scheduler would unpack an argument, but leaves bytes as they are.
    """
    import cloudpickle

    return client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)
