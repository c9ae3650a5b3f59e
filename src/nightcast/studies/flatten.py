"""Timed data as a plain table, for methods that treat rows as exchangeable."""

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.model import FeatureSet
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.design import timed_design


def index_of_actuals(panel: Panel, rows: Ints | slice = slice(None)) -> ForecastIndex:
    """The actuals in time order, or those `rows` of them, each as the first step of a forecast."""
    column, series = np.argwhere(~np.isnan(panel.target.T))[rows].T
    return ForecastIndex(series, column, np.zeros_like(column))


def flatten(context: FeatureContext, index: ForecastIndex, features: FeatureSet) -> Table:
    """One row per cell, in the target's own units. With many series, `series` is a code."""
    design = timed_design(context, index, features, np.ones(1))
    known, codes = dict(zip(design.names, design.values.T, strict=True)), dict(design.codes)
    if len(context.panel.series) > 1:
        known["series"], codes["series"] = index.series.astype(float), context.panel.series
    return Table(context.panel.target[index.series, index.column], known, codes)
