"""What the speed benchmark compares with. Each runs as a process, by its name."""

import os
import sys

import nightcast  # Switches both frameworks' telemetry off.

os.environ["PREFECT_HOME"] = "prefect"
os.environ["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "300"


def empty_flow() -> None:
    """Imports the libraries and opens both stores."""
    import mlflow
    import sklearn.ensemble  # noqa: F401
    import xgboost  # noqa: F401
    from prefect import flow

    @flow
    def empty() -> None:
        mlflow.set_tracking_uri("sqlite:///mlflow.db")
        mlflow.set_experiment("empty")

    empty()


def obvious_script(hours: str) -> None:
    """Five models on one-hot columns of `hour.csv`, one holdout, each logged to MLflow."""
    import mlflow
    import pandas as pd
    from prefect import flow, task
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_absolute_error
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures
    from xgboost import XGBRegressor

    codes = ["season", "mnth", "yr", "workingday", "weathersit", "weekday", "holiday", "hr"]

    @task
    def features() -> list:
        frame = pd.read_csv(hours)
        inputs = pd.get_dummies(frame[["temp", "hum", "windspeed", *codes]], columns=codes)
        return train_test_split(inputs.astype(float), frame["cnt"], test_size=0.2, shuffle=False)

    @task
    def train(name: str, model: object, split: list) -> None:
        with mlflow.start_run(run_name=name):
            model.fit(split[0], split[2])
            mlflow.log_metric("mae", mean_absolute_error(split[3], model.predict(split[1])))
            mlflow.sklearn.log_model(model, name="model", serialization_format="cloudpickle")

    @flow
    def obvious() -> None:
        mlflow.set_tracking_uri("sqlite:///mlflow.db")
        mlflow.set_experiment("obvious")
        split = features()
        train("linear", LinearRegression(), split)
        train("polynomial", make_pipeline(PolynomialFeatures(2), LinearRegression()), split)
        train("gbr", GradientBoostingRegressor(), split)
        train("forest", RandomForestRegressor(), split)
        train("xgboost", XGBRegressor(), split)

    obvious()


def last_day(name: str, file: str) -> None:
    """One fit and one forecast of many series' last 24 hours. Prints its seconds and MAE."""
    import time

    import numpy as np
    import pandas as pd

    frame = pd.read_parquet(file)
    tested = frame["timestamp"] > frame["timestamp"].max() - pd.Timedelta(hours=24)
    actual, frame = frame.loc[tested, "target"].to_numpy(), frame[~tested]
    if name == "mlforecast":
        from accuracy_cases import Case
        from accuracy_mlforecast import COLUMNS, forecaster

        model = forecaster(Case("many", frame, 24, 1, 1), threads=os.cpu_count())
        started = time.perf_counter()
        forecast = model.fit(frame, static_features=[], **COLUMNS).predict(24)["forecast"]
    else:
        model = nightcast.Forecaster(
            name, time="timestamp", series="series", target="target", horizon=24
        )
        started = time.perf_counter()
        forecast = model.fit(frame).predict().point
    print(time.perf_counter() - started, np.abs(np.maximum(forecast, 0) - actual).mean())


def python_api(job: str) -> None:
    nightcast.backtest(job)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
