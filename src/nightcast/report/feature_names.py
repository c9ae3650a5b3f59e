"""The names of derived features, in the reader's words."""

import calendar
import re

from nightcast.data.panel import Panel
from nightcast.report.wording import span

_CALENDAR = {
    "time_of_day": "time of day",
    "day": "day of the month",
    "day_of_year": "time of year",
    "day_off": "day off",
    "before_holiday": "just before a holiday",
    "after_holiday": "just after a holiday",
    "bridge_day": "between a holiday and a weekend",
    "step": "steps ahead",
}


def feature_name(feature: str, target: str, panel: Panel) -> str:
    """A column of the data keeps its name, as does a feature that is not known here."""
    if feature in panel.inputs or feature.partition("=")[0] in panel.inputs:
        return feature
    columns = (name for name in panel.inputs if feature.startswith(f"{name} "))
    column = max(columns, key=len, default="")
    subject, rest = column or target, feature.removeprefix(f"{column} ")
    numbers = [int(digits) for digits in re.findall(r"\d+", rest)]

    def steps(count: int) -> str:
        return span(count, panel)

    match re.sub(r"\d+", "N", rest):
        case "memory":
            return f"latest {subject}"
        case "slope":
            return f"latest change in {subject}"
        case "lag N":
            return f"{subject} {steps(numbers[0])} before the forecast"
        case "mean of N":
            return f"average {subject} over {steps(numbers[0])}"
        case "deviation of N":
            return f"variation in {subject} over {steps(numbers[0])}"
        case "season N lag N":
            return f"{subject} {steps(numbers[0] * numbers[1])} earlier"
        case "season N mean":
            return f"average {subject} at intervals of {steps(numbers[0])}"
        case "mean of similar days":
            return f"average {subject} on similar days"
        case "upper tercile of similar days":
            return f"{subject} on the busier of similar days"
        case "hour=N":
            return f"at {numbers[0]:02}:00"
        case "weekday=N":
            return f"on {calendar.day_name[numbers[0]]}"
        case "month=N":
            return f"in {calendar.month_name[numbers[0]]}"
    if wave := re.fullmatch(r"(sin|cos)\((\w+)\)", rest):
        return f"{_CALENDAR.get(wave[2], wave[2])} ({wave[1]})"
    return _CALENDAR.get(feature, feature)
