"""The one table from a model's name to its class and defaults. Classes are imported on use."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nightcast.config.entry import Entry, FeatureSet
from nightcast.errors import InputError, suggest
from nightcast.models.contract import Forecaster, TableModel

_LAGS = FeatureSet(memory=True, slope=True, seasonal_lags=3, rolling=True, relative=True)
_FOR_TREES = FeatureSet(
    one_hot=False, calendar=("time_of_day", "weekday", "day_off", "day_of_year")
).over(_LAGS)
_FOR_LINES = FeatureSet(
    calendar=("hour", "weekday"), cyclical=("day_of_year",), scale="zscore"
).over(_LAGS)
_FOR_PRODUCTS = FeatureSet(
    calendar=("hour", "day_off"), seasonal_lags=2, rolling=False, scale="minmax"
).over(_FOR_LINES)


@dataclass(frozen=True)
class Kind:
    path: str
    """The class: a scikit-learn regressor if there are `features`, otherwise a `Forecaster`."""
    params: Mapping[str, Any] = field(default_factory=dict)
    features: FeatureSet | None = None
    table_params: Mapping[str, Any] = field(default_factory=dict)
    """A regressor's defaults on a plain table, in place of `params`."""
    max_rows: int = 300_000
    """A regressor trains on a seeded sample of timed data beyond this."""
    default: bool = True
    """Whether it competes when the job lists no models."""


MODELS = {
    "naive": Kind("nightcast.models.naive.SeasonalNaive"),
    "linear": Kind("nightcast.models.linear.Linear", features=_FOR_LINES),
    "polynomial": Kind(
        "nightcast.models.polynomial.Polynomial", features=_FOR_PRODUCTS, max_rows=60_000
    ),
    "gbr": Kind(
        "sklearn.ensemble.GradientBoostingRegressor",
        {"max_depth": 6, "subsample": 0.3, "max_features": 0.25, "min_samples_leaf": 10},
        _FOR_TREES,
        {"n_estimators": 200, "max_depth": 5, "subsample": 0.5, "max_features": 0.5},
        max_rows=100_000,
    ),
    "random_forest": Kind(
        "sklearn.ensemble.RandomForestRegressor",
        {"n_estimators": 50, "max_samples": 0.4, "max_features": 0.3, "min_samples_leaf": 3},
        _FOR_TREES,
        {"max_features": 0.5, "min_samples_leaf": 2, "max_leaf_nodes": 4096},
        max_rows=100_000,
    ),
    "xgboost": Kind(
        "xgboost.XGBRegressor",
        {
            "n_estimators": 250,
            "learning_rate": 0.06,
            "max_depth": 6,
            "max_bin": 64,
            "colsample_bytree": 0.6,
            "min_child_weight": 5,
            "objective": "reg:pseudohubererror",
            "huber_slope": 0.3,
            "base_score": 1.0,
        },
        _FOR_TREES,
        {"n_estimators": 400, "learning_rate": 0.06, "max_depth": 7, "subsample": 0.8},
    ),
    "bayesian": Kind("nightcast.models.bayesian.Bayesian", features=_FOR_LINES, default=False),
    "autoregressive": Kind("nightcast.models.autoregressive.Autoregressive", default=False),
    "chronos": Kind("nightcast.models.chronos.Chronos", default=False),
    "ensemble": Kind("nightcast.models.ensemble.Ensemble"),
}
_TABLE_NAIVE = Kind("sklearn.dummy.DummyRegressor", features=FeatureSet())


def default_entries(timed: bool) -> tuple[Entry, ...]:
    return tuple(
        Entry(name=name, model=name)
        for name, kind in MODELS.items()
        if kind.default and (timed or kind.features or name == "naive")
    )


def kind_of(entry: Entry, timed: bool) -> Kind:
    if entry.model == "naive" and not timed:
        return _TABLE_NAIVE
    if entry.model not in MODELS:
        if "." not in entry.model:
            raise InputError(f"There is no model {entry.model!r}. {suggest(entry.model, MODELS)}")
        return Kind(entry.model, features=_FOR_LINES)
    kind = MODELS[entry.model]
    if not (timed or kind.features):
        raise InputError(f"The model {entry.model!r} needs timed data, and `data.time` is not set.")
    return kind


def settings_of(entry: Entry, timed: bool) -> tuple[dict[str, Any], FeatureSet | None]:
    """The entry's parameters and features, with the model's defaults filled in."""
    kind = kind_of(entry, timed)
    params = {**(kind.params if timed else kind.table_params), **entry.params}
    return params, entry.features.over(kind.features) if kind.features else None


def build_forecaster(entry: Entry, seed: int) -> Forecaster:
    from nightcast.models.direct import Direct
    from nightcast.models.regression import Regression

    model, features = instantiate(entry, seed, timed=True), settings_of(entry, timed=True)[1]
    if features is None:
        forecaster: Forecaster = model
        return forecaster
    return Direct(Regression(model, features), kind_of(entry, timed=True).max_rows, seed)


def build_table_model(entry: Entry, seed: int) -> TableModel:
    from nightcast.models.regression import Regression, TableRegression

    features = settings_of(entry, timed=False)[1] or FeatureSet()
    return TableRegression(Regression(instantiate(entry, seed, timed=False), features))


def instantiate(entry: Entry, seed: int, timed: bool) -> Any:
    """The entry's class with its parameters, seeded and on one thread where it takes either."""
    path = kind_of(entry, timed).path
    try:
        cls = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The model {entry.model!r} cannot be imported: {error}") from None
    if not (inspect.isclass(cls) and (entry.model in MODELS or hasattr(cls, "predict"))):
        raise InputError(f"{entry.model!r} is not a scikit-learn regressor class.")
    accepted = {
        name for base in cls.__mro__ for name in inspect.signature(base.__init__).parameters
    }
    accepted -= {"self", "args", "kwargs"}
    for name in entry.params.keys() - accepted:
        raise InputError(f"{entry.name!r} has no parameter {name!r}. {suggest(name, accepted)}")
    engine = {"random_state": seed, "seed": seed, "n_jobs": 1, "features": entry.features}
    given = {name: value for name, value in engine.items() if name in accepted}
    return cls(**given | settings_of(entry, timed)[0])
