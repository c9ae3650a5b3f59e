"""Times of day, in a column of their own or after a date."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Floats
from nightcast.config.data import Data
from nightcast.data.grid import DAY, length_of
from nightcast.data.parsing.cells import read_part, time_text
from nightcast.data.parsing.numbers import cast_numbers
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable, encode, sample_evenly
from nightcast.io.read_log import ReadLog

_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>z|(?:utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)"
)
_STAMP = re.compile(rf"^(?P<date>.*?)(?:(?:^|t|,? +){_CLOCK}(?: ?[a-z]{{2,3}}t)?)?$", re.I | re.S)
_TIME_OF_DAY = re.compile(_CLOCK, re.I)
_OTHER_CLOCK = r"(\d\d?)(?:\.(\d\d)\.(\d\d)|\.(\d\d)(?= ?(?:[ap]\.?m|uhr))|h(\d\d)?)\b(?: ?uhr)?"
"""1.00.00, 1.00 PM, 13h30."""
_CLOCK_AFTER_DATE = re.compile(rf"(?<=\d ){_OTHER_CLOCK}", re.I)
_NEXT_DAY = r"1 days?|1899-12-31|1900-01-01|1904-01-02"
"""What 24:00 has in front of its 00:00, as a duration or as a time from Excel."""


def holds_clock_times(column: pa.ChunkedArray) -> bool:
    if (numbers := cast_numbers(column[:10_000])) is not None:
        return _clock_numbers(numbers) is not None
    text = time_text(encode(sample_evenly(column))[1])
    return bool(
        len(text) > 2 and _as_clocks(text[:-1]).map(_TIME_OF_DAY.fullmatch).notna().mean() > 0.8
    )


def read_time_of_day(raw: RawTable, name: str, settings: Data, log: ReadLog) -> Floats:
    hours = cast_numbers(raw[name])
    hours = cast_numbers(raw[name], ",") if hours is None else hours
    if hours is not None:
        if ((hours > 0) & (hours < 1)).any() and not ((hours < 0) | (hours > 1)).any():
            return np.round(hours * 86_400)  # Excel stores a time as a fraction of a day.
        if (seconds := _clock_numbers(hours)) is not None:
            return seconds
        first: int | None = settings.first_hour
        if first is None:
            first = int(np.fmax.reduce(hours, initial=0) >= 24 and not (hours == 0).any())
        if first:
            log.inferred["first_hour"] = first
        return (read_part(raw, name, first, 23.999 + first) - first) * 3600
    rows, values = raw.encoded(name)
    text = time_text(values)
    parts = _as_clocks(text.str.replace(r"^(\d\d?)$", r"\1:00", regex=True)).str.extract(_STAMP)
    seconds, is_next_day = seconds_of(parts), parts["date"].str.fullmatch(_NEXT_DAY)
    if not is_next_day[text != ""].all():
        seconds = np.where(is_next_day, np.nan_to_num(seconds) + 86_400, seconds)
    if (wrong := (np.isnan(seconds) & (text != "").to_numpy())[rows]).any():
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, which is not an hour or a time of day."
        )
    return seconds[rows]


def within_own_day(seconds: Floats, frequency: str | None) -> Floats:
    """For steps of a day or more: times that run to 24:00 mark ends, and move to their starts."""
    positive = seconds[seconds > 0]
    if 86_400 not in positive:
        return seconds
    is_daily = length_of(frequency) >= DAY if frequency else (positive == 86_400).all()
    return np.where(seconds > 0, seconds - positive.min(), seconds) if is_daily else seconds


def seconds_of(parts: pd.DataFrame) -> Floats:
    """Since midnight. NaN for an invalid time."""
    hour, minute, second = (parts[key].astype(float) for key in ("hour", "minute", "second"))
    half = parts["half"].str.lower()
    hour = hour.where(half.isna(), hour.where(hour <= 12) % 12 + 12 * (half == "p"))
    seconds = hour * 3600 + minute.fillna(0) * 60 + second.fillna(0)
    return np.asarray(seconds.mask((seconds > 86_400) | (minute > 59) | (second > 60)), float)


def _clock_numbers(numbers: Floats) -> Floats | None:
    """Seconds, if they are clock times such as 1330 or 13.30 rather than counts of hours."""
    is_dotted = bool(np.isclose(numbers % 1, 0.3).any())
    if not is_dotted and not (numbers >= 100).any():
        return None
    hours, minutes = np.divmod(np.round(numbers * (100 if is_dotted else 1)), 100)
    seconds = hours * 3600 + minutes * 60
    return None if ((minutes >= 60) | (seconds < 0) | (seconds > 86_400)).any() else seconds


def _as_clocks(text: pd.Series) -> pd.Series:
    """With colons. A range such as 08:00-09:00 or 8 AM to 9 AM becomes its start."""
    text = text.str.replace(re.compile(f"^{_OTHER_CLOCK}", re.I), _as_clock, regex=True)
    return text.str.replace(
        r"(?i)^(\d\d?(?::\d\d| ?[ap]m){1,2}) ?(?:-|–|to) ?\d\d?(?:[:h]\d\d| ?[ap]m){1,2}$",
        r"\1",
        regex=True,
    )


def _as_clock(match: re.Match[str]) -> str:
    return ":".join([*filter(None, match.groups()), "00"][:3])


def split_stamps(text: pd.Series) -> pd.DataFrame:
    """The `date`, and the parts of the clock time and of its offset."""
    return text.str.replace(_CLOCK_AFTER_DATE, _as_clock, regex=True).str.extract(_STAMP)
