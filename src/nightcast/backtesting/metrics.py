"""Scores, in two steps: sums over groups of rows, which partitions can add up, and their ratios."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints

HIGHER_IS_BETTER = frozenset({"r2", "skill"})
Sums = dict[str, Floats]
"""Each is [group]."""


def point_sums(
    actual: Floats, forecast: Floats, naive: Floats, scale: Floats, groups: Ints
) -> Sums:
    """`scale` is each row's MASE denominator. `groups` are numbered from 0, and none is empty."""
    error, rows = forecast - actual, np.bincount(groups)
    size, nonzero, scaled = np.abs(error), actual != 0, scale > 0
    with np.errstate(all="ignore"):
        terms = {
            "error": error,
            "absolute_error": size,
            "squared_error": error**2,
            "squared_log_error": _log_error(actual, forecast) ** 2,
            "naive_error": np.abs(naive - actual),
            "actual": actual,
            "absolute_actual": np.abs(actual),
            "variation": (actual - (np.bincount(groups, actual) / rows)[groups]) ** 2,
            "nonzero": nonzero,
            "percentage_error": np.where(nonzero, size / np.abs(actual), 0),
            "symmetric_error": np.nan_to_num(size / (np.abs(actual) + np.abs(forecast))),
            "scaled": scaled,
            "scaled_error": np.where(scaled, size / scale, 0),
        }
    return summed({"rows": np.ones(len(actual)), **terms}, groups)


def summed(terms: Mapping[str, np.ndarray], groups: Ints) -> Sums:
    return {name: np.asarray(np.bincount(groups, term), float) for name, term in terms.items()}


def pooled(sums: Sums) -> Sums:
    """Of all groups as one."""
    found = {name: own.sum(keepdims=True) for name, own in sums.items()}
    between = sums["actual"] / sums["rows"] - found["actual"] / found["rows"]
    return found | {"variation": found["variation"] + sums["rows"] @ between**2}


def point_scores(sums: Sums) -> pd.DataFrame:
    """By group. Percentages run to 100, and bias is forecast − actual.

    A score is NaN for a group where it is undefined, and is left out if that is so for all.
    """
    rows, sizes, squares = sums["rows"], sums["absolute_error"], sums["squared_error"]
    with np.errstate(all="ignore"):
        scores = {
            "mae": sizes / rows,
            "rmse": np.sqrt(squares / rows),
            "r2": 1 - squares / sums["variation"],
            "mse": squares / rows,
            "mape": 100 * sums["percentage_error"] / sums["nonzero"],
            "mape_zeros_left_out": rows - sums["nonzero"],
            "smape": 200 * sums["symmetric_error"] / rows,
            "wape": 100 * sizes / sums["absolute_actual"],
            "mase": sums["scaled_error"] / sums["scaled"],
            "rmsle": np.sqrt(sums["squared_log_error"] / rows),
            "bias": sums["error"] / rows,
            "skill": 1 - sizes / sums["naive_error"],
        }
    return pd.DataFrame(
        {n: np.where(ok, v, np.nan) for n, v in scores.items() if (ok := np.isfinite(v)).any()}
    )


def interval_terms(
    actual: Floats, lower: Floats, upper: Floats, coverage: float
) -> dict[str, Floats]:
    """[row]: whether the actual is inside the bounds, and the Winkler score. Scores are means."""
    miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    return {
        "coverage": 1.0 * (miss == 0),
        "interval_score": upper - lower + 2 / (1 - coverage) * miss,
    }


def quantile_terms(
    actual: Floats, values: Mapping[str, Floats], levels: Mapping[str, float]
) -> dict[str, Floats]:
    """[row]: the pinball loss, and whether the actual is at or below each quantile."""
    below = {f"below_{name}": 1.0 * (actual <= values[name]) for name in _quantiles(levels)}
    return {"pinball": pinball(actual, values, levels), **below}


def pinball(actual: Floats, values: Mapping[str, Floats], levels: Mapping[str, float]) -> Floats:
    """[row]: the mean loss over the job's quantiles; without any, over the bounds and the point."""
    scored = _quantiles(levels) or {**levels, "forecast": 0.5}
    errors = ((level, actual - values[name]) for name, level in scored.items())
    return np.asarray(np.mean([np.maximum(q * e, (q - 1) * e) for q, e in errors], axis=0))


def _quantiles(levels: Mapping[str, float]) -> dict[str, float]:
    return {name: level for name, level in levels.items() if name not in ("lower", "upper")}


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
