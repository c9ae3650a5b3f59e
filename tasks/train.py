"""Fit the models side by side, one task per model, refit and group of series."""

import logging
from collections import Counter

from prefect.task_runners import ThreadPoolTaskRunner

from nightcast.backtesting.plan import Attempt, Piece, Plan
from nightcast.store.workload import Workload
from nightcast.tasks.cluster import Attempter, compute_for
from nightcast.tasks.handover import handed_over
from nightcast.tasks.stage import stage

log = logging.getLogger(__name__)


@stage
def train(piece: Piece, workload: Workload, attempt: Attempter) -> Attempt:
    return workload.early.get(piece) or attempt(piece)


def train_all(plan: Plan, fresh: bool) -> list[Attempt]:
    workload = handed_over().workload or Workload(plan, fresh)
    left, attempts = Counter(piece.spec.name for piece in workload.reuse.pending), []
    reused = ", reusing earlier nights' origins" if workload.reuse.reused else ""
    log.info("Backtesting %d models%s", len(plan.specs), reused)
    with compute_for(plan) as (attempt, slots), ThreadPoolTaskRunner[Attempt](slots) as runner:
        futures = [
            runner.submit(
                train.with_options(task_run_name=f"train-{_plain(piece.spec.name)}"),
                {"piece": piece, "workload": workload, "attempt": attempt},
            )
            for piece in workload.reuse.pending
        ]
        for piece, future in zip(workload.reuse.pending, futures, strict=True):
            attempts.append(future.result())
            left[piece.spec.name] -= 1
            if not left[piece.spec.name]:
                log.info("  %s done", piece.spec.name)
    return workload.reuse.finish(attempts)


def _plain(name: str) -> str:
    """Prefect reads a run's name as a template."""
    return name.replace("{", "{{").replace("}", "}}")
