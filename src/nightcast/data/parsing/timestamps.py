"""Parse the time column, or columns, into timestamps."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats, Times
from nightcast.config.data import Data
from nightcast.data.grid import DAY, length_of
from nightcast.data.parsing.dates import ISO, DateOrderError, find_format, parse_dates
from nightcast.data.parsing.numbers import cast_numbers
from nightcast.errors import InputError
from nightcast.io.column_types import MISSING, is_text
from nightcast.io.raw_table import RawTable, clean_text, encode, sample_evenly
from nightcast.io.read_log import ReadLog

_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>z|(?:utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)"
)
_STAMP = re.compile(rf"^(?P<date>.*?)(?:(?:^|t|,? +){_CLOCK}(?: ?[a-z]{{2,3}}t)?)?$", re.I | re.S)
_TIME_OF_DAY = re.compile(rf"{_CLOCK}(?: ?- ?\d\d?:\d\d)?", re.I)
_NEXT_DAY = r"1 days?|1899-12-31|1900-01-01|1904-01-02"
"""What 24:00 has in front of its 00:00, as a duration or as a time from Excel."""
_NAT = np.datetime64("NaT", "us")


@dataclass(frozen=True, eq=False)
class Timestamps:
    wall: Times
    """As written, without any offset. NaT where blank."""
    utc: Times | None = None
    """The instants, where the source gives offsets."""
    zone: str | None = None
    """The source's own zone, where it names one or has one offset throughout."""


