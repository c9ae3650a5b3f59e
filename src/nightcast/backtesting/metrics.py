"""Scores of one model on the scored rows. A score that is undefined is left out."""

import numpy as np

from nightcast.arrays import Floats

HIGHER_IS_BETTER = frozenset({"r2", "skill"})


def score(actual: Floats, forecast: Floats, naive: Floats, scale: Floats) -> dict[str, float]:
    """`scale` is each row's MASE denominator. Percentages run to 100; bias is forecast − actual."""
    error = forecast - actual
    size, nonzero, scaled = np.abs(error), actual != 0, scale > 0
    with np.errstate(all="ignore"):
        scores = {
            "mae": size.mean(),
            "rmse": np.sqrt(np.mean(error**2)),
            "r2": 1 - np.mean(error**2) / actual.var(),
            "mse": np.mean(error**2),
            "mape": 100 * np.sum(size[nonzero] / np.abs(actual[nonzero])) / nonzero.sum(),
            "mape_zeros_left_out": np.sum(~nonzero),
            "smape": 200 * np.nan_to_num(size / (np.abs(actual) + np.abs(forecast))).mean(),
            "wape": 100 * size.sum() / np.abs(actual).sum(),
            "mase": np.sum(size[scaled] / scale[scaled]) / scaled.sum(),
            "rmsle": np.sqrt(np.mean(_log_error(actual, forecast) ** 2)),
            "bias": error.mean(),
            "skill": 1 - size.sum() / np.abs(naive - actual).sum(),
        }
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}


def score_interval(
    actual: Floats, lower: Floats, upper: Floats, coverage: float
) -> dict[str, float]:
    """The share of actuals inside the bounds, and the Winkler score."""
    miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    return {
        "coverage": float(np.mean(miss == 0)),
        "interval_score": float(np.mean(upper - lower + 2 / (1 - coverage) * miss)),
    }


def losses(metric: str, actual: Floats, forecast: Floats, scale: Floats) -> Floats:
    """Per-row losses whose mean ranks models as `metric` does."""
    size = np.abs(forecast - actual)
    if metric == "rmsle":
        return _log_error(actual, forecast) ** 2
    if metric in {"mape", "mase"}:
        unit = np.abs(actual) if metric == "mape" else scale
        return np.asarray(np.divide(size, unit, out=np.zeros_like(size), where=unit > 0))
    return size if metric in {"mae", "wape"} else size**2


def _log_error(actual: Floats, forecast: Floats) -> Floats:
    return np.log1p(np.maximum(forecast, 0)) - np.log1p(np.where(actual < 0, np.nan, actual))


def seasonal_change(target: Floats, season: int) -> Floats:
    """[series]: MASE's denominator, the mean absolute change over the shortest season."""
    season = season if target.shape[1] > season else 1
    change = np.abs(target[:, season:] - target[:, :-season])
    return np.asarray(np.nansum(change, axis=1) / np.maximum((~np.isnan(change)).sum(axis=1), 1))
