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
from nightcast.data.parsing.cells import read_part, time_text
from nightcast.data.parsing.clocks import read_time_of_day, seconds_of, split_stamps, within_own_day
from nightcast.data.parsing.dates import ISO, DateOrderError, find_format, parse_dates
from nightcast.data.parsing.periods import (
    find_year_end,
    is_fiscal,
    is_period_format,
    refuse_week_out_of_place,
)
from nightcast.data.parsing.years import is_year, period_labels, read_date_parts
from nightcast.errors import InputError
from nightcast.io.column_types import is_text
from nightcast.io.raw_table import RawTable, encode, sample_evenly
from nightcast.io.read_log import ReadLog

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
    """`time` is a timestamp, a date and a time of day, or a year followed by its parts."""
    if (common := raw.common_times) is None:
        return _read_columns(raw, settings, log)
    both = RawTable.concat([common, raw.select(settings.time)], raw.parts)
    positions, firsts = both.distinct_rows(settings.time)
    stamps, rows = _read_columns(both.take(firsts), settings, log), positions[len(common) :]
    return Timestamps(
        stamps.wall[rows], None if stamps.utc is None else stamps.utc[rows], stamps.zone
    )


def _read_columns(raw: RawTable, settings: Data, log: ReadLog) -> Timestamps:
    first, *rest = settings.time
    if rest and is_year(raw[first]) and (labels := period_labels(raw, settings, log)):
        settings = settings.model_copy(
            update={"year_end": log.inferred.get("year_end", settings.year_end)}
        )
        stamps, rest = _read_column(labels, labels.names[0], settings, log), rest[1:]
        if rest:
            return Timestamps(stamps.wall + _duration((read_part(raw, rest[0], 1, 7) - 1) * 86_400))
    elif rest and is_year(raw[first]):
        stamps, rest = Timestamps(read_date_parts(raw, settings.time[:3])), rest[2:]
    else:
        stamps = _read_column(raw, first, settings, log)
    if not rest:
        return stamps
    seconds = read_time_of_day(raw, rest[0], settings, log)
    for name, unit in zip(rest[1:], (60, 1), strict=False):
        seconds = seconds + unit * read_part(raw, name, 0, 59)
    days = stamps.wall.astype("datetime64[D]")
    return Timestamps(days + _duration(within_own_day(seconds, settings.frequency)))


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether most of a sample of the column reads as dates, in any format."""
    if pa.types.is_timestamp(column.type):
        return True
    # The first rows keep the order, and the rest of the sample gives the range.
    text = time_text(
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


def _read_column(raw: RawTable, name: str, settings: Data, log: ReadLog) -> Timestamps:
    column = raw.table[name]
    if pa.types.is_timestamp(column.type):
        if column.type.tz is None:
            return Timestamps(column.to_numpy().astype("datetime64[us]", copy=False))
        times = pd.DatetimeIndex(column.to_pandas()).as_unit("us")
        return Timestamps(
            times.tz_localize(None).to_numpy(), times.tz_convert(None).to_numpy(), str(times.tz)
        )
    rows, values = raw.encoded(name)
    is_text_or_date = is_text(values) or pa.types.is_date(values.type)
    may_be_iso = is_text_or_date and not (settings.date_format or "").startswith("%Y-%d")
    if may_be_iso and (stamps := _iso(values)):
        return Timestamps(
            stamps.wall[rows], None if stamps.utc is None else stamps.utc[rows], stamps.zone
        )
    text = time_text(values)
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
    year_end = None if settings.year_end else find_year_end(text, form)
    if year_end and not settings.date_format:
        wall, log.inferred["year_end"] = parse_dates(text, form, year_end), year_end
    if "%V" in form and (odd := text[np.isnat(wall) & text.str.contains(r"53")]).size:
        raise InputError(
            f"Column {name!r} has {odd.iloc[0]!r}, but that year has 52 weeks. If the weeks are "
            "fiscal, set `data.year_end` (--year-end) to their year's end, such as "
            f"{year_end or 'SAT-nearest-JAN'}. If New Year splits a week, date the rows instead."
        )
    refuse_week_out_of_place(wall, text, form, name)
    if is_fiscal(form) or settings.year_end or "year_end" in log.inferred:
        example = f"{text.iloc[0]!r} starts on {wall[0].astype('datetime64[D]')}"
        remedy = f"{example}. `data.year_end` sets when their year ends."
        log.count_once("Time columns of fiscal labels", 1, remedy)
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


def parse_text(
    text: pd.Series,
    name: str,
    form: str | None = None,
    year_end: str | None = None,
    frequency: str | None = None,
) -> ParsedText:
    """`name` is the column's. The other arguments are the job's, or None to infer them."""
    parts = split_stamps(text)
    seconds = np.where(parts["hour"].isna(), 0, seconds_of(parts))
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
    seconds = np.where(offset.abs() >= 86_400, np.nan, within_own_day(seconds, frequency))
    return ParsedText(days + _duration(seconds), offset.to_numpy(), form)


def _duration(seconds: Floats) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]")