def read_timestamps(raw: RawTable, settings: Data, log: ReadLog) -> Timestamps:
    """`time` is a timestamp, a date and a time of day, or year, month, day and so on."""
    first, *rest = settings.time
    if rest and is_year(raw[first]):
        stamps, rest = Timestamps(_from_parts(raw, settings.time[:3])), rest[2:]
    else:
        stamps = _read_column(raw, first, settings, log)
    if not rest:
        return stamps
    seconds = _time_of_day(raw, rest[0], settings, log)
    for name, unit in zip(rest[1:], (60, 1), strict=False):
        seconds = seconds + unit * _within(raw, name, 0, 59)
    is_summed_by_day = (
        settings.aggregate and settings.frequency and length_of(settings.frequency) >= DAY
    )
    if is_summed_by_day and (seconds == 86_400).any():
        # Times that run to 24:00 mark the ends of their steps, and 24:00 belongs to its own day.
        seconds = np.where(seconds > 0, seconds - np.nanmin(seconds[seconds > 0]), seconds)
    return Timestamps(stamps.wall.astype("datetime64[D]") + _duration(seconds))


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether most of a sample of the column reads as dates, in any format."""
    if pa.types.is_timestamp(column.type):
        return True
    text = _texts(encode(sample_evenly(column))[1])
    try:
        return bool(
            np.isnat(_parse(text[text != ""], "", None)[0]).mean() < 0.5
            if (text != "").any()
            else False
        )
    except DateOrderError:
        return True


def holds_clock_times(column: pa.ChunkedArray) -> bool:
    text = _texts(encode(sample_evenly(column))[1])
    return bool(len(text) > 2 and text[:-1].map(_TIME_OF_DAY.fullmatch).notna().mean() > 0.8)


def is_year(column: pa.ChunkedArray) -> bool:
    years = cast_numbers(column.drop_null()[:100])
    return years is not None and bool(((years >= 1000) & (years < 3000)).all())


def _read_column(raw: RawTable, name: str, settings: Data, log: ReadLog) -> Timestamps:
    column = raw[name]
    if pa.types.is_timestamp(column.type):
        if column.type.tz is None:
            return Timestamps(column.to_numpy().astype("datetime64[us]", copy=False))
        times = pd.DatetimeIndex(column.to_pandas()).as_unit("us")
        return Timestamps(
            times.tz_localize(None).to_numpy(), times.tz_convert(None).to_numpy(), str(times.tz)
        )
    rows, values = raw.encoded(name)
    may_be_iso = is_text(column) and not (settings.date_format or "").startswith("%Y-%d")
    if may_be_iso and (stamps := _iso(values)):
        return Timestamps(
            stamps.wall[rows], None if stamps.utc is None else stamps.utc[rows], stamps.zone
        )
    text = _texts(values)
    wall, offset, form = _parse(text, name, settings.date_format)
    if (wrong := (np.isnat(wall) & (text != "").to_numpy())[rows]).any():
        expected = f"does not fit the column's format, {form!r}" if form else "is not a date"
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, which {expected}. "
            "Correct it, or set `data.date_format` (--date-format)."
        )
    if form and form != ISO:
        log.inferred["date_format"] = form
    if np.isnan(offset).all():
        return Timestamps(wall[rows])
    if (bare := (np.isnan(offset) & ~np.isnat(wall))[rows]).any():
        raise InputError(
            f"{raw.quote(name, bare.argmax())}, without the UTC offset that others have."
        )
    return _with_offsets(wall[rows], (wall - _duration(offset))[rows])


def _iso(column: pa.Array) -> Timestamps | None:
    """The fast path, for a column that is all strict ISO 8601."""
    with suppress(pa.ArrowInvalid):
        return Timestamps(column.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    with suppress(pa.ArrowInvalid):
        utc = column.cast(pa.timestamp("us", "UTC")).to_numpy(zero_copy_only=False)
        wall = pc.replace_substring_regex(column, r"(Z|[-+]\d\d:?(\d\d)?)$", "")
        return _with_offsets(wall.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), utc)
    return None


def _with_offsets(wall: Times, utc: Times) -> Timestamps:
    offsets = pd.TimedeltaIndex(wall - utc).dropna().unique()
    return Timestamps(
        wall, utc, str(timezone(offsets[0].to_pytimedelta())) if len(offsets) == 1 else None
    )


def _texts(column: pa.Array) -> pd.Series:
    """Cleaned text, with missing markers blank and whole numbers written as such."""
    text = clean_text(column).str.normalize("NFKC").str.replace(r"^(\d{4,})\.0$", r"\1", regex=True)
    return text.mask(text.str.lower().isin(MISSING | {"nat"}), "")


def _parse(text: pd.Series, name: str, form: str | None) -> tuple[Times, Floats, str | None]:
    """Wall times, offsets in seconds, and the format of the dates."""
    parts = text.str.extract(_STAMP)
    codes, dates = pd.factorize(parts["date"])
    dates = pd.Series(dates)
    written = dates[dates != ""]
    if written.empty:
        return np.full(len(text), _NAT), np.full(len(text), np.nan), None
    if written.str.fullmatch(r"\d{4}-\d\d-\d\d").all() and not (form or "").startswith("%Y-%d"):
        form = ISO
    elif form and re.search("%[HI]", form) and "%z" not in form:
        return parse_dates(text, form), np.full(len(text), np.nan), form
    form = re.sub(r"[T ]%[HI].*", "", form) if form else find_format(written, name)
    days = parse_dates(dates, form)[codes] if form else np.full(len(text), _NAT)
    seconds = np.where(parts["hour"].isna(), 0, _seconds(parts))
    offset = (
        parts["hours"].astype(float).fillna(0) * 3600
        + parts["minutes"].astype(float).fillna(0) * 60
    )
    offset = offset.mask(parts["sign"] == "-", -offset).where(parts["zone"].fillna("") != "")
    return (
        days + _duration(np.where(offset.abs() >= 86_400, np.nan, seconds)),
        offset.to_numpy(),
        form,
    )


def _seconds(parts: pd.DataFrame) -> Floats:
    """Since midnight. NaN for an invalid time."""
    hour, minute, second = (parts[key].astype(float) for key in ("hour", "minute", "second"))
    half = parts["half"].str.lower()
    hour = hour.where(half.isna(), hour.where(hour <= 12) % 12 + 12 * (half == "p"))
    seconds = hour * 3600 + minute.fillna(0) * 60 + second.fillna(0)
    return np.asarray(seconds.mask((seconds > 86_400) | (minute > 59) | (second > 60)), float)


def _time_of_day(raw: RawTable, name: str, settings: Data, log: ReadLog) -> Floats:
    hours = cast_numbers(raw[name])
    hours = cast_numbers(raw[name], ",") if hours is None else hours
    if hours is not None:
        if ((hours > 0) & (hours < 1)).any() and not ((hours < 0) | (hours > 1)).any():
            return np.round(hours * 86_400)  # Excel stores a time as a fraction of a day.
        first: int | None = settings.first_hour
        if first is None:
            first = int(np.fmax.reduce(hours, initial=0) >= 24 and not (hours == 0).any())
        if first:
            log.inferred["first_hour"] = first
        return (_within(raw, name, first, 23.999 + first) - first) * 3600
    rows, values = raw.encoded(name)
    text = _texts(values)
    # An hour may be bare, or a range such as 08:00-09:00.
    starts = text.str.replace(r"^(\d\d?)$|^(\d\d?)(:\d\d) ?- ?\d\d?:\d\d$", _as_clock, regex=True)
    starts = starts.str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)\b", r"\1:\2:\3", regex=True)
    parts = starts.str.extract(_STAMP)
    seconds, is_next_day = _seconds(parts), parts["date"].str.fullmatch(_NEXT_DAY)
    if not is_next_day[text != ""].all():
        seconds = np.where(is_next_day, np.nan_to_num(seconds) + 86_400, seconds)
    if (wrong := (np.isnan(seconds) & (text != "").to_numpy())[rows]).any():
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, which is not an hour or a time of day."
        )
    return seconds[rows]


def _as_clock(match: re.Match[str]) -> str:
    return f"{match[1] or match[2]}{match[3] or ':00'}"


def _from_parts(raw: RawTable, names: tuple[str, ...]) -> Times:
    bounds = {"year": (1000, 2999), "month": (1, 12), "day": (1, 31)}
    parts = pd.DataFrame(
        {key: _within(raw, name, *bounds[key]) for key, name in zip(bounds, names, strict=False)}
    )
    dates = pd.to_datetime(parts if "day" in parts else parts.assign(day=1), errors="coerce")
    if (wrong := (dates.isna() & parts.notna().all(axis=1)).to_numpy()).any():
        raise InputError(
            f"{raw.quote(names[-1], wrong.argmax())}, a day that its month does not have."
        )
    return np.asarray(dates.dt.as_unit("us"))


def _within(raw: RawTable, name: str, low: float, high: float) -> Floats:
    rows, text = raw.distinct(name)
    months = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
    values = pd.to_numeric(text, errors="coerce").fillna(months)
    if (wrong := (~values.between(low, high) & (text != "")).to_numpy()[rows]).any():
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, "
            f"but this part of `data.time` runs from {low} to {int(high)}."
        )
    return np.asarray(values, float)[rows]


def _duration(seconds: Floats) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]")
