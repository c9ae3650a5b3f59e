"""Find the time, series and target columns."""

import re
from itertools import combinations

import numpy as np

from nightcast.data.parsing.clocks import holds_clock_times
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.numbers import cast_numbers, holds_numbers
from nightcast.data.parsing.timestamps import holds_dates
from nightcast.data.parsing.years import is_year, period_unit
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable, normalise_name

_TIME_NAME = re.compile(
    r"dat(e|um)|time|stamp|epoch|fecha|dteday|^(ds|dt|ts|day|ym|yw|kw)$|yyyy"
    r"|^(y(ea)?r|fiscal|cal|iso)?[-/]?(month|period|week|wk)(id|key|no|end|ending|start)?$"
)
_PART_NAMES = {
    "year": r"(fiscal|iso|calendar)?(year|yr)|fy|yyyy|jahr|année|año|ano",
    "month": r"(fiscal|calendar)?month|mnth|mon|mm|monat|mois|mes",
    "day": r"day|dd|dayofmonth|tag|jour|día|dia",
    "weekday": r"weekday|dayofweek|dow|day",
    "hour": r".*hour.*|hr|hh?|he|time|stunde|heure|hora|uur",
    "minute": r"minute|min",
}
_ID_NAME = re.compile(r"(id|sku|code|key|number|no|nr|material|item|article)$")
_MOST_KEY_CANDIDATES = 12


def date_columns(raw: RawTable) -> list[str]:
    """Plain numbers count as dates only under a name that says so."""
    return [
        name
        for name in raw.names
        if (_TIME_NAME.search(normalise_name(name)) or not holds_numbers(raw[name]))
        and holds_dates(raw[name])
    ]


def find_time(raw: RawTable, taken: tuple[str, ...]) -> tuple[str, ...]:
    """The finest date column, or a year, followed by the smaller parts that there are."""
    names = [name for name in raw.names if name not in taken]
    part = {
        key: next((name for name in names if re.fullmatch(pattern, normalise_name(name))), "")
        for key, pattern in _PART_NAMES.items()
    }
    dates = [name for name in date_columns(raw) if name in names]
    if dates[1:] and part["hour"] in dates and holds_clock_times(raw[part["hour"]]):
        dates.remove(part["hour"])  # 1830 is a time of day here, not a year.
    time = sorted(dates, key=lambda name: (-_keys(raw, [name]), not _has_days(raw, name)))[:1]
    if part["year"] and is_year(raw[part["year"]]) and time in ([], [part["year"]]):
        time = _year_and_parts(raw, names, part)
        if time[2:] != [part["day"]] or period_unit(raw, time[1]):
            return tuple(time)
    if not time:
        return ()
    hours = [name for name in names if _is_hour(raw, name, named=name == part["hour"])]
    for options in (hours, [part["minute"]] if part["minute"] else []):
        finer = [name for name in options if _keys(raw, [*time, name]) > 1.5 * _keys(raw, time)]
        if not finer:
            break
        time.append(finer[0])
    return tuple(time)


def find_series(raw: RawTable, time: tuple[str, ...], target: tuple[str, ...]) -> tuple[str, ...]:
    """The fewest columns that tell apart the rows of the same time, if they need telling apart."""
    times, values = _keys(raw, [*time]), _keys(raw, [*time, *target])
    if values < 1.01 * times + 2:
        return ()
    counts = {name: _keys(raw, [name]) for name in raw.names if name not in (*time, *target)}
    names = [
        name for name, count in counts.items() if 1 < count <= len(raw) / 3 and _is_label(raw, name)
    ]
    # Rows other than copies. The target alone would not do: many series sell the same few units.
    rows = _keys(raw, [*time, *target, *sorted(names, key=lambda name: -counts[name])])
    is_id = {name: bool(_ID_NAME.search(normalise_name(name))) for name in names}
    is_number = {name: _numbers(raw, name) is not None for name in names}
    names.sort(key=lambda name: (counts[name], not is_id[name], is_number[name], name))
    # A launch date, or a sheet's price or stock, may tell rows apart by chance.
    unlikely = {n for n in names if raw.headers and is_number[n] and not is_id[n]}
    unlikely.update(set(names).intersection(date_columns(raw)))
    if unlikely:
        key = _find_key(raw, [name for name in names if name not in unlikely], time, times, rows)
        if _keys(raw, [*time, *key]) >= 0.99 * rows:
            return key
    # No key tells single orders apart, but one may tell what was ordered.
    return _find_key(raw, names, time, times, rows) or _find_key(raw, names, time, times, values)


