"""Small files, written the way users' systems write them, and short ways to read them."""

import numpy as np
import pandas as pd
from click.testing import CliRunner

from nightcast.config.load import load_job
from nightcast.data.load import load


def job_for(source="unused.csv", horizon=None, **data):
    data = {
        "source": source if isinstance(source, dict) else str(source),
        "target": "y",
        "time": "t",
    } | data
    return load_job({"name": "test", "data": data, "forecast": {"horizon": horizon}})


def read(source, as_of=None, forecasting=False, **data):
    """`source` is a path, a query or a frame. The target is `y` and the time `t` unless given."""
    if isinstance(source, pd.DataFrame):
        return load(job_for(**data), source, as_of, forecasting=forecasting)
    return load(job_for(source, **data), as_of=as_of, forecasting=forecasting)


def demand(periods=60, freq="D", start="2023-01-02", seed=0, **columns):
    """A series `y` at times `t`, with a temperature that says little about it."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "t": pd.date_range(start, periods=periods, freq=freq),
            "y": random.integers(500, 3000, periods).astype(float),
            "temp": random.normal(3, 6, periods).round(1),
            **columns,
        }
    )


def shops(**periods):
    """One series for each keyword, all starting on the same day."""
    frames = [demand(n, seed=seed, shop=name) for seed, (name, n) in enumerate(periods.items())]
    return pd.concat(frames, ignore_index=True)


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def horizon_of(panel, series=0):
    """The times to forecast, as ISO 8601."""
    stamps = panel.stamps(np.array([series]), np.arange(panel.end, panel.end + panel.horizon))
    return [stamp.isoformat() for stamp in stamps]


def notes(checked):
    return "\n".join(checked.summary.notes)


def cli(*arguments):
    """Run a command in this process, and return what it prints. Errors are raised."""
    from nightcast.cli.main import cli

    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
