"""Where a fold of the backtest runs: in the task's own thread, or on a Dask worker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.variables import expand, redact
from nightcast.errors import InputError, NightcastError

FoldRunner = Callable[[Fold], FoldResult]
_WORKER_WAIT_SECONDS = 120


@contextmanager
def fold_runner(plan: BacktestPlan) -> Iterator[tuple[FoldRunner, int]]:
    """Yields a blocking way to run a fold, and how many can run at once."""
    if plan.job.compute.on_dask:
        with _on_dask(plan) as cluster:
            yield cluster
    else:
        with one_thread_each():
            yield plan.run_fold, plan.workers


@contextmanager
def _on_dask(plan: BacktestPlan) -> Iterator[tuple[FoldRunner, int]]:
    """Workers get plain functions, so they need no route or password to Prefect or MLflow."""
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError("Dask needs an extra: pip install 'nightcast[dask]'") from None
    local = {"n_workers": plan.workers, "threads_per_worker": 1, "dashboard_address": None}
    address = plan.job.compute.scheduler
    runner = (
        DaskTaskRunner(address=expand(address)) if address else DaskTaskRunner(cluster_kwargs=local)
    )
    with runner:
        try:
            client = runner.client
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except OSError as error:
            raise NightcastError(redact(f"The Dask scheduler offers no worker: {error}")) from None
        # Sent once. As a task's result, unlike scattered data, it survives the loss of any worker.
        shared = client.submit(_keep, plan, pure=False)

        def run_fold(fold: Fold) -> FoldResult:
            done: FoldResult = client.submit(
                BacktestPlan.run_fold, shared, fold, pure=False
            ).result()
            return done

        yield run_fold, 2 * sum(client.nthreads().values())


def _keep(plan: BacktestPlan) -> BacktestPlan:
    return plan
