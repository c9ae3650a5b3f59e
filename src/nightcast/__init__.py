"""Tomorrow's demand forecast every morning.

The functions here do what the commands of the same names do. Each is imported on first use.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from nightcast.environment import apply_defaults
from nightcast.errors import InputError, NightcastError

if TYPE_CHECKING:
    from nightcast.backtesting.local import backtest
    from nightcast.flows.launch import analyse, run, tune
    from nightcast.store.issue import predict

__all__ = ["InputError", "NightcastError", "analyse", "backtest", "predict", "run", "tune"]

_HOMES = {
    "analyse": "flows.launch",
    "backtest": "backtesting.local",
    "predict": "store.issue",
    "run": "flows.launch",
    "tune": "flows.launch",
}

apply_defaults()
logging.getLogger(__name__).setLevel(logging.INFO)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
