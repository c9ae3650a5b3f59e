"""XGBoost's parameters that are in the target's units, set from the training target."""

from typing import Any

import numpy as np

from nightcast.arrays import Floats

_HUBER, _SQUARED = "reg:pseudohubererror", "reg:squarederror"
_UNIT_POWERS = {"base_score": 1, "huber_slope": 1, "max_delta_step": 1, "reg_alpha": 1, "gamma": 2}
_SMALL_DEVIATION = 2**-5
_PEAK_QUANTILE = 0.999
_PEAK_IN_UNITS = 6


def adapt_to_target(regressor: Any, target: Floats, weights: Floats | None) -> float:
    """Sets an `XGBRegressor`'s scale-dependent parameters, and returns the target's divisor.

    Values that the job gives keep their meaning in the target's units. Any other regressor or
    objective is left alone.
    """
    if type(regressor).__name__ != "XGBRegressor" or regressor.objective not in (_HUBER, _SQUARED):
        return 1.0
    given = regressor.get_params()
    params = {name: given[name] for name in _UNIT_POWERS if given.get(name) is not None}
    if regressor.objective == _HUBER:
        total_rate = (regressor.n_estimators or 100) * (regressor.learning_rate or 0.3)
        params = _huber_defaults(target, weights, total_rate) | params
    # XGBoost makes no split that gains under 1e-6, so a target of small numbers is scaled up.
    divisor = min(_power_of_two(float(target.std())) / _SMALL_DEVIATION, 1.0)
    regressor.set_params(**{n: value / divisor ** _UNIT_POWERS[n] for n, value in params.items()})
    return divisor


def _huber_defaults(target: Floats, weights: Floats | None, total_rate: float) -> dict[str, float]:
    """This loss is nearly linear far from the target, where unlimited Newton steps diverge.

    With the limit, the trees can move a prediction by `total_rate * max_delta_step` at most.
    """
    size = np.abs(target)
    peak = float(np.quantile(size, _PEAK_QUANTILE, weights=weights, method="inverted_cdf"))
    unit = _power_of_two(max(float(np.average(size, weights=weights)), peak / _PEAK_IN_UNITS))
    return {
        "base_score": unit * round(float(np.average(target, weights=weights)) / unit),
        "huber_slope": 0.2 * unit,
        "max_delta_step": max(0.5 * unit, (peak + unit) / total_rate),
    }


def _power_of_two(size: float) -> float:
    """The nearest one. Scaling by it is exact, and a few new rows seldom change it."""
    return float(2.0 ** np.round(np.log2(size))) if size > 0 else 1.0
