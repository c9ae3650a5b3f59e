"""Numbers, times and lists as a reader would say them."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.job import Job
from nightcast.data.calendars import periods_per_year
from nightcast.data.grid import length_of
from nightcast.data.panel import Panel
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


def rounded(value: float) -> str:
    """For a sentence.

    >>> rounded(2_195.2), rounded(223_812), rounded(187_345_678)
    ('2,195', '224,000', '187 million')
    """
    for word, unit in ("billion", 1e9), ("million", 1e6):
        if unit <= abs(value) < 1e12:
            return f"{number(value / unit)} {word}"
    return number(round(value, -3) if abs(value) >= 1e5 else value)


def column(values: Floats, like: float) -> list[str]:
    """`number` of each, all with the decimals that suit `like`."""
    style = f"z,.{len(number(like, like).partition('.')[2])}f"
    return [format(x, style).replace("-", "−") if x == x else MISSING for x in values.tolist()]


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
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    """
    >>> [plural(noun) for noun in ("store", "city", "day", "branch", "series")]
    ['stores', 'cities', 'days', 'branches', 'series']
    """
    if re.search("(ss|x|ch|sh)$", noun):
        return f"{noun}es"
    return noun if noun.endswith("s") else re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"


def series_noun(job: Job) -> str:
    """What one series is called: `store` for the key `Store` or `store_id`."""
    key = job.data.series[0] if len(job.data.series) == 1 else ""
    noun = re.sub(r"(?i:(^|[_ ])(id|nbr|no|number|code|name|key))$|(?<=[a-z])I[dD]$", "", key)
    noun = noun.replace("_", " ") if noun.isupper() else noun.replace("_", " ").lower()
    return "series" if noun in ("", "unique") else noun


def target_noun(job: Job) -> str:
    return job.data.target[0] if len(job.data.target) == 1 else "demand"


def listed(names: Sequence[str], most: int = 4) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def moment(time: pd.Timestamp, hours: bool) -> str:
    return f"{time:%a} {time.day} {time:%b %Y}" + (f", {time:%H:%M}" if hours else "")


def step_name(time: pd.Timestamp, noun: str, hours: bool = False) -> str:
    if hours or noun == "day":
        return moment(time, hours)
    return {"year": f"{time:%Y}", "month": f"{time:%b %Y}"}.get(noun, f"{time.day} {time:%b %Y}")


def span(steps: int, panel: Panel) -> str:
    """That many steps, in days where they are whole ones."""
    if (panel.is_sub_daily or panel.frequency == "D") and not panel.open_steps:
        days = steps * length_of(panel.frequency) / np.timedelta64(1, "D")
        if days % 1 == 0:
            return counted(int(days), "day")
    return counted(steps, step_noun(panel.frequency))


def wall_clock(times: pd.Series | pd.DatetimeIndex) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times).tz_localize(None)


def step_noun(frequency: str) -> str:
    if count := periods_per_year(frequency):
        return {24: "half-month", 4: "quarter"}.get(count, "period")
    length = pd.Timedelta(length_of(frequency))
    return next((noun for noun, (low, high) in _NOUNS.items() if low <= length <= high), "step")
