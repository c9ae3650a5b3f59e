"""Which of a source's rows a job uses."""

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.cells import Cells
from nightcast.data.ledger import Ledger
from nightcast.data.parsing.columns import Columns
from nightcast.errors import InputError


def select(cells: Cells, spec: Data, ledger: Ledger) -> Cells:
    """The rows that the job asks for."""
    if len(cells) < 2:
        found = "only one row" if len(cells) else "a header but no rows"
        raise InputError(f"{cells.title} has {found}. There is nothing to learn from.")
    if not spec.time:
        cells = _without_unlabelled_total(cells, spec, ledger)
        copies = (
            pd.DataFrame({name: cells.encoded(name)[0] for name in cells.names})
            .duplicated()
            .to_numpy()
        )
        if spec.drop_copies:
            ledger.count("Copies of earlier rows dropped", copies.sum())
            cells = cells.keep(~copies)
        else:
            ledger.count(
                "Copies of earlier rows kept", copies.sum(), "`data.drop_copies: true` drops them."
            )
    if spec.sample and spec.sample.rows < len(cells):
        chosen = pd.Series(range(len(cells))).sample(
            spec.sample.rows, random_state=spec.sample.seed
        )
        ledger.count("Rows left out of the sample", len(cells) - len(chosen))
        cells = cells.keep(np.isin(np.arange(len(cells)), chosen))
    return cells


def _without_unlabelled_total(cells: Cells, spec: Data, ledger: Ledger) -> Cells:
    values = Columns(cells, spec, Ledger())[spec.target[0]].values
    is_total = (
        len(values) > 10 and values[-1] != 0 and np.isclose(np.nansum(values[:-1]), values[-1])
    )
    ledger.count("Totals and footnotes under the table dropped", is_total)
    return cells.keep(np.arange(len(cells)) < len(cells) - is_total)
