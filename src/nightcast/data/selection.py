"""Which of a source's rows a job uses."""

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.parsing.columns import ColumnParser
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog


def select(raw: RawTable, settings: Data, log: ReadLog) -> RawTable:
    """The rows that the job asks for."""
    if len(raw) < 2:
        found = "only one row" if len(raw) else "a header but no rows"
        raise InputError(f"{raw.title} has {found}. There is nothing to learn from.")
    if not settings.time:
        raw = _without_unlabelled_total(raw, settings, log)
        copies = (
            pd.DataFrame({name: raw.encoded(name)[0] for name in raw.names}).duplicated().to_numpy()
        )
        if settings.drop_copies:
            log.count("Copies of earlier rows dropped", copies.sum())
            raw = raw.keep(~copies)
        else:
            log.count(
                "Copies of earlier rows kept", copies.sum(), "`data.drop_copies: true` drops them."
            )
    if settings.sample and settings.sample.rows < len(raw):
        chosen = pd.Series(range(len(raw))).sample(
            settings.sample.rows, random_state=settings.sample.seed
        )
        log.count("Rows left out of the sample", len(raw) - len(chosen))
        raw = raw.keep(np.isin(np.arange(len(raw)), chosen))
    return raw


def _without_unlabelled_total(raw: RawTable, settings: Data, log: ReadLog) -> RawTable:
    values = ColumnParser(raw, settings, ReadLog())[settings.target[0]].values
    is_total = (
        len(values) > 10 and values[-1] != 0 and np.isclose(np.nansum(values[:-1]), values[-1])
    )
    log.count("Totals and footnotes under the table dropped", is_total)
    return raw.keep(np.arange(len(raw)) < len(raw) - is_total)
