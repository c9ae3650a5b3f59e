"""The leaderboard, and which of its differences are only noise."""

from dataclasses import dataclass

from nightcast.evaluation.leaderboard import Result
from nightcast.evaluation.significance import compare, standard_error
from nightcast.report.figure import Figure
from nightcast.report.subject import Subject, label_of
from nightcast.report.wording import listed, number, percent

_NOISE = "Within noise"


@dataclass(frozen=True)
class Standing:
    result: Result
    error: str
    """The MAE's standard error."""
    share: float
    """The MAE as a share of the largest."""
    verdict: str
    cells: dict[str, tuple[float | None, str]]
    """Each metric's exact value, and that value as it is shown."""


def leaderboard(subject: Subject) -> Figure:
    board, reference = subject.morning.leaderboard, subject.result
    headers = {"skill": "Skill", "rmse": "RMSE", "r2": "R²"}
    if board.metric not in {"mae", *headers}:
        headers = {board.metric: board.metric.upper()} | headers
    headers |= {"coverage": "Coverage", "cpu_seconds": "CPU s"}
    largest = max(result.metrics["mae"] for result in board.finished)
    standings = [
        Standing(
            result,
            number(standard_error(board, result.name), like=reference.metrics["mae"]),
            result.metrics["mae"] / (largest or 1),
            _verdict(subject, result),
            {metric: _cell(metric, result, reference) for metric in ("mae", *headers)},
        )
        for result in board.finished
    ]
    context = {
        "standings": standings,
        "headers": headers,
        "reference": reference.name,
        "champion": subject.morning.champion,
        "failed": [result for result in board.results if result.error],
    }
    caption = _caption(subject, standings)
    return Figure(caption, notes=_notes(subject), template="leaderboard.html", context=context)


def _cell(metric: str, result: Result, reference: Result) -> tuple[float | None, str]:
    value = {**result.metrics, **result.timings}.get(metric)
    if metric in {"skill", "coverage"}:
        return value, percent(value)
    like = {"r2": 0.5, "cpu_seconds": 10}.get(metric, reference.metrics.get(metric))
    return value, number(value, like)


def _verdict(subject: Subject, result: Result) -> str:
    board, reference = subject.morning.leaderboard, subject.result
    if result is reference:
        return ""
    if result.method != reference.method:
        return "Scored differently"
    if compare(board, result.name, reference.name).significant:
        return "Better"
    return "Worse" if compare(board, reference.name, result.name).significant else _NOISE


def _caption(subject: Subject, standings: list[Standing]) -> str:
    leader, reference = standings[0].result, subject.result
    text = f"{label_of(leader)} leads on {subject.morning.leaderboard.metric.upper()}."
    if close := [standing.result.name for standing in standings if standing.verdict == _NOISE]:
        return f"{text} The test cannot tell {reference.name} from {listed(close)}."
    if len(standings) > 1 and all(standing.verdict == "Worse" for standing in standings[1:]):
        return f"{text} Its lead over every other model is more than noise."
    return text


def _notes(subject: Subject) -> list[str]:
    users: dict[str, list[str]] = {}
    for result in subject.morning.leaderboard.finished:
        users.setdefault(result.method.description.rstrip("."), []).append(result.name)
    notes = [
        f"{method}: {listed(names)}." if len(users) > 1 else f"{method}."
        for method, names in users.items()
    ]
    if subject.timed and subject.job.data.known:
        notes.append(
            f"The backtest used the recorded values of {listed(subject.job.data.known, 8)}. If any "
            "will be a forecast when it counts, as weather is, these scores flatter the models."
        )
    return [
        *notes,
        f"MAE is the average error in units of {subject.target}, ± its standard error. Skill is "
        f"the share of error saved against {subject.naive}. Coverage is the share of actuals "
        f"inside the {subject.interval}. Noise is judged by the paired test that decides promotion.",
    ]
