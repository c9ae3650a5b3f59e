"""Which inputs the model relies on, measured on as many unseen rows as the run can afford."""

import numpy as np

from nightcast.backtesting.rolling import Refit
from nightcast.data.table import Table
from nightcast.report import charts
from nightcast.report.figure import Figure
from nightcast.report.shuffling import Rises, TooSlow, table_trial, timed_trial
from nightcast.report.subject import Subject, at_most, label_of
from nightcast.report.wording import counted, number

_WANTED_ROWS = 350
_FEWEST_ROWS = 20
_ROUGH_ROWS = 200
_USUAL_SECONDS = 1.5
_SHARE_OF_BACKTEST = 0.05
_MOST_SHOWN = 15


def importance(subject: Subject) -> Figure | None:
    try:
        if isinstance(subject.data, Table):
            return _of_table(subject, subject.data) if subject.data.known else None
        return _of_panel(subject)
    except TooSlow:
        return Figure(f"Left out: {subject.result.name} is too slow to run again for every input.")


def _of_table(subject: Subject, table: Table) -> Figure:
    result = subject.result
    if result.model is None:
        return _no_fit(subject)
    test, rows = result.fold.test, _affordable_rows(subject, len(table.known), _FEWEST_ROWS)
    table = table.take(test[at_most(len(test), rows)])
    rises = table_trial(result.model, table).importance(table.target, _seconds(subject))
    return _on_backtest(subject, rises, len(table.target))


def _of_panel(subject: Subject) -> Figure:
    panel, result = subject.panel, subject.result
    if result.model is not None and not isinstance(result.fold, Refit):
        return Figure("Left out: on timed data, importance needs a rolling-origin backtest.")
    cells, inputs = len(panel.series) * panel.horizon, 2 + len(panel.known) + len(panel.observed)
    count = _affordable_rows(subject, inputs, cells) // cells
    if result.model is not None:
        origins = result.fold.origins[-count:]
        actual = panel.target[:, panel.steps(origins)]
        if (rows := int(np.isfinite(actual).sum())) >= _FEWEST_ROWS:
            trial = timed_trial(result.model.predict, subject.context, origins)
            return _on_backtest(subject, trial.importance(actual, _seconds(subject)), rows)
    return _on_forecast(subject)


def _seconds(subject: Subject) -> float:
    """The CPU time to spend, which grows with a job that is large anyway."""
    spent = sum(r.timings.get("cpu_seconds", 0) for r in subject.morning.leaderboard.finished)
    return max(_USUAL_SECONDS, _SHARE_OF_BACKTEST * spent)


def _affordable_rows(subject: Subject, inputs: int, fewest: int) -> int:
    """By the pace of the backtest's own predictions, so that a slow model is not even tried."""
    pace = max(subject.result.timings.get("predict_seconds", 0), 1e-6) / len(subject.rows)
    rows = int(_seconds(subject) / (inputs + 1) / pace)
    if rows < fewest:
        raise TooSlow
    return max(min(rows, _WANTED_ROWS), fewest)


def _on_backtest(subject: Subject, rises: Rises, rows: int) -> Figure:
    name, rise = rises[0]
    caption = f"No input makes a difference to {label_of(subject.result)}."
    if rise > 0:
        caption = f"“{name}” matters most: with it shuffled, the error rises by {number(rise)}."
    note = (
        f"Permutation importance of {label_of(subject.result)} on {counted(rows, 'row')} of the "
        f"backtest{', so only a rough guide' * (rows < _ROUGH_ROWS)}. Inputs that move together "
        "stand in for each other, and each looks less important than it is."
    )
    return _figure(caption, rises, f"Rise in average error in {subject.target}", note)


def _on_forecast(subject: Subject) -> Figure:
    """The published model has seen every actual, so there is no error of its to measure."""
    published = subject.morning.model
    if published is None:
        return _no_fit(subject)
    trial = timed_trial(published.model.predict, subject.context, np.array([subject.panel.end]))
    moves = trial.importance(None, _seconds(subject))
    name, move = moves[0]
    caption = f"With “{name}” shuffled, this forecast moves the most: by {number(move)} on average."
    note = (
        "This run has no backtest fit with enough unseen rows, so the bars show how far the "
        "forecast moves, not how much worse it gets. `nightcast run --fresh` measures that."
    )
    return _figure(caption, moves, f"Average move in {subject.target}", note)


def _figure(caption: str, rises: Rises, axis: str, note: str) -> Figure:
    names, values = zip(*rises[:_MOST_SHOWN], strict=True)
    cut = [f"The first {_MOST_SHOWN} of {len(rises):,} inputs."] * (len(rises) > _MOST_SHOWN)
    chart = charts.ranking(names, np.array(values), charts.axis(axis, values[0]))
    return Figure(caption, [chart], notes=[note, *cut])


def _no_fit(subject: Subject) -> Figure:
    return Figure(f"Left out: this run kept no fit of {subject.result.name} to measure it on.")
