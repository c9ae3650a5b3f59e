"""Compare tonight's data with the last good data, and fall back on that if it is refused."""

import logging

from nightcast.data.load import LoadedData
from nightcast.errors import InputError
from nightcast.monitoring.gate import DataRefusedError, Gate, ValidatedData
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def read_last_good_data(state: JobState, as_of: str | None, accept_data: bool) -> Gate:
    return state.gate(as_of, accept_data)


@stage
def validate(gate: Gate, loaded: LoadedData) -> ValidatedData:
    return gate.validate(loaded)


@stage
def fall_back(gate: Gate, error: InputError | DataRefusedError) -> ValidatedData:
    log.warning("Going on with the last good data")
    return gate.fall_back(error)
