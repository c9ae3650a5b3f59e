"""Run a plan on this machine's cores, with no server and nothing stored."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
from joblib import cpu_count

from nightcast.backtesting.contestants import contestants
from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.plan import Attempt, Piece, Plan
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.job import Job
from nightcast.config.load import JobLike, load_job
from nightcast.data.load import load


def backtest(
    job: JobLike = "bikes", *, data: pd.DataFrame | None = None, models: Sequence[str] = ()
) -> Leaderboard:
    """The leaderboard alone. `data` stands in for the job's source."""
    job = load_job(job)
    specs = contestants(job, models)
    return run_plan(make_plan(job, specs, load(job, data).data))


def run_plan(plan: Plan) -> Leaderboard:
    with one_thread_each(), ThreadPoolExecutor(workers(plan.job)) as pool:
        return plan.leaderboard(list(pool.map(partial(attempt_alone, plan), plan.pieces())))


def attempt_alone(plan: Plan, piece: Piece) -> Attempt:
    with one_thread_each():
        return plan.attempt(piece)


def workers(job: Job) -> int:
    return job.compute.workers or int(cpu_count())
