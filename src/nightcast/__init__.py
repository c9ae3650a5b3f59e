"""Tomorrow's demand forecast every morning.

`Forecaster` fits and predicts in memory. The functions do what the commands of the same names do.
Each is imported on first use.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from nightcast.environment import apply_defaults
from nightcast.errors import InputError, NightcastError

if TYPE_CHECKING:
    from nightcast.champion import predict
    from nightcast.flows.launch import analyse, run, tune
    from nightcast.forecast import Forecast
    from nightcast.forecaster import Forecaster, backtest
    from nightcast.run_result import RunResult

__all__ = [
    "Forecast",
    "Forecaster",
    "InputError",
    "NightcastError",
    "RunResult",
    "analyse",
    "backtest",
    "predict",
    "run",
    "tune",
]

_MODULES = {
    "Forecast": "forecast",
    "Forecaster": "forecaster",
    "RunResult": "run_result",
    "analyse": "flows.launch",
    "backtest": "forecaster",
    "predict": "champion",
    "run": "flows.launch",
    "tune": "flows.launch",
}

apply_defaults()
logging.getLogger(__name__).setLevel(logging.INFO)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
