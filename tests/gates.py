"""The data gate, some time after a night on given data."""

import numpy as np

from nightcast.config.load import load_job
from nightcast.data.load import LoadedData
from nightcast.monitoring.gate import Gate, GoodData

A_NIGHT = np.timedelta64(24, "h")


def gate_after(good, waited=A_NIGHT, restored=(), **data):
    job = load_job({"name": "j", "data": {"time": "time", "target": "y", **data}})
    last = GoodData(good, None, str(np.datetime64("now") - waited), restored=dict(restored))
    return Gate(job, last, None)


def validated(new, good, waited=A_NIGHT, **data):
    return gate_after(good, waited, **data).validate(LoadedData(new, None))


def nights(first, *later):
    """What the gate makes of each panel in turn."""
    good, restored, results = first, (), []
    for new in later:
        results.append(gate_after(good, restored=restored).validate(LoadedData(new, None)))
        good, restored = results[-1].data, results[-1].good.restored
    return results
