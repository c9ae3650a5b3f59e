"""Numbers, times and lists as a reader would say them."""

import math
from collections.abc import Sequence

import pandas as pd

from nightcast.data.calendars import periods_per_year
from nightcast.data.grid import length_of
from nightcast.numerals import MISSING, number

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_NOUNS = {
    "half-hour": (_HOUR / 2, _HOUR / 2),
    "hour": (_HOUR, _HOUR),
    "day": (_DAY, _DAY),
    "week": (7 * _DAY, 7 * _DAY),
    "month": (28 * _DAY, 31 * _DAY),
    "quarter": (89 * _DAY, 92 * _DAY),
    "year": (364 * _DAY, 366 * _DAY),
}


def compact(value: float) -> str:
    """
    >>> compact(1_172_888), compact(225_812), compact(46_957)
    ('1.17M', '226k', '46,957')
    """
    for suffix, unit, least in ("B", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e5):
        if least <= abs(value) < 1e12:
            return number(value / unit) + suffix
    return number(value)


def percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return MISSING
    return f"{share:z,.0%}".replace("-", "−")


def compared(value: float, base: float, less: str, more: str) -> str:
    """Ends in a word that the name of `base` can follow.

    >>> compared(80, 100, "less", "more"), compared(100.2, 100, "less", "more")
    ('20% less than', 'about the same as')
    """
    if abs(value - base) <= 0.005 * abs(base):
        return "about the same as"
    word = less if value < base else more
    if base <= 0 or value < 0:
        return f"{number(abs(value - base))} {word} than"
    return f"{percent(abs(value / base - 1))} {word} than"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(text: str, most: int) -> str:
    """Cut in the middle, as long names tend to differ at one of their ends."""
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"


def moment(time: pd.Timestamp, hours: bool) -> str:
    return f"{time:%a} {time.day} {time:%b %Y}" + (f", {time:%H:%M}" if hours else "")


def step_noun(frequency: str) -> str:
    if count := periods_per_year(frequency):
        return {24: "half-month", 4: "quarter"}.get(count, "period")
    length = pd.Timedelta(length_of(frequency))
    return next((noun for noun, (low, high) in _NOUNS.items() if low <= length <= high), "step")
