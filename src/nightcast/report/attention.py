"""Which series need attention, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.backtesting.error_sums import ErrorSums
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
    run: RunResult, model: str, sums: ErrorSums | None, previous: pd.DataFrame | None
) -> list[Concern]:
    """`model` is the champion's label in the forecast, and `sums` are of its backtest.

    `previous` is the forecast that this one replaces.
    """
    found = [*_of_forecast(run, model, previous), *(_of_backtest(sums) if sums else ())]
    return [concern for concern in found if concern.series]


def _of_forecast(run: RunResult, model: str, previous: pd.DataFrame | None) -> Iterator[Concern]:
    if run.rows is None:
        return
    series = pd.concat(_by_series(rows, previous) for rows in run.rows).sort_index()
    if len(names := series.index) > 1:
        alerted = (name for alert in run.alerts if alert.kind == "series" for name in alert.series)
        yield _listed("Named in an alert", pd.Series("", list(dict.fromkeys(alerted))))
    if "author" in series:
        yield _listed("Overridden", series["author"].dropna().map(lambda a: a and f"by {a}"))
    labels = series["model"].str.removesuffix(FROM_LAST_GOOD_DATA)
    labels = labels[labels != model]
    if previous is not None:
        earlier = pd.Index(previous["series"].unique())
        yield _listed("New", labels.reindex(names.difference(earlier), fill_value=""))
        yield _listed("No longer forecast", pd.Series("", earlier.difference(names)))
        labels = labels[labels.index.isin(earlier)]
    yield _listed("Too little history for the champion", labels)
    if previous is not None and len(names) > 1:
        yield _change(series)


def _by_series(rows: pd.DataFrame, previous: pd.DataFrame | None) -> pd.DataFrame:
    """Each one's `model`, the `author` of its first override, and its mean forecasts.

    Those are `now` and `before`, on all steps and on the `common` ones.
    """
    names = rows["series"].astype(str)
    found = {"model": rows["model"].astype(str).groupby(names).first()}
    if "overridden" in rows:
        found["author"] = rows["override_author"][rows["overridden"]].groupby(names).first()
    if previous is not None:
        earlier = previous[previous["series"].isin(found["model"].index)].astype({"series": str})
        own = rows[["time", "forecast"]].assign(series=names)
        common = own.merge(earlier, on=["series", "time"], suffixes=(None, "_before"))
        means = common.groupby("series")[["forecast", "forecast_before"]].mean()
        found |= {"common_now": means["forecast"], "common_before": means["forecast_before"]}
        found["now"], found["before"] = (
            each.groupby("series")["forecast"].mean() for each in (own, earlier)
        )
    return pd.DataFrame(found)


def _change(series: pd.DataFrame) -> Concern:
    """On the steps that both forecast; where there is none, on the average step."""
    title = "Largest change since the last forecast"
    if (means := series[["common_now", "common_before"]].dropna()).empty:
        means, title = series[["now", "before"]].dropna(), f"{title} (of earlier dates)"
    now, before = (means.iloc[:, at] for at in (0, 1))
    return _largest(title, _ratio(now - before, before.abs()), "higher", "lower")


def _of_backtest(sums: ErrorSums) -> Iterator[Concern]:
    names = {"error": "absolute_error", "naive": "naive_error", "size": "absolute_actual"}
    names |= {"bias": "mean_error"}
    means = pd.DataFrame({name: sums.mean_by_series(term) for name, term in names.items()})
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
