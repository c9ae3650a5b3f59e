"""Parse the time column, or columns, into timestamps."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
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
from nightcast.data.parsing.periods import find_year_end, is_fiscal, is_period_format
from nightcast.errors import InputError
from nightcast.io.column_types import MISSING, is_text
from nightcast.io.raw_table import RawTable, clean_text, encode, normalise_name, sample_evenly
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
_PERIOD_NAMES = {
    "W": r"(fiscal|iso|calendar|cal)?(week|wk|kw|woche|semaine|semana)(no|nr|num|number|ofyear)?",
    "P": r"(fiscal|accounting)?(period|periode|per|pd)(no|nr|num|number)?",
    "Q": r"(fiscal)?(quarter|qtr|quartal|trimestre)(no|nr|num|number)?",
}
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


@dataclass(frozen=True, eq=False)
class ParsedText:
    wall: Times
    """NaT where a text is blank, or not a time."""
    offset: Floats
    """From UTC, in seconds."""
    form: str | None
    """The format of the dates."""


def read_timestamps(raw: RawTable, settings: Data, log: ReadLog) -> Timestamps:
    """`time` is a timestamp, a date and a time of day, year, month, day and so on, or a
    year and its week, period or quarter.
    """
    first, *rest = settings.time
    if rest and is_year(raw[first]) and (labels := _period_labels(raw, first, rest[0])):
        stamps, rest = _read_column(labels, labels.names[0], settings, log), rest[1:]
        if rest:
            return Timestamps(stamps.wall + _duration((_within(raw, rest[0], 1, 7) - 1) * 86_400))
    elif rest and is_year(raw[first]):
        stamps, rest = Timestamps(_from_parts(raw, settings.time[:3])), rest[2:]
    else:
        stamps = _read_column(raw, first, settings, log)
    if not rest:
        return stamps
    seconds = _time_of_day(raw, rest[0], settings, log)
    for name, unit in zip(rest[1:], (60, 1), strict=False):
        seconds = seconds + unit * _within(raw, name, 0, 59)
    days = stamps.wall.astype("datetime64[D]")
    return Timestamps(days + _duration(_within_own_day(seconds, settings.frequency)))


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether most of a sample of the column reads as dates, in any format."""
    if pa.types.is_timestamp(column.type):
        return True
    # The first rows keep the order, and the rest of the sample gives the range.
    text = _texts(
        encode(
            pa.chunked_array([*column[:200].chunks, *sample_evenly(column).chunks], column.type)
        )[1]
    )
    try:
        return bool(
            (text != "").any() and np.isnat(parse_text(text[text != ""], "").wall).mean() < 0.5
        )
    except DateOrderError:
        return True


def holds_clock_times(column: pa.ChunkedArray) -> bool:
    text = _texts(encode(sample_evenly(column))[1])
    return bool(
        len(text) > 2 and _as_clocks(text[:-1]).map(_TIME_OF_DAY.fullmatch).notna().mean() > 0.8
    )


def period_unit(raw: RawTable, name: str) -> str | None:
    """W, P or Q for a column that numbers the weeks, periods or quarters of a year."""
    letters = raw.distinct(name)[1].str.extract(r"(?i)^([a-z]+)[-. ]?\d\d?$")[0].dropna()
    words = [normalise_name(name).strip(".#"), *letters[:1].str.lower()]
    return next(
        (
            unit
            for word in reversed(words)
            for unit, pattern in _PERIOD_NAMES.items()
            if re.fullmatch(pattern, word) or word == unit.lower()
        ),
        None,
    )


def is_year(column: pa.ChunkedArray) -> bool:
    first = column.drop_null()[:100]
    if is_text(first) and pc.all(pc.match_substring_regex(first, r"^ *FY ?(\d\d){1,2} *$")).as_py():
        return True
    years = cast_numbers(first)
    return years is not None and bool(((years >= 1000) & (years < 3000)).all())


