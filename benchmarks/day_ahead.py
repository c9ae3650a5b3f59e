"""A day-ahead job on Victoria's load, with late actuals and weather as it was forecast.

python benchmarks/day_ahead.py live DATA [MODEL]
python benchmarks/day_ahead.py mlforecast DATA
python benchmarks/day_ahead.py join DATA
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from day_ahead_inputs import DELAY, MORNINGS, ZONE, feeds, victoria, weather_issues

import nightcast
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.servers.endpoints import password
from nightcast.servers.launchers import temporary_prefect
from nightcast.workspace import Workspace


def job(model: str = "naive", weather: object = None, **sections: object) -> dict:
    join = [] if weather is None else [{"source": weather, "time": "valid", "issued": "issued"}]
    data = {"time": "timestamp", "target": "target", "timezone": ZONE, "delay": "2D", "join": join}
    return {
        "name": "victoria",
        "data": data | {"known": ["holiday", "temp"]},
        "forecast": {"issue_at": "09:00", "start": "next_day"},
        "models": [model],
        **sections,
    }


def mae(rows: pd.DataFrame) -> float:
    return float((rows["forecast"] - rows["actual"]).abs().mean())


def live(data: Path, model: str = "hybrid") -> None:
    """Each morning gets only the rows that had arrived, and runs the whole flow."""
    meters, issues = feeds(data)
    published, alerts = [], 0
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        with temporary_prefect(workspace, lambda _: None) as url:
            secret = password(workspace)
            os.environ.update(
                NIGHTCAST_HOME=folder, PREFECT_API_URL=url, PREFECT_API_AUTH_STRING=secret
            )
            for now in MORNINGS:
                arrived = meters.assign(
                    target=meters["target"].where(meters["timestamp"] < now - DELAY)
                )
                night = nightcast.run(
                    job(model, issues[issues["issued"] <= now]), data=arrived, as_of=now
                )
                published.append(night.forecast)
                alerts += len(night.alerts)
                print(f"{now:%F}", *(alert.message for alert in night.alerts), file=sys.stderr)
    actuals = meters.rename(columns={"timestamp": "time", "target": "actual"})
    rows = pd.concat(published).merge(actuals, on="time")
    covered = rows["actual"].between(rows["lower"], rows["upper"]).mean()
    print(f"Live: MAE {mae(rows):.1f} on {len(rows)} rows, coverage {covered:.0%}, {alerts} alerts")

    stop, same = rows["time"].max() + pd.Timedelta(hours=10), {"origins": len(MORNINGS)}
    recorded, instant = victoria(data), job(model, backtest=same, forecast={})
    del instant["data"]["delay"]
    backtests = {
        "Backtest": (job(model, issues, backtest=same), meters[meters["timestamp"] < stop]),
        "With recorded weather": (
            job(model, backtest=same),
            recorded[recorded["timestamp"] < stop],
        ),
        "With that and no gap": (instant, recorded[recorded["timestamp"] <= rows["time"].max()]),
    }
    for name, (settings, frame) in backtests.items():
        scored = nightcast.backtest(settings, data=frame).forecasts()
        assert scored["time"].tolist() == rows["time"].tolist()
        print(f"{name}: MAE {mae(scored):.1f}; live is {mae(rows) / mae(scored) - 1:+.1%}")


def mlforecast(data: Path) -> None:
    from day_ahead_mlforecast import errors

    for name, error in errors(*feeds(data)).items():
        print(f"mlforecast, {name}: MAE {error:.1f}")


def join(data: Path) -> None:
    """A year of hourly load is read with its recorded weather, and with hourly issues from CSV."""
    table = victoria(data).set_index("timestamp").resample("h").mean()[-8760 - 48 :]
    issues = weather_issues(table["temp"], range(24))
    with tempfile.TemporaryDirectory() as folder:
        issues.to_csv(file := Path(folder, "weather.csv"), index=False)
        for name, weather in ("Without the join", None), (f"With {len(issues):,} rows", str(file)):
            frame = table.drop(columns=["temp"] if weather else [])
            times = []
            for _ in range(3):
                started, cpu = time.perf_counter(), time.process_time()
                load(load_job(job(weather=weather)), frame)
                times.append((time.perf_counter() - started, time.process_time() - cpu))
            print(name, *(f"{wall:.2f} s ({cpu:.2f} CPU s)" for wall, cpu in times))


if __name__ == "__main__":
    {"live": live, "mlforecast": mlforecast, "join": join}[sys.argv[1]](
        Path(sys.argv[2]), *sys.argv[3:]
    )
