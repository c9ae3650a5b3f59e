"""What is constant within a series: its key columns and `data.static`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


def read_attributes(
    columns: ColumnParser, rows: Rows, settings: Data, series: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """`Panel.attributes` for those series. A blank cell does not contradict a value."""
    at, attributes = pd.Index(rows.names).get_indexer(series), {}
    any_row = np.full(len(rows.names), -1)
    any_row[rows.series] = rows.sources
    for name in dict.fromkeys([*settings.series, *settings.static]):
        if name in settings.series and len(settings.series) == len(settings.target) == 1:
            attributes[name] = tuple(series)
        elif name in columns.raw.names:
            positions, found = columns.factorise(name)
            labels = np.array([*found, ""], object)
            codes = (
                np.where(any_row >= 0, positions[any_row], -1)
                if name in settings.series
                else _only_code(name, positions, labels, rows)
            )
            attributes[name] = tuple(labels[np.append(codes, -1)[at]])
    return attributes


def with_attributes_from(panel: Panel, rows: Rows, settings: Data) -> Panel:
    attributes = completed_attributes(panel.attributes, panel.series, rows, settings)
    return replace(panel, attributes=attributes)


def completed_attributes(
    attributes: Mapping[str, tuple[str, ...]], series: Sequence[str], rows: Rows, settings: Data
) -> dict[str, tuple[str, ...]]:
    """With the labels that they lack from other rows, such as the planned ones of a new series."""
    if not any("" in labels for labels in attributes.values()):
        return dict(attributes)
    found = read_attributes(ColumnParser(rows.raw, settings, ReadLog()), rows, settings, series)
    return {
        name: tuple(
            own or other for own, other in zip(labels, found.get(name, labels), strict=True)
        )
        for name, labels in attributes.items()
    }


def _only_code(name: str, positions: np.ndarray, labels: np.ndarray, rows: Rows) -> np.ndarray:
    """[series]: its one code, or -1 where all its cells are blank."""
    own, codes = positions.take(rows.sources), np.full(len(rows.names), -1, positions.dtype)
    np.maximum.at(codes, rows.series, own)
    if (differs := (own >= 0) & (own != codes.take(rows.series))).any():
        row = differs.argmax()
        series = rows.series[row]
        raise InputError(
            f"The static column {name!r} changes within the series {rows.names[series]!r}: it is "
            f"{labels[own[row]]!r} in {rows.where(row)}, and {labels[codes[series]]!r} elsewhere. "
            "Correct it, or list the column under `data.known`."
        )
    return codes
