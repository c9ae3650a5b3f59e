"""The parameters that `nightcast tune` searches, and between which bounds."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Range:
    """Whole numbers if both bounds are."""

    low: float
    high: float
    log: bool = False


Dimension = Range | tuple[str, ...]
"""A range of numbers, or a list of choices."""

_BOOSTING = {
    "n_estimators": Range(80, 600, log=True),
    "learning_rate": Range(0.02, 0.2, log=True),
    "max_depth": Range(3, 9),
}
_XGBOOST = _BOOSTING | {
    "min_child_weight": Range(1.0, 50.0, log=True),
    "subsample": Range(0.5, 1.0),
    "colsample_bytree": Range(0.3, 1.0),
    "reg_lambda": Range(0.1, 30.0, log=True),
}
_TREES = {"max_features": Range(0.15, 0.8), "min_samples_leaf": Range(1, 30, log=True)}

SPACES: Mapping[str, Mapping[str, Dimension]] = {
    "linear": {"penalty": ("ridge",), "alpha": Range(1e-2, 1e4, log=True)},
    "polynomial": {"alpha": Range(1e-3, 1e3, log=True)},
    "gbr": _BOOSTING
    | _TREES
    | {"n_estimators": Range(60, 300, log=True), "subsample": Range(0.2, 0.8)},
    "random_forest": _TREES | {"max_samples": Range(0.2, 1.0)},
    "xgboost": _XGBOOST,
    "hybrid": _BOOSTING
    | {
        "n_estimators": Range(40, 400, log=True),
        "min_child_weight": Range(5.0, 200.0, log=True),
        "knee": Range(0.03, 2.0, log=True),
    },
    "autoregressive": _XGBOOST | {"window": Range(1, 24, log=True), "seasonal_lags": Range(1, 5)},
}
