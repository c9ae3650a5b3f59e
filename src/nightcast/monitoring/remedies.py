"""What to do about data that the gate refused."""

from dataclasses import replace

from nightcast.run_result import Alert, AlertKind

_REPAIRS: dict[AlertKind, str] = {
    "stale": "Find out why the source is no longer updated.",
    "truncated": "Export the data again in full.",
    "columns": "Restore the earlier format in the source.",
    "units": "Check these values in the source, and correct them.",
    "unreadable": "Repair the source, or the job's `data` section.",
}
_IF_REAL: dict[AlertKind, str] = {
    "stale": "Only if there really are no newer actuals, `--accept-data` forecasts from the last "
    "one, so the forecast may lie in the past.",
    "truncated": "Only if the rows were removed on purpose, `--accept-data` retrains on what is "
    "left, and stops forecasting the series that are gone.",
    "columns": "Only if the new format is meant to stay, `--accept-data` retrains on it.",
    "units": "Only if they are real, `--accept-data` retrains on them, and the forecast may then "
    "move by as much as they did.",
}
_RERUN = "Then run the job again, or wait for the next night."


def with_remedy(fault: Alert) -> Alert:
    """Repairing the feed comes first: `--accept-data` would publish from the faulty data."""
    advice = _REPAIRS.get(fault.kind), _RERUN, _IF_REAL.get(fault.kind)
    return replace(fault, remedy=" ".join(filter(None, advice)))
