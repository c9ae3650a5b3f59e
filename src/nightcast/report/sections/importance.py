"""Which inputs the model relies on, measured on as many unseen rows as the run can afford."""

import numpy as np

from nightcast.backtesting.rolling import Refit
from nightcast.data.table import Table
from nightcast.numerals import number
from nightcast.report import charts
from nightcast.report.data import ReportData, at_most, label_of
from nightcast.report.figure import Figure
from nightcast.report.permutation_importance import Importances, TooSlow, panel_test, table_test
from nightcast.report.wording import counted

_WANTED_ROWS = 350
_FEWEST_ROWS = 20
_ROUGH_ROWS = 200
_MOST_SHOWN = 15


def importance(report: ReportData) -> Figure | None:
    try:
        if isinstance(report.data, Table):
            return _of_table(report, report.data) if report.data.known else None
        return _of_panel(report)
    except TooSlow:
        return Figure(f"Left out: {report.result.name} is too slow to run again for every input.")


def _of_table(report: ReportData, table: Table) -> Figure:
    result = report.result
    if result.model is None:
        return _no_fit(report)
    test, rows = result.split.test, _affordable_rows(report, len(table.known), _FEWEST_ROWS)
    table = table.take(test[at_most(len(test), rows)])
    importances = table_test(result.model, table).importance(
        table.target, report.seconds, report.job.compute
    )
    return _on_backtest(report, importances, len(table.target))


def _of_panel(report: ReportData) -> Figure:
    panel, result = report.context.panel, report.result
    if result.model is not None and not isinstance(result.split, Refit):
        return Figure("Left out: on timed data, importance needs a rolling-origin backtest.")
    cells, inputs = len(panel.series) * panel.horizon, 2 + len(panel.known) + len(panel.observed)
    count = _affordable_rows(report, inputs, cells) // cells
    if result.model is not None:
        origins = result.split.origins[-count:]
        actual = panel.target[:, panel.steps(origins)]
        if (rows := int(np.isfinite(actual).sum())) >= _FEWEST_ROWS:
            test = panel_test(result.model.predict, report.context, origins)
            return _on_backtest(
                report, test.importance(actual, report.seconds, report.job.compute), rows
            )
    return _on_forecast(report)


def _affordable_rows(report: ReportData, inputs: int, fewest: int) -> int:
    """By the pace of the backtest's own predictions, so that a slow model is not even tried."""
    board = report.leaderboard.sample or report.leaderboard
    result = board[report.result.name]
    pace = max(result.timings.get("predict_seconds", 0), 1e-6) / len(board.rows_of(result))
    rows = int(report.seconds / (inputs + 1) / pace)
    if rows < fewest:
        raise TooSlow
    return max(min(rows, _WANTED_ROWS), fewest)


def _on_backtest(report: ReportData, importances: Importances, rows: int) -> Figure:
    name, rise = importances[0]
    caption = f"No input makes a difference to {label_of(report.result)}."
    if rise > 0:
        size = f"{number(rise)} {report.unit}"
        caption = f"“{name}” matters most: with it shuffled, the error rises by {size}."
    note = (
        f"Permutation importance of {label_of(report.result)} on {counted(rows, 'row')} of the "
        f"backtest{', so only a rough guide' * (rows < _ROUGH_ROWS)}. Inputs that move together "
        "stand in for each other, and each looks less important than it is."
    )
    return _figure(caption, importances, f"Rise in average error in {report.unit}", note)


def _on_forecast(report: ReportData) -> Figure:
    """The published model has seen every actual, so there is no error of its to measure."""
    if not (report.outlook and report.forecaster):
        return _no_fit(report)
    model, context = report.forecaster.model_for(report.outlook.history)
    test = panel_test(model.predict, context, np.array([context.panel.end]))
    moves = test.importance(None, report.seconds, report.job.compute)
    name, move = moves[0]
    caption = f"With “{name}” shuffled, this forecast moves most: by {number(move)} {report.unit}."
    note = (
        "This run has no backtest fit with enough unseen rows, so the bars show how far the "
        "forecast moves, not how much worse it gets. `nightcast run --fresh` measures that."
    )
    return _figure(caption, moves, f"Average move in {report.unit}", note)


def _figure(caption: str, importances: Importances, axis: str, note: str) -> Figure:
    names, values = zip(*importances[:_MOST_SHOWN], strict=True)
    cut = [f"The first {_MOST_SHOWN} of {len(importances):,} inputs."] * (
        len(importances) > _MOST_SHOWN
    )
    chart = charts.ranking(names, np.array(values), charts.axis(axis))
    return Figure(caption, [chart], notes=[note, *cut])


def _no_fit(report: ReportData) -> Figure:
    return Figure(f"Left out: this run kept no fit of {report.result.name} to measure it on.")
