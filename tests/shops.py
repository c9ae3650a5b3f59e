"""Made-up demand of a few shops, with all that makes real tables awkward."""

import numpy as np
import pandas as pd

from nightcast.config.load import load_job
from nightcast.data.panel import Panel
from nightcast.models.catalog import MODELS

CATALOG = [name for name in MODELS if name != "chronos"]


def shop_frame(steps, frequency="D", seed=0):
    """Three shops of different sizes, one of which opens late. A twentieth of the rows is lost."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2021-03-01", periods=steps, freq=frequency)
    shape = (1.3 + np.sin(times.hour / 24 * 2 * np.pi)) * np.where(times.day_of_week < 5, 1, 1.6)
    frames = []
    for shop, size, opens in ("north", 200, 0), ("south", 30, 0), ("west", 80, steps // 8):
        temp, offer = random.normal(15, 5, steps), random.choice(["none", "sale"], steps)
        mean = size * shape * (1 + temp / 40) * np.where(offer == "sale", 1.3, 1)
        online, counter = random.poisson(0.3 * mean), random.poisson(0.7 * mean)
        frame = pd.DataFrame({"shop": shop, "time": times, "temp": temp, "offer": offer})
        frame = frame.assign(online=online, counter=counter, sold=online + counter)
        frame["queue"] = np.where(frame["sold"] > np.median(frame["sold"]), "long", "short")
        kept = random.random(steps) > 0.05
        kept[[0, -1]], kept[:opens] = True, False
        frames.append(frame[kept])
    return pd.concat(frames, ignore_index=True).astype(
        dict.fromkeys(["online", "counter", "sold"], float)
    )


def shop_job(horizon=7, origins=4, refit_every=28, data=(), **settings):
    columns = {
        "source": "shops.csv",
        "time": "time",
        "series": "shop",
        "target": "sold",
        "country": "US",
        "known": ["temp", "offer"],
        "observed": ["queue", "online", "counter"],
        "parts": ["online", "counter"],
    }
    return load_job(
        {
            "name": "shops",
            "data": columns | dict(data),
            "forecast": {"horizon": horizon},
            "backtest": {"origins": origins, "refit_every": refit_every},
            "compute": {"workers": 1},
            **settings,
        }
    )


def panel_of(target, start="2024-01-01", frequency="D", seasons=(7,), horizon=7, **fields):
    """A panel straight from a [series, step] array."""
    target = np.atleast_2d(np.asarray(target, float))
    times = pd.date_range(start, periods=target.shape[1] + horizon, freq=frequency, unit="us")
    names = tuple(f"series {number}" for number in range(len(target)))
    return Panel(names, times.to_numpy()[None], target, frequency, seasons, **fields)
