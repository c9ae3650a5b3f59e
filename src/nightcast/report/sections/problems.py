"""What went wrong tonight, and which series need attention."""

from nightcast.report.data import ReportData
from nightcast.report.figure import Figure
from nightcast.report.headline import period
from nightcast.report.wording import counted, listed, plural
from nightcast.run_result import Alert

_ABOUT_THE_TARGET = ("stale", "truncated", "units")


def alerts(report: ReportData) -> Figure | None:
    """On a bad night the faults come first, with what was published instead."""
    run = report.run
    faults = [alert for alert in run.alerts if alert.remedy] if run.data_refused else []
    context = {
        "faults": {alert.message: _places(report, alert) for alert in faults},
        "remedies": dict.fromkeys(alert.remedy for alert in faults),
        "others": [alert for alert in run.alerts if alert not in faults],
    }
    if not run.data_refused:
        return Figure("", template="alerts.html", context=context) if run.alerts else None
    headline = f"Tonight's data {'could not be read' if run.failure else 'was refused'}"
    return Figure(_instead(report), headline=headline, template="alerts.html", context=context)


def attention(report: ReportData) -> Figure | None:
    if not (report.concerns or (report.many and report.outlook)):
        return None
    selections, notes = report.selections, []
    labels = {name: selections.shown[at].label for name, at in selections.positions.items()}
    if report.many:
        small = f"Very small {plural(report.series)} are not ranked."
        notes.append(f"Error and bias are the backtest's. {small}")
    context = {"concerns": report.concerns, "labels": labels, "opens": selections.positions}
    caption = "" if report.concerns else "Nothing stands out."
    return Figure(caption, notes=notes, template="attention.html", context=context)


def _places(report: ReportData, alert: Alert) -> dict[str, str]:
    if alert.kind == "unreadable":
        return {}  # The message names the file and the column.
    places = {"Column": alert.column or report.target * (alert.kind in _ABOUT_THE_TARGET)}
    if report.many:
        some = 0 < len(alert.series) < report.panel.active.sum()
        names = f"{counted(len(alert.series), report.series)}: {listed(alert.series, 10)}"
        places[plural(report.series).capitalize()] = names if some else "all"
    return {name: text for name, text in (places | {"Dates": alert.dates}).items() if text}


def _instead(report: ReportData) -> str:
    ends = f", up to {report.last_actual}" if report.last_actual else ""
    if report.run.rows is None:
        return f"No new forecast. The page describes the last good data{ends}."
    what = "Predictions"
    if outlook := report.outlook:
        when = period(outlook.each[0].times, report.panel.frequency)
        what = f"A forecast of {report.target} {when},"
    run = report.run
    return f"{what} made by {run.champion} (version {run.version}) from the last good data{ends}."
