"""Scores of one model on the scored rows. A score that is undefined is left out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from nightcast.arrays import Floats, Ints

HIGHER_IS_BETTER = frozenset({"r2", "skill"})


def score(actual: Floats, forecast: Floats, naive: Floats, scale: Floats) -> dict[str, float]:
    """`scale` is each row's MASE denominator. Percentages run to 100; bias is forecast − actual."""
    scores = _scores(actual, forecast, naive, scale, actual.mean(), np.sum)
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}


def score_by_group(
    actual: Floats, forecast: Floats, naive: Floats, scale: Floats, groups: Ints
) -> dict[str, Floats]:
    """`score` of each group, numbered from 0. NaN where it is undefined for only some."""
    means = np.bincount(groups, actual) / np.bincount(groups)
    scores = _scores(actual, forecast, naive, scale, means[groups], partial(np.bincount, groups))
    return {n: np.where(ok, v, np.nan) for n, v in scores.items() if (ok := np.isfinite(v)).any()}


def _scores(
    actual: Floats,
    forecast: Floats,
    naive: Floats,
    scale: Floats,
    mean_actual: Floats,
    total: Callable[[np.ndarray], Any],
) -> dict[str, Any]:
    error = forecast - actual
    size, nonzero, scaled = np.abs(error), actual != 0, scale > 0
    rows, sizes, squares = total(np.ones(len(actual))), total(size), total(error**2)
    with np.errstate(all="ignore"):
        return {
            "mae": sizes / rows,
            "rmse": np.sqrt(squares / rows),
            "r2": 1 - squares / total((actual - mean_actual) ** 2),
            "mse": squares / rows,
            "mape": 100 * total(np.where(nonzero, size / np.abs(actual), 0)) / total(nonzero),
            "mape_zeros_left_out": total(~nonzero),
            "smape": 200 * total(np.nan_to_num(size / (np.abs(actual) + np.abs(forecast)))) / rows,
            "wape": 100 * sizes / total(np.abs(actual)),
            "mase": total(np.where(scaled, size / scale, 0)) / total(scaled),
            "rmsle": np.sqrt(total(_log_error(actual, forecast) ** 2) / rows),
            "bias": total(error) / rows,
            "skill": 1 - sizes / total(np.abs(naive - actual)),
        }


def score_interval(
    actual: Floats, lower: Floats, upper: Floats, coverage: float
) -> dict[str, float]:
    """The share of actuals inside the bounds, and the Winkler score."""
    miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    return {
        "coverage": float(np.mean(miss == 0)),
        "interval_score": float(np.mean(upper - lower + 2 / (1 - coverage) * miss)),
    }


def score_distribution(
    actual: Floats, values: Mapping[str, Floats], levels: Mapping[str, float]
) -> dict[str, float]:
    """`mean_bias` is the sum of the means over that of the actuals, less 1."""
    scores = {"pinball": float(pinball(actual, values, levels).mean())}
    if total := np.abs(actual).sum():
        scores["mean_bias"] = float((values["mean"] - actual).sum() / total)
    return scores | {f"below_{n}": float(np.mean(actual <= values[n])) for n in _quantiles(levels)}


def pinball(actual: Floats, values: Mapping[str, Floats], levels: Mapping[str, float]) -> Floats:
    """[row]: the mean loss over the job's quantiles; without any, over the bounds and the point."""
    scored = _quantiles(levels) or {**levels, "forecast": 0.5}
    errors = ((level, actual - values[name]) for name, level in scored.items())
    return np.asarray(np.mean([np.maximum(q * e, (q - 1) * e) for q, e in errors], axis=0))


def _quantiles(levels: Mapping[str, float]) -> dict[str, float]:
    return {name: level for name, level in levels.items() if name not in ("lower", "upper")}


def rmsse(actual: Floats, forecast: Floats, series: Ints, scale: Floats) -> dict[str, float]:
    """The mean over series of RMSE over `scale`, each row's root mean square one-step change."""
    usable = scale > 0
    counts = np.bincount(series[usable])
    squares = np.bincount(series[usable], ((forecast - actual)[usable] / scale[usable]) ** 2)
    found = np.sqrt(squares[counts > 0] / counts[counts > 0])
    return {"rmsse": float(found.mean())} if len(found) else {}


def losses(metric: str, actual: Floats, forecast: Floats, scale: Floats) -> Floats:
    """Per-row losses whose mean ranks models as `metric` does."""
    size = np.abs(forecast - actual)
    if metric == "rmsle":
        return _log_error(actual, forecast) ** 2
    if metric in {"mape", "mase", "rmsse"}:
        unit = np.abs(actual) if metric == "mape" else scale
        scaled = np.divide(size, unit, out=np.zeros_like(size), where=unit > 0)
        return np.asarray(scaled**2 if metric == "rmsse" else scaled)
    return size if metric in {"mae", "wape"} else size**2


def _log_error(actual: Floats, forecast: Floats) -> Floats:
    return np.log1p(np.maximum(forecast, 0)) - np.log1p(np.where(actual < 0, np.nan, actual))


def seasonal_change(target: Floats, season: int) -> Floats:
    """[series]: MASE's denominator, the mean absolute change over the shortest season."""
    season = season if target.shape[1] > season else 1
    change = np.abs(target[:, season:] - target[:, :-season])
    return np.asarray(np.nansum(change, axis=1) / np.maximum((~np.isnan(change)).sum(axis=1), 1))


def rms_change(target: Floats) -> Floats:
    """[series]: RMSSE's denominator, from each series' first value that is not zero, as in M5."""
    started = np.cumsum(np.nan_to_num(target) != 0, axis=1)[:, :-1] > 0
    change = np.where(started, np.diff(target), np.nan)
    return np.asarray(np.sqrt(np.nansum(change**2, 1) / np.maximum((~np.isnan(change)).sum(1), 1)))
