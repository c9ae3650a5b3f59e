"""Scripts and chart data as gzip in base64: a third of the size, and inert inside HTML."""

import base64
import gzip
import json
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from nightcast.report.charts import Chart

_FAST = 2


def packed_library() -> str:
    """plotly.js, as the installed Plotly ships it."""
    script = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return _squeeze(Path(str(script)).read_bytes())


def pack(views: Sequence[Sequence[Chart]]) -> str:
    """`{views, arrays}`. Arrays are binary, stored once each, and referred to by position."""
    arrays: dict[int, tuple[int, np.ndarray]] = {}

    def refer(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return {"stored": arrays.setdefault(id(value), (len(arrays), value))[0]}

    specs = [
        [{"data": chart.traces, "layout": chart.layout, "height": chart.height} for chart in view]
        for view in views
    ]
    text = json.dumps(specs, default=refer, allow_nan=False)
    stored = json.dumps([_binary(array) for _, array in arrays.values()])
    return _squeeze(f'{{"views": {text}, "arrays": {stored}}}'.encode())


def _binary(array: np.ndarray) -> dict[str, Any]:
    is_time = array.dtype.kind == "M"
    numbers = array.astype("datetime64[ms]").astype("<f8") if is_time else array.astype("<f4")
    data = base64.b64encode(numbers.tobytes()).decode()
    return {"time": is_time, "shape": array.shape, "data": data}


def _squeeze(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, _FAST, mtime=0)).decode()
