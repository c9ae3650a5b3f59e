"""The one table from a model's name to its class and defaults. Classes are imported on use."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nightcast.config.model import CalendarTerm, FeatureSet, ModelSpec
from nightcast.errors import InputError, suggest

_HOLIDAYS: tuple[CalendarTerm, ...] = ("holiday", "before_holiday", "after_holiday", "bridge_day")
_LAGS = FeatureSet(memory=True, slope=True, seasonal_lags=3, rolling=True, relative=True)
_FOR_TREES = FeatureSet(
    one_hot=False,
    calendar=("time_of_day", "weekday", "day_off", "day_of_year", *_HOLIDAYS),
    cyclical=("time_of_day",),
    seasonal_lags=2,
    known_means=(2, 6, 24, 168),
).over(_LAGS)
_FOR_SLOW_TREES = FeatureSet(known_means=(3,), cyclical=()).over(_FOR_TREES)
_FOR_LINEAR = FeatureSet(
    calendar=("hour", "weekday", *_HOLIDAYS), cyclical=("day_of_year",), scale="zscore"
).over(_LAGS)
_FOR_POLYNOMIAL = FeatureSet(
    calendar=("hour", "day_off"), seasonal_lags=2, rolling=False, scale="minmax"
).over(_FOR_LINEAR)


@dataclass(frozen=True)
class ModelInfo:
    path: str
    """The class: a scikit-learn regressor if there are `features`, otherwise a `Model`."""
    params: Mapping[str, Any] = field(default_factory=dict)
    features: FeatureSet | None = None
    table_params: Mapping[str, Any] = field(default_factory=dict)
    """A regressor's defaults on a plain table, in place of `params`."""
    max_rows: int = 300_000
    """A regressor trains on a seeded sample of timed data beyond this."""
    default: bool = True
    """Whether it is backtested when the job lists no models."""
    as_published: bool = False
    """A baseline, used unchanged: closures are not inferred for it."""
    pooled: bool = False
    """It forecasts a short series from what the others share, so it needs no fallback."""
    shareable: bool = False
    """One fit can forecast other series than its own, as every regressor's can."""


MODELS = {
    "naive": ModelInfo("nightcast.models.naive.SeasonalNaive", as_published=True, shareable=True),
    "linear": ModelInfo("nightcast.models.linear.Linear", features=_FOR_LINEAR),
    "polynomial": ModelInfo(
        "nightcast.models.polynomial.Polynomial", features=_FOR_POLYNOMIAL, max_rows=60_000
    ),
    "gbr": ModelInfo(
        "sklearn.ensemble.GradientBoostingRegressor",
        {
            "n_estimators": 70,
            "learning_rate": 0.13,
            "max_depth": 5,
            "subsample": 0.2,
            "max_features": 0.2,
            "min_samples_leaf": 10,
        },
        _FOR_SLOW_TREES,
        {"n_estimators": 200, "max_depth": 5, "subsample": 0.5, "max_features": 0.5},
        max_rows=50_000,
    ),
    "random_forest": ModelInfo(
        "sklearn.ensemble.RandomForestRegressor",
        {"n_estimators": 30, "max_samples": 0.25, "max_features": 0.25, "min_samples_leaf": 4},
        _FOR_SLOW_TREES,
        {"max_features": 0.5, "min_samples_leaf": 2, "max_leaf_nodes": 4096},
        max_rows=50_000,
    ),
    "xgboost": ModelInfo(
        "xgboost.XGBRegressor",
        {
            "n_estimators": 240,
            "learning_rate": 0.08,
            "max_depth": 6,
            "max_bin": 64,
            "colsample_bytree": 0.5,
            # The parameters in the target's units are set at each fit: see xgboost_scale.py.
            "objective": "reg:pseudohubererror",
            # Large errors have almost no Hessian, so any minimum would block their splits.
            "min_child_weight": 0,
            "reg_lambda": 20,
        },
        _FOR_TREES,
        {"n_estimators": 400, "learning_rate": 0.06, "max_depth": 7, "subsample": 0.8},
    ),
    # With its default priors it forecasts as `linear` does.
    "bayesian": ModelInfo(
        "nightcast.studies.bayes.regression.Bayesian", features=_FOR_LINEAR, default=False
    ),
    "autoregressive": ModelInfo("nightcast.models.autoregressive.Autoregressive", shareable=True),
    "smoothing": ModelInfo(
        "nightcast.models.hybrid.smoothing.Smoothing", {"base": False}, default=False
    ),
    "neural": ModelInfo("nightcast.models.hybrid.model.Neural", default=False),
    "neural_smoothing": ModelInfo(
        "nightcast.models.hybrid.model.Neural", {"base": False}, default=False
    ),
    "hybrid": ModelInfo("nightcast.models.hybrid.model.Hybrid"),
    "gaussian_process": ModelInfo(
        "nightcast.models.gaussian_process.model.GaussianProcess", default=False
    ),
    "ets": ModelInfo("nightcast.models.ets.ETS", pooled=True, shareable=True),
    "theta": ModelInfo("nightcast.models.theta.Theta", pooled=True, shareable=True),
    "global": ModelInfo(
        "nightcast.models.global_model.model.GlobalModel", pooled=True, shareable=True
    ),
    "pretrained": ModelInfo(
        "nightcast.models.pretrained.model.Pretrained", default=False, pooled=True, shareable=True
    ),
    "chronos": ModelInfo(
        "nightcast.models.chronos.Chronos", default=False, as_published=True, shareable=True
    ),
    "ensemble": ModelInfo("nightcast.models.ensemble.Ensemble"),
}
DESCRIPTIONS = {
    "naive": "Repeats the latest value at the same point of the season.",
    "linear": "Adds up a straight-line effect of each input.",
    "polynomial": "Adds up curved effects of the inputs and of their pairs.",
    "gbr": "Small decision trees, each correcting the errors of those before it.",
    "random_forest": "The average of many decision trees.",
    "xgboost": "Hundreds of decision trees, each correcting the errors of those before it.",
    "bayesian": "A linear model whose effects start from a prior belief.",
    "autoregressive": "Decision trees that forecast one step, then the next from that one.",
    "smoothing": "A weighted mix of recent actuals and earlier seasons.",
    "neural": "Effects of the calendar and known columns, refined by a small neural network.",
    "neural_smoothing": "A mix of recent actuals, refined by a small neural network.",
    "hybrid": "Effects of the calendar and known columns, refined by decision trees.",
    "gaussian_process": "Weighs recent actuals by how alike their times and known columns are.",
    "ets": "Follows each series' level, damped trend and season.",
    "theta": "Follows each series' level, season and half its long-run trend.",
    "global": "Learns from all series together how to correct their smoothed forecasts.",
    "pretrained": "Corrects smoothed forecasts as a network learned to on generated series.",
    "chronos": "A neural network that was trained on many other time series.",
    "ensemble": "A weighted mean of several models.",
}
"""For the report's readers, who need not know any model."""
_TABLE_NAIVE = ModelInfo("sklearn.dummy.DummyRegressor", features=FeatureSet())