def _find_key(
    raw: RawTable, names: list[str], time: tuple[str, ...], times: int, rows: int
) -> tuple[str, ...]:
    best, best_steps = tuple[str, ...](), rows / 2 - 1
    for size in (1, 2, 3):
        for key in combinations(names if size == 1 else names[:_MOST_KEY_CANDIDATES], size):
            # A series has many rows; a measurement that happens to tell rows apart has few.
            if rows / (series := _keys(raw, [*key])) < min(times / 5, 100):
                continue
            steps, ordered = _keys(raw, [*time, *key]), tuple(n for n in raw.names if n in key)
            if steps >= 0.99 * rows:
                return ordered
            # Despite repeated rows, accept a key whose series have rows at nearly all times.
            if steps > best_steps and (
                steps >= 0.9 * times * series or steps >= 0.9 * rows > times
            ):
                best, best_steps = ordered, steps
    return best


def times_repeat(raw: RawTable, identifiers: tuple[str, ...]) -> bool:
    return _keys(raw, [*identifiers]) < 0.9 * len(raw)


def find_target(columns: ColumnParser, taken: tuple[str, ...]) -> str:
    numbers = [
        name for name in columns.raw.names if name not in taken and columns[name].labels is None
    ]
    named = [name for name in numbers if normalise_name(name) in ("y", "target", "demand")]
    for choice in (numbers, named):
        if len(choice) == 1:
            return choice[0]
    choices = f"The columns of numbers are: {', '.join(numbers[:100])}." if numbers else ""
    raise InputError(
        f"Which column is to be forecast? Name it with --target. {choices} "
        "To count rows, pass --aggregate count and --frequency."
    )


def _year_and_parts(raw: RawTable, names: list[str], part: dict[str, str]) -> list[str]:
    """The year with its month and day, or else with the finest of its periods."""
    if part["month"] and part["day"]:
        return [part["year"], part["month"], part["day"]]
    periods = [name for name in names if name == part["month"] or period_unit(raw, name)]
    time = [part["year"], *sorted(periods, key=lambda name: -_keys(raw, [name]))[:1]]
    has_days = time[1:] and period_unit(raw, time[1]) == "W" and part["weekday"]
    return [*time, part["weekday"]] if has_days else time


def _has_days(raw: RawTable, name: str) -> bool:
    """A period's date says more than its label."""
    return len(re.findall(r"\d+|[A-Za-z]{3,}", raw.distinct(name)[1].iloc[0])) > 2


def _numbers(raw: RawTable, name: str) -> np.ndarray | None:
    return cast_numbers(raw[name].drop_null()[:10_000])


def _is_label(raw: RawTable, name: str) -> bool:
    numbers = _numbers(raw, name)
    return numbers is None or bool((numbers == np.round(numbers)).all())


def _is_hour(raw: RawTable, name: str, named: bool) -> bool:
    if (numbers := _numbers(raw, name)) is None:
        return holds_clock_times(raw[name])
    return set(numbers) == set(range(24)) or (
        named and (bool(((numbers >= 0) & (numbers <= 24)).all()) or holds_clock_times(raw[name]))
    )


def _keys(raw: RawTable, names: list[str]) -> int:
    """How many different combinations of values the columns have."""
    return len(raw.distinct_rows(filter(raw.names.__contains__, names))[1])
