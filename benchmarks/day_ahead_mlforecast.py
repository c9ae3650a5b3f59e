"""mlforecast with the same late actuals and weather issues, refit each morning."""

import numpy as np
import pandas as pd
from accuracy_cases import Case
from accuracy_mlforecast import COLUMNS, forecaster
from day_ahead_inputs import DELAY, MORNINGS, ZONE
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean

_DAY = 48


def with_issued_weather(meters: pd.DataFrame, issues: pd.DataFrame) -> pd.DataFrame:
    """Each step gets the latest issue by 09:00 on the day before. Times are naive, in UTC+11."""
    eve = issues["valid"].dt.tz_localize(None).dt.normalize() - pd.Timedelta(hours=15)
    usable = issues[issues["issued"] <= eve.dt.tz_localize(ZONE)].sort_values("issued")
    hourly = usable.groupby("valid")["temp"].last()
    hours = meters["timestamp"].dt.tz_convert("UTC").dt.floor("h")
    return meters.assign(
        series="victoria",
        temp=hourly.tz_convert("UTC").reindex(hours).to_numpy(),
        local_time=meters["timestamp"].dt.hour + meters["timestamp"].dt.minute / 60,
        timestamp=meters["timestamp"].dt.tz_convert("+11:00").dt.tz_localize(None),
    )


def models(frame: pd.DataFrame) -> dict[str, MLForecast]:
    """The accuracy benchmark's recursive model, and one whose lags all reach across the gap."""
    recursive = forecaster(Case("victoria", frame, _DAY, 1, 1))
    means = {
        4 * _DAY: [RollingMean(_DAY), RollingMean(7 * _DAY), SeasonalRollingMean(_DAY, 7)],
        7 * _DAY: [SeasonalRollingMean(7 * _DAY, 4, min_samples=1)],
    }
    beyond_gap = MLForecast(
        recursive.models,
        freq="30min",
        lags=[days * _DAY for days in (4, 5, 7, 14)],
        lag_transforms=means,
        date_features=["day_of_week", "month", "day_of_year"],
    )
    return {"recursive": recursive, "lags beyond the gap": beyond_gap}


def errors(meters: pd.DataFrame, issues: pd.DataFrame) -> dict[str, float]:
    frame, found = with_issued_weather(meters, issues), {}
    for name, model in models(frame).items():
        missed = []
        for morning in MORNINGS.tz_convert("+11:00").tz_localize(None):
            tomorrow = morning.normalize() + pd.Timedelta(days=1)
            is_past = frame["timestamp"] < morning - DELAY
            ahead = frame[~is_past & (frame["timestamp"] < tomorrow + pd.Timedelta(days=1))]
            model.fit(frame[is_past], static_features=[], dropna=False, **COLUMNS)
            rows = model.predict(len(ahead), X_df=ahead.drop(columns="target"))
            missed.append((rows["forecast"].to_numpy() - ahead["target"].to_numpy())[-_DAY:])
        found[name] = float(np.abs(missed).mean())
    return found
