"""Which series need attention, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.forecast import FROM_LAST_GOOD_DATA
from nightcast.report.wording import percent
from nightcast.run_result import RunResult

_RANKED, _LISTED = 3, 50
_SMALL = 0.1
"""A series under this share of the median series' size has large ratios by chance alone."""
_NOTABLE = 0.05


@dataclass(frozen=True)
class Concern:
    title: str
    series: Mapping[str, str]
    """The first few, worst first, each with its figure."""
    more: int = 0


def find_concerns(
    run: RunResult, model: str, rows: pd.DataFrame | None, previous: pd.DataFrame | None
) -> list[Concern]:
    """`model` is the champion's label in the forecast, and `rows` are its backtest.

    `previous` is the forecast that this one replaces.
    """
    found = [*_of_forecast(run, model, previous), *(() if rows is None else _of_backtest(rows))]
    return [concern for concern in found if concern.series]


def _of_forecast(run: RunResult, model: str, previous: pd.DataFrame | None) -> Iterator[Concern]:
    if (forecast := run.forecast) is None:
        return
    names = pd.Index(forecast["series"].unique())
    if len(names) > 1:
        alerted = (name for alert in run.alerts if alert.kind == "series" for name in alert.series)
        yield _listed("Named in an alert", pd.Series("", list(dict.fromkeys(alerted))))
    if "overridden" in forecast:
        changed = forecast[forecast["overridden"]].groupby("series")["override_author"].first()
        yield _listed("Overridden", changed.map(lambda author: author and f"by {author}"))
    labels = forecast.groupby("series")["model"].first().str.removesuffix(FROM_LAST_GOOD_DATA)
    labels = labels[labels != model]
    if previous is not None:
        earlier = pd.Index(previous["series"].unique())
        yield _listed("New", labels.reindex(names.difference(earlier), fill_value=""))
        yield _listed("No longer forecast", pd.Series("", earlier.difference(names)))
        labels = labels[labels.index.isin(earlier)]
    yield _listed("Too little history for the champion", labels)
    if previous is not None and len(names) > 1:
        yield _change(forecast, previous)


def _change(forecast: pd.DataFrame, previous: pd.DataFrame) -> Concern:
    """On the steps that both forecast; where there is none, on the average step."""
    title, at = "Largest change since the last forecast", _rows_of(previous, forecast)
    if (at < 0).all():
        sides = (each.groupby("series")["forecast"].mean() for each in (forecast, previous))
        means, title = pd.concat(sides, axis=1).dropna(), f"{title} (of earlier dates)"
    else:
        both = (
            forecast["forecast"].where(at >= 0),
            previous["forecast"].array.take(at, allow_fill=True),
        )
        sides = (pd.Series(own).groupby(forecast["series"]).mean() for own in both)
        means = pd.concat(sides, axis=1).dropna()
    now, before = (means.iloc[:, at] for at in (0, 1))
    return _largest(title, _ratio(now - before, before.abs()), "higher", "lower")


def _rows_of(previous: pd.DataFrame, forecast: pd.DataFrame) -> Ints:
    """For each row of `forecast`, that of its series and time in `previous`, or -1."""
    keys = ["series", "time"]
    earlier, later = (pd.MultiIndex.from_frame(each[keys]) for each in (previous, forecast))
    return np.asarray(earlier.get_indexer(later))


def _of_backtest(rows: pd.DataFrame) -> Iterator[Concern]:
    actual = rows["actual"]

    def by_series(values: pd.Series) -> pd.Series:
        return values.groupby(rows["series"], observed=True).mean()

    means = pd.DataFrame(
        {
            "error": by_series((rows["forecast"] - actual).abs()),
            "naive": by_series((rows["naive"] - actual).abs()),
            "size": by_series(actual.abs()),
            "bias": by_series(rows["mean"] - actual),
        }
    )
    if len(means) > 1:
        errors = _ratio(means["error"], means["size"]).nlargest(_RANKED)
        yield Concern("Largest error for their size", errors[errors > 0].map(percent).to_dict())
        yield _largest("Largest bias", _ratio(means["bias"], means["size"]), "too high", "too low")
    losses = (means["error"] / means["naive"] - 1).sort_values(ascending=False)
    texts = losses[losses > 0.005].map(lambda x: f"{percent(x)} more error" * (x < np.inf))
    yield _listed("Worse than naive", texts)


def _ratio(values: pd.Series, sizes: pd.Series) -> pd.Series:
    return (values / sizes)[(sizes > 0) & (sizes >= _SMALL * sizes.median())]


def _largest(title: str, ratios: pd.Series, up: str, down: str) -> Concern:
    largest = ratios[ratios.abs() >= _NOTABLE].sort_values(key=abs, ascending=False).head(_RANKED)
    texts = {name: f"{percent(abs(x))} {up if x > 0 else down}" for name, x in largest.items()}
    return Concern(title, texts)


def _listed(title: str, texts: pd.Series) -> Concern:
    return Concern(title, texts.head(_LISTED).to_dict(), max(len(texts) - _LISTED, 0))
