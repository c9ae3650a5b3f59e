"""Keep the champion, or promote a challenger."""

from nightcast.backtesting.promotion import Decision, decide
from nightcast.backtesting.result import BacktestResult
from nightcast.monitoring.gate import ValidatedData
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState


@stage
def select(state: JobState, data: ValidatedData, leaderboard: BacktestResult) -> Decision:
    if state.champion is None or data.is_past:
        return decide(leaderboard, None)
    champion = state.champion
    return decide(leaderboard, champion.spec, held=champion.held, refused=bool(data.error))
