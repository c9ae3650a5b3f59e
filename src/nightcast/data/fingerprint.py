"""A digest of the values a model can see, whatever file they came from."""

import hashlib

import numpy as np

from nightcast.data.panel import Panel
from nightcast.data.table import Table


def fingerprint(data: Panel | Table) -> str:
    arrays: list[tuple[str, np.ndarray]] = [("target", data.target), *sorted(data.known.items())]
    labels: list[object] = [sorted(data.categories.items())]
    if isinstance(data, Panel):
        arrays += [("times", data.times.view(np.int64)), *sorted(data.observed.items())]
        labels += [data.series, data.frequency, data.timezone, sorted(data.ended)]
        labels += [sorted(data.attributes.items())]
        labels += [(file.path.name, file.series) for file in data.archive.files]
    digest = hashlib.sha256(repr(labels).encode())
    for name, values in arrays:
        digest.update(f"{name}{values.shape}".encode())
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:16]
