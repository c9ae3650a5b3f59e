"""Data for the page's scripts as gzip in base64: small, and inert inside HTML."""

import base64
import gzip
import json
from typing import Any

import numpy as np

from nightcast.report.charts import Chart

_FAST = 2


def pack(content: object) -> str:
    """`{content, arrays}`. Arrays are binary, stored once each, and referred to by position."""
    arrays: dict[tuple[bytes, bool], int] = {}

    def plain(value: Chart | np.ndarray | np.generic) -> Any:
        if isinstance(value, Chart):
            return vars(value)
        is_time = value.dtype.kind == "M"
        numbers = value.astype("datetime64[ms]").astype("<f8") if is_time else value
        if isinstance(value, np.generic):
            return numbers.item()
        binary = (numbers if is_time else numbers.astype("<f4")).tobytes()
        return {"stored": arrays.setdefault((binary, is_time), len(arrays))}

    text = json.dumps(content, default=plain, allow_nan=False, check_circular=False)
    stored = json.dumps([[base64.b64encode(binary).decode(), wide] for binary, wide in arrays])
    document = f'{{"content": {text}, "arrays": {stored}}}'
    return base64.b64encode(gzip.compress(document.encode(), _FAST, mtime=0)).decode()
