"""Cells that hold a time or a part of one, as clean text or as numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Floats
from nightcast.errors import InputError
from nightcast.io.column_types import MISSING
from nightcast.io.raw_table import RawTable, clean_text


def time_text(column: pa.Array) -> pd.Series:
    """Cleaned text, with missing markers blank and whole numbers written as such."""
    text = clean_text(column).str.normalize("NFKC").str.replace(r"^(\d{4,})\.0$", r"\1", regex=True)
    return text.mask(text.str.lower().isin(MISSING | {"nat"}), "")


def read_part(raw: RawTable, name: str, low: float, high: float) -> Floats:
    rows, text = raw.distinct(name)
    values = pd.to_numeric(text, errors="coerce").fillna(month_numbers(text))
    if (wrong := (~values.between(low, high) & (text != "")).to_numpy()[rows]).any():
        raise InputError(
            f"{raw.quote(name, wrong.argmax())}, "
            f"but this part of `data.time` runs from {low} to {int(high)}."
        )
    return np.asarray(values, float)[rows]


def month_numbers(text: pd.Series) -> pd.Series:
    return pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
