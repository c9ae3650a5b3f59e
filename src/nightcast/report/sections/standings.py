"""The leaderboard, and which of its differences are only noise."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.backtesting.significance import compare, standard_error
from nightcast.numerals import number
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure
from nightcast.report.wording import counted, listed, percent

_NOISE, _BETTER, _WORSE = "Within noise", "Clearly better", "Clearly worse"


@dataclass(frozen=True)
class Standing:
    result: ModelResult
    error: str
    """The MAE's standard error."""
    verdict: str
    cells: dict[str, tuple[float | None, str]]
    """Each metric's exact value, and that value as it is shown."""


@dataclass(frozen=True)
class League:
    """The models that were scored by one method, and so can be compared."""

    method: Method
    reference: ModelResult
    """The champion if it is among them, and else their best."""
    standings: list[Standing]


def leaderboard(report: ReportData) -> Figure:
    board = report.leaderboard
    headers = {"skill": "Skill", "rmse": "RMSE", "r2": "R²"}
    if board.metric not in {"mae", *headers}:
        headers = {board.metric: board.metric.upper()} | headers
    headers |= {"coverage": "Coverage", "cpu_seconds": "CPU s"}
    leagues = [
        _league(report, method, finished, ["mae", *headers])
        for method, results in board.sections
        if (finished := [result for result in results if result.error is None])
    ]
    context = {
        "leagues": leagues,
        "headers": headers,
        "ranked_by": board.metric,
        "largest": max((result.metrics["mae"] for result in board.finished), default=0) or 1,
        "champion": report.run.champion,
        "failed": [result for result in board.results if result.error],
    }
    caption = _caption(board.metric, leagues) if leagues else "No model finished."
    return Figure(caption, notes=_notes(report), template="leaderboard.html", context=context)


def _league(
    report: ReportData, method: Method, results: Sequence[ModelResult], metrics: Sequence[str]
) -> League:
    board = report.leaderboard
    reference = next((r for r in results if r.name == report.run.champion), results[0])
    standings = [
        Standing(
            result,
            number(standard_error(board, result.name), like=reference.metrics["mae"] or None),
            _verdict(board, result, reference),
            {metric: _cell(metric, result, reference) for metric in metrics},
        )
        for result in results
    ]
    return League(method, reference, standings)


def _cell(metric: str, result: ModelResult, reference: ModelResult) -> tuple[float | None, str]:
    value = {**result.metrics, **result.timings}.get(metric)
    if metric in {"skill", "coverage"}:
        return value, percent(value)
    like = {"r2": 0.5, "cpu_seconds": 10}.get(metric, reference.metrics.get(metric))
    return value, number(value, like or None)


def _verdict(board: BacktestResult, result: ModelResult, reference: ModelResult) -> str:
    if result is reference:
        return ""
    if compare(board, result.name, reference.name).significant:
        return _BETTER
    return _WORSE if compare(board, reference.name, result.name).significant else _NOISE


def _caption(metric: str, leagues: Sequence[League]) -> str:
    first, standings = leagues[0], leagues[0].standings
    text = f"The best {metric.upper()} is that of {label_of(standings[0].result)}."
    if len(leagues) > 1:
        text = f"Scores compare only within a protocol. Under the first, t{text[1:]}"
    if close := [standing.result.name for standing in standings if standing.verdict == _NOISE]:
        return f"{text} The gap from {first.reference.name} to {listed(close)} could be noise."
    if len(standings) > 1 and all(standing.verdict == _WORSE for standing in standings[1:]):
        return f"{text} Its lead over every other model is more than noise."
    return text


def _notes(report: ReportData) -> list[str]:
    notes = [
        f"MAE is the average error in {report.unit}, ± its standard error. Skill is the share "
        f"of naive's error saved. Coverage is the share of actuals inside the {report.interval}. "
        "CPU is the backtest's. Noise is judged by the test that decides promotion. It compares "
        "models on the same rows, so it can tell them apart even where their ± overlap."
    ]
    # A column without values for the horizon is no longer among the panel's known ones.
    if report.timed and report.panel.known:
        nights = len(getattr(report.plan, "remembered", ()))
        but = f", except at {counted(nights, 'origin')} with remembered values" * bool(nights)
        notes.insert(
            0,
            f"The backtest used {listed(list(report.panel.known), 8)} as the data holds them{but}. "
            "Where those are recorded values and real use has only a forecast, as for weather, "
            "that flatters these scores.",
        )
    return notes
