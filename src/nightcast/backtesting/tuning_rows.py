"""The rows of a table that are given to tuning, and so never rank a tuned entry."""

import pandas as pd

from nightcast.arrays import Flags
from nightcast.data.table import Table


def tuning_rows(table: Table) -> Flags:
    """About half of the rows, chosen by their content.

    So copies of a row stay together, and a row keeps its side when the table grows.
    """
    frame = pd.DataFrame(dict(enumerate([table.target, *table.known.values()])))
    chosen: Flags = pd.util.hash_pandas_object(frame, index=False).to_numpy() < 2**63
    return chosen