def _period_labels(raw: RawTable, year: str, number: str) -> RawTable | None:
    """The two columns as one of labels like `2024 W5`, unless the second holds months."""
    (year_rows, years), (rows, numbers) = raw.distinct(year), raw.distinct(number)
    is_fiscal_month = years.str.startswith("FY").any() and numbers.str.fullmatch(r"\d*").all()
    if not (unit := period_unit(raw, number) or ("P" if is_fiscal_month else None)):
        return None
    numbers = numbers.str.replace(r"^\D*0*(\d+)$", rf"{unit}\1", regex=True)
    parts = [pa.array(text.replace("", None), pa.string()) for text in (years, numbers)]
    labels = pc.binary_join_element_wise(parts[0].take(year_rows), parts[1].take(rows), " ")
    return replace(raw, table=pa.table({f"{year} and {number}": labels}), headers=None)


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
    parsed = parse_text(text, name, settings.date_format, settings.year_end, settings.frequency)
    wall, offset, form = parsed.wall, parsed.offset, parsed.form
    if form and is_period_format(form):
        wall = _dated_periods(wall, text, form, name, settings, log)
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


def _dated_periods(
    wall: Times, text: pd.Series, form: str, name: str, settings: Data, log: ReadLog
) -> Times:
    """Periods by ISO's or the job's year, or by a fiscal one if only that has their 53rd weeks."""
    year_end = settings.year_end
    if not year_end and (year_end := find_year_end(text, form)):
        if not settings.date_format:
            wall, log.inferred["year_end"] = parse_dates(text, form, year_end), year_end
        elif (odd := text[np.isnat(wall) & (text != "")]).size:
            raise InputError(
                f"Column {name!r} has {odd.iloc[0]!r}, which is not an ISO week. If the weeks are "
                f"fiscal, set `data.year_end` (--year-end) to their year's end, such as {year_end}."
            )
    if is_fiscal(form) or settings.year_end or "year_end" in log.inferred:
        example = f"{text.iloc[0]!r} starts on {wall[0].astype('datetime64[D]')}"
        remedy = f"{example}. `data.year_end` sets when their year ends."
        log.count("Time columns of fiscal labels", 1, remedy)
    return wall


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


def parse_text(
    text: pd.Series,
    name: str,
    form: str | None = None,
    year_end: str | None = None,
    frequency: str | None = None,
) -> ParsedText:
    """`name` is the column's. The other arguments are the job's, or None to infer them."""
    parts = text.str.replace(_CLOCK_AFTER_DATE, _as_clock, regex=True).str.extract(_STAMP)
    seconds = np.where(parts["hour"].isna(), 0, _seconds(parts))
    codes, dates = pd.factorize(parts["date"])
    dates = pd.Series(dates)
    written = dates[dates != ""]
    if written.empty:
        return ParsedText(np.full(len(text), _NAT), np.full(len(text), np.nan), None)
    if written.str.fullmatch(r"\d{4}-\d\d-\d\d").all() and not (form or "").startswith("%Y-%d"):
        form = ISO
    elif form and re.search("%[HI]", form) and "%z" not in form and 86_400 not in seconds:
        return ParsedText(parse_dates(text, form), np.full(len(text), np.nan), form)
    form = re.sub(r"[T ]%[HI].*", "", form) if form else find_format(written, name)
    days = parse_dates(dates, form, year_end)[codes] if form else np.full(len(text), _NAT)
    offset = (
        parts["hours"].astype(float).fillna(0) * 3600
        + parts["minutes"].astype(float).fillna(0) * 60
    )
    offset = offset.mask(parts["sign"] == "-", -offset).where(parts["zone"].fillna("") != "")
    seconds = np.where(offset.abs() >= 86_400, np.nan, _within_own_day(seconds, frequency))
    return ParsedText(days + _duration(seconds), offset.to_numpy(), form)


def _within_own_day(seconds: Floats, frequency: str | None) -> Floats:
    """For steps of a day or more: times that run to 24:00 mark ends, and move to their starts."""
    positive = seconds[seconds > 0]
    if 86_400 not in positive:
        return seconds
    is_daily = length_of(frequency) >= DAY if frequency else (positive == 86_400).all()
    return np.where(seconds > 0, seconds - positive.min(), seconds) if is_daily else seconds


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
    parts = _as_clocks(text.str.replace(r"^(\d\d?)$", r"\1:00", regex=True)).str.extract(_STAMP)
    seconds, is_next_day = _seconds(parts), parts["date"].str.fullmatch(_NEXT_DAY)
    if not is_next_day[text != ""].all():
        seconds = np.where(is_next_day, np.nan_to_num(seconds) + 86_400, seconds)
    if (wrong := (np.isnan(seconds) & (text != "").to_numpy())[rows]).any():
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, which is not an hour or a time of day."
        )
    return seconds[rows]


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
