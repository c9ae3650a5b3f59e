"""The mlforecast peer: recursive LightGBM on lags, rolling means, calendar and known columns."""

import warnings

import numpy as np
import pandas as pd
from accuracy_cases import Case
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import Differences, LocalStandardScaler

COLUMNS = {"id_col": "series", "time_col": "timestamp", "target_col": "target"}

# Rows with a missing lag are kept on purpose: LightGBM handles them, and short tables need them.
warnings.filterwarnings("ignore", "Found null values", module="mlforecast")


def forecaster(case: Case, transform: str = "plain", threads: int = 1) -> MLForecast:
    season = case.season
    if case.frequency.endswith("min"):
        lags, calendar = [season, 2 * season, 7 * season], ["hour", "day_of_week", "month"]
        windows = [season, 7 * season]
        means = {season: [SeasonalRollingMean(season, 7, min_samples=1)]}
        means[7 * season] = [SeasonalRollingMean(7 * season, 4, min_samples=1)]
    elif season == 7:
        lags, calendar = [7, 14, 28], ["day_of_week", "month", "day_of_year"]
        windows = [7, 28]
        means = {7: [SeasonalRollingMean(7, 4, min_samples=1)]}
    else:
        lags, calendar, windows, means = [4, season], ["month"], [4, season], {}
    transforms = [Differences([season])] if transform == "differences" else []
    if case.frame["series"].nunique() > 1:
        transforms.append(LocalStandardScaler())
    lightgbm = LGBMRegressor(
        n_estimators=500,
        learning_rate=0.05,
        num_leaves=63,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.8,
        n_jobs=threads,
        random_state=0,
        verbose=-1,
    )
    return MLForecast(
        {"forecast": lightgbm},
        freq=case.frequency,
        lags=[1, 2, 3, *lags],
        lag_transforms={1: [RollingMean(window, min_samples=1) for window in windows], **means},
        date_features=calendar,
        target_transforms=transforms or None,
        num_threads=threads,
    )


def backtest(case: Case, transform: str = "plain", threads: int = 1) -> pd.DataFrame:
    """`series`, `timestamp` and `forecast` for the test period."""
    frame = without_gaps(case)
    if transform == "square root":
        frame["target"] = np.sign(frame["target"]) * np.sqrt(frame["target"].abs())
    rows = forecaster(case, transform, threads).cross_validation(
        frame,
        n_windows=case.origins,
        h=case.horizon,
        refit=case.refit_every,
        static_features=[],
        dropna=False,
        **COLUMNS,
    )
    if transform == "square root":
        rows["forecast"] *= rows["forecast"].abs()
    if frame["target"].min() >= 0:
        rows["forecast"] = rows["forecast"].clip(lower=0)
    return rows[["series", "timestamp", "forecast"]]


def without_gaps(case: Case) -> pd.DataFrame:
    """mlforecast lags by row, so a missing step takes last season's value, or the latest."""
    frame, frequency, season, filled = case.frame.copy(), case.frequency, case.season, []
    for name in frame[case.known].select_dtypes(exclude="number"):
        frame[name] = pd.factorize(frame[name])[0]
    for _, rows in frame.groupby("series"):
        rows = rows.set_index("timestamp").sort_index().asfreq(frequency)
        rows["target"] = rows["target"].fillna(rows["target"].shift(season))
        filled.append(rows.ffill().reset_index())
    return pd.concat(filled, ignore_index=True)