def description_of(spec: ModelSpec, timed: bool) -> str:
    if spec.model == "naive" and not timed:
        return "Always predicts the mean."
    kind = kind_of(spec, timed)
    learns_from = "the features of each row" if kind.features else "the history of the series"
    fallback = f"{kind.path.rpartition('.')[2]}, a model that learns from {learns_from}."
    return DESCRIPTIONS.get(spec.model, fallback)


def estimates_mean(spec: ModelSpec) -> bool:
    """Whether its point forecast is a mean, as under squared loss, and not a median."""
    info = kind_of(spec, timed=True)
    is_squared = spec.model == "naive" or (info.features and "objective" not in info.params)
    other_loss = spec.params.keys() & {"loss", "objective", "criterion"} or spec.features.log_target
    return bool(is_squared and not other_loss)


def is_shareable(spec: ModelSpec) -> bool:
    """Whether a fit on some series of a job can forecast its other series."""
    kind = kind_of(spec, timed=True)
    # The calendar's trend counts from a panel's own first step.
    has_trend = "trend" in spec.features.calendar
    return (kind.shareable or kind.features is not None) and not (spec.parts or has_trend)


def default_specs(timed: bool) -> tuple[ModelSpec, ...]:
    return tuple(
        ModelSpec(name=name, model=name)
        for name, kind in MODELS.items()
        if kind.default and (timed or kind.features or name == "naive")
    )


def kind_of(spec: ModelSpec, timed: bool) -> ModelInfo:
    if spec.model == "naive" and not timed:
        return _TABLE_NAIVE
    if spec.model not in MODELS:
        if "." not in spec.model:
            raise InputError(f"There is no model {spec.model!r}. {suggest(spec.model, MODELS)}")
        return ModelInfo(spec.model, features=_FOR_LINEAR)
    kind = MODELS[spec.model]
    if not (timed or kind.features):
        raise InputError(f"The model {spec.model!r} needs timed data, and `data.time` is not set.")
    return kind


def settings_of(spec: ModelSpec, timed: bool) -> tuple[dict[str, Any], FeatureSet | None]:
    """The spec's parameters and features, with the model's defaults filled in."""
    kind = kind_of(spec, timed)
    params = {**(kind.params if timed else kind.table_params), **spec.params}
    return params, spec.features.over(kind.features) if kind.features else None


def instantiate(spec: ModelSpec, seed: int, timed: bool) -> Any:
    """The spec's class with its parameters, seeded and on one thread where it takes either."""
    path = kind_of(spec, timed).path
    try:
        cls = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The model {spec.model!r} cannot be imported: {error}") from None
    if not (inspect.isclass(cls) and (spec.model in MODELS or hasattr(cls, "predict"))):
        raise InputError(f"{spec.model!r} is not a scikit-learn regressor class.")
    accepted = _parameters(cls)
    for name in spec.params.keys() - accepted:
        raise InputError(f"{spec.name!r} has no parameter {name!r}. {suggest(name, accepted)}")
    provided = {"random_state": seed, "seed": seed, "n_jobs": 1, "features": spec.features}
    given = {name: value for name, value in provided.items() if name in accepted}
    try:
        model = cls(**given | settings_of(spec, timed)[0])
    except TypeError as error:
        raise InputError(f"{spec.name!r} cannot be built: {error}. Check its `params`.") from None
    if hasattr(model, "check_params"):
        model.check_params()
    return model


def _parameters(cls: type) -> set[str]:
    """Those of its constructor, and of each base class to which `**kwargs` are passed on."""
    names = set()
    for base in cls.__mro__[:-1]:
        own = list(inspect.signature(base.__init__).parameters.values())[1:]  # type: ignore[misc]
        names |= {p.name for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        if not any(p.kind is p.VAR_KEYWORD for p in own):
            break
    return names
