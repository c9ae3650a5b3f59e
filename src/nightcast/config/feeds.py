"""Keys for real feeds: durations, joined sources and excluded periods."""

import re
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nightcast.config.section import Names, Section

_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,5}(?:\.\d+)?) ?(s|min|h|d|w) ?"
_LONGEST_SECONDS = 5 * 366 * 86_400


def seconds_in(duration: str) -> int:
    """Without pandas, which commands that only read a job do not import."""
    if not re.fullmatch(f"0|({_PART})+", duration, re.I):
        raise ValueError(f"{duration!r} is not a duration like 90min, 6h, 2D or 1D9h")
    parts = re.findall(_PART, duration.lower())
    if (seconds := round(sum(float(n) * _UNITS[unit] for n, unit in parts))) > _LONGEST_SECONDS:
        raise ValueError(f"{duration!r} is longer than five years")
    return seconds


def _is_duration(text: str) -> str:
    seconds_in(text)
    return text


def _as_clock(value: Any) -> str:
    if isinstance(value, int) and value >= 60:  # YAML reads an unquoted 10:30 as 630.
        value = f"{value // 60}:{value % 60:02}"
    if not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value))):
        raise ValueError(f'{value!r} is not a time of day like "09:00"')
    return f"{int(found[1]):02}:{found[2]}"


def _as_period(value: Any) -> str:
    text = str(value)
    try:
        if not re.fullmatch(r"\d{4}(-\d\d(-\d\d([ T]([01]\d|2[0-3])(:[0-5]\d){1,2})?)?)?", text):
            raise ValueError
        date.fromisoformat(f"{text}-01-01"[:10])
    except ValueError:
        raise ValueError(f"{text!r} is not like 2020, 2020-03 or 2020-03-16 08:00") from None
    return text.replace("T", " ")


Duration = Annotated[str, AfterValidator(_is_duration)]
Clock = Annotated[str, BeforeValidator(_as_clock)]
Period = Annotated[str, BeforeValidator(_as_period)]


class Exclusion(Section):
    first: Period | None = Field(None, alias="from")
    """The first year, month, day or local time to leave out. Default: the start of the data."""
    last: Period | None = Field(None, alias="to")
    """The last one, as a whole: `2021-05` includes 31 May. Default: the end of the data."""
    where: str | None = None
    """A flag column. Only steps at which it is true, or not zero, are left out."""
    series: Names = ()
    """Only these series. Default: all."""

    @model_validator(mode="after")
    def _names_steps(self) -> Self:
        if not (self.first or self.last or self.where):
            raise ValueError("give a period, with `from` and `to`, or a flag column, with `where`")
        if self.first and self.last and self.first[: len(self.last)] > self.last:
            raise ValueError(f"`from`, {self.first}, is after `to`, {self.last}")
        return self
