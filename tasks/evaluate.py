"""Score the forecasts, and rank the models."""

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.plan import Attempt, Plan
from nightcast.backtesting.threads import one_thread_each
from nightcast.errors import NightcastError
from nightcast.tasks.stage import stage


@stage
def evaluate(plan: Plan, attempts: list[Attempt]) -> Leaderboard:
    with one_thread_each():
        leaderboard = plan.leaderboard(attempts)
    if not leaderboard.finished:
        first = leaderboard.results[0]
        raise NightcastError(f"Every model failed. {first.name}: {first.error}")
    return leaderboard
