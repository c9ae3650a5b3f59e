"""Timed data as a plain table, for methods that treat rows as exchangeable."""

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.entry import FeatureSet
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.basis import Basis, Cells
from nightcast.features.design import timed_design


def actual_cells(panel: Panel, rows: Ints | slice = slice(None)) -> Cells:
    """The actuals in time order, or those `rows` of them, each as the first step of a forecast."""
    column, series = np.argwhere(~np.isnan(panel.target.T))[rows].T
    return Cells(series, column, np.zeros_like(column))


def flatten(basis: Basis, cells: Cells, features: FeatureSet) -> Table:
    """One row per cell, in the target's own units. With many series, `series` is a code."""
    design = timed_design(basis, cells, features, np.ones(1))
    known, codes = dict(zip(design.names, design.values.T, strict=True)), dict(design.codes)
    if len(basis.panel.series) > 1:
        known["series"], codes["series"] = cells.series.astype(float), basis.panel.series
    return Table(basis.panel.target[cells.series, cells.column], known, codes)
