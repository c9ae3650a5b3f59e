"""The first screen's cards: which model forecasts, and how accurate it has been."""

from nightcast.numerals import number
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure
from nightcast.report.wording import compared, counted, moment, percent


def champion(report: ReportData) -> Figure | None:
    run = report.run
    return _card(run.champion, f"version {run.version}", run.reason) if run.champion else None


def accuracy(report: ReportData) -> Figure:
    result = report.result
    mae, naive = result.metrics["mae"], report.sums.mean("naive_error")
    if result.method.optimistic:
        text = f"The score of {label_of(result)} is optimistic, so expect worse on new data."
    else:
        text = f"Measured in testing{f' {result.name}' * (result.name != report.run.champion)}."
    text += f" {_against_naive(report, mae, naive)}"
    if "coverage" in result.metrics:
        text += f" The {report.interval} held {percent(result.metrics['coverage'])} of actuals."
    if not report.run.champion:
        text += f" {report.run.reason}"
    return _card(number(mae), report.unit, text)


def last_forecast(report: ReportData) -> Figure | None:
    if report.outlook is None:
        return None
    rows = report.last_live
    if rows.empty:
        return _card("Not scored yet", "", "Each forecast is scored here once its actuals arrive.")
    mae, naive = ((rows[name] - rows["actual"]).abs().mean() for name in ("forecast", "naive"))
    inside = int(rows["actual"].between(rows["lower"], rows["upper"]).sum())
    text = (
        f"{_against_naive(report, mae, naive)} The interval held {inside:,} of "
        f"{counted(len(rows), 'actual')} from {moment(rows['time'].min(), hours=False)}."
    )
    return _card(f"Off by {number(mae)}", report.unit, text)


def _card(value: str, unit: str, text: str) -> Figure:
    return Figure(text, template="card.html", context={"value": value, "unit": unit})


def _against_naive(report: ReportData, mae: float, naive: float) -> str:
    return f"That is {compared(mae, naive, 'better', 'worse')} {report.naive} ({number(naive)})."
