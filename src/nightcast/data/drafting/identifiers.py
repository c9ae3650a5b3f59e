"""Find the columns that say when a row is, which series it belongs to, and what to forecast."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from nightcast.data.cells import Cells, plain, spread_sample, tidy
from nightcast.data.parsing.columns import Columns
from nightcast.data.parsing.numbers import holds_numbers, plain_numbers
from nightcast.data.parsing.stamps import holds_clock_times, holds_dates, is_year
from nightcast.errors import InputError

_TIME_NAME = re.compile(
    r"dat(e|um)|time|stamp|epoch|fecha|dteday|^(ds|dt|ts|day|month|period|week)$"
)
_PART_NAMES = {
    "year": r"year|yr|yyyy|jahr|année|año|ano",
    "month": r"month|mnth|mon|mm|monat|mois|mes",
    "day": r"day|dd|dayofmonth|tag|jour|día|dia",
    "hour": r".*hour.*|hr|hh?|he|time|stunde|heure|hora|uur",
    "minute": r"minute|min",
}
_DATE_LIKE = r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|[A-Za-z]{3}.{0,9} (?:19|20)\d\d\b"
_MOST_KEY_CANDIDATES = 12


def date_columns(cells: Cells) -> list[str]:
    """Plain numbers count as dates only under a name that says so."""
    return [
        name
        for name in cells.names
        if (_TIME_NAME.search(plain(name)) or not holds_numbers(cells[name]))
        and holds_dates(cells[name])
    ]


def find_time(cells: Cells, taken: tuple[str, ...]) -> tuple[str, ...]:
    """The finest date column, or a year, followed by the smaller parts that there are."""
    names = [name for name in cells.names if name not in taken]
    part = {
        key: next((name for name in names if re.fullmatch(pattern, plain(name))), "")
        for key, pattern in _PART_NAMES.items()
    }
    if dates := [name for name in date_columns(cells) if name in names]:
        time = [max(dates, key=lambda name: _keys(cells, [name]))]
    elif part["year"] and is_year(cells[part["year"]]):
        time = [part["year"]]
        for key in ("month", "day"):
            if not part[key]:
                return tuple(time)
            time.append(part[key])
    else:
        _refuse_unread_dates(cells, names)
        return ()
    hours = [name for name in names if _is_hour(cells, name, named=name == part["hour"])]
    for options in (hours, [part["minute"]] if part["minute"] else []):
        finer = [name for name in options if _keys(cells, [*time, name]) > 1.5 * _keys(cells, time)]
        if not finer:
            break
        time.append(finer[0])
    return tuple(time)


def find_series(cells: Cells, time: tuple[str, ...], target: tuple[str, ...]) -> tuple[str, ...]:
    """The fewest columns that tell apart the rows of the same time, if they need telling apart."""
    times, rows = _keys(cells, [*time]), _keys(cells, [*time, *target])
    if rows < 1.01 * times + 2:
        return ()
    counts = {name: _keys(cells, [name]) for name in cells.names if name not in (*time, *target)}
    names = [
        name for name, count in counts.items() if 1 < count <= rows / 3 and _is_label(cells, name)
    ]
    names.sort(key=lambda name: (counts[name], _numbers(cells, name) is not None, name))
    best, most = tuple[str, ...](), rows / 2 - 1
    for size in (1, 2, 3):
        for key in combinations(names if size == 1 else names[:_MOST_KEY_CANDIDATES], size):
            # A series has many rows; a measurement that happens to tell rows apart has few.
            if rows / (series := _keys(cells, [*key])) < min(times / 5, 100):
                continue
            steps, ordered = _keys(cells, [*time, *key]), tuple(n for n in cells.names if n in key)
            if steps >= 0.99 * rows:
                return ordered
            # Repeated rows hide no series that has a row at nearly every time.
            if steps > most and (steps >= 0.9 * times * series or steps >= 0.9 * rows > times):
                best, most = ordered, steps
    return best


def times_repeat(cells: Cells, identifiers: tuple[str, ...]) -> bool:
    return _keys(cells, [*identifiers]) < 0.9 * len(cells)


def find_target(columns: Columns, taken: tuple[str, ...]) -> str:
    numbers = [
        name for name in columns.cells.names if name not in taken and columns[name].labels is None
    ]
    named = [name for name in numbers if plain(name) in ("y", "target", "demand")]
    for choice in (numbers, named):
        if len(choice) == 1:
            return choice[0]
    choices = f"The columns of numbers are: {', '.join(numbers[:100])}." if numbers else ""
    raise InputError(
        f"Which column is to be forecast? Name it with --target. {choices} "
        "To count rows, pass --aggregate count and --frequency."
    )


def _refuse_unread_dates(cells: Cells, names: list[str]) -> None:
    """Scoring timed rows as a shuffled table would flatter every model."""
    for name in names:
        text = tidy(spread_sample(cells[name]).drop_null().unique())
        if len(text) > 10 and text.str.contains(_DATE_LIKE).mean() > 0.9:
            raise InputError(
                f"Column {name!r} has values like {text.iloc[0]!r}. If they are times, pass --time "
                "and --date-format. If the rows have no order in time, pass --table."
            )


def _numbers(cells: Cells, name: str) -> np.ndarray | None:
    return plain_numbers(cells[name].drop_null()[:10_000])


def _is_label(cells: Cells, name: str) -> bool:
    numbers = _numbers(cells, name)
    return numbers is None or bool((numbers == np.round(numbers)).all())


def _is_hour(cells: Cells, name: str, named: bool) -> bool:
    if (numbers := _numbers(cells, name)) is None:
        return holds_clock_times(cells[name])
    return set(numbers) == set(range(24)) or (
        named and bool(((numbers >= 0) & (numbers <= 24)).all())
    )


def _keys(cells: Cells, names: list[str]) -> int:
    """How many different combinations of values the columns have."""
    keys = np.zeros(len(cells), np.int64)
    for name in filter(cells.names.__contains__, names):
        rows, values = cells.encoded(name)
        keys = pd.factorize(keys * len(values) + rows)[0]
    return int(keys.max()) + 1
