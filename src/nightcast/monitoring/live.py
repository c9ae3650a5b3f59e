"""How published forecasts did, once their actuals arrived."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.models.naive import SeasonalNaive
from nightcast.numerals import number
from nightcast.run_result import Alert

_RECENT_NIGHTS = 7
_FEWEST_NIGHTS = 3
_FEWEST_ROWS = 24
_SUSTAINED, _SUDDEN = 1.75, 4.0
_COVERAGE_LOST = 0.25
_SERIES_AT_ONCE = 3_000


@dataclass(frozen=True, eq=False)
class LiveScores:
    nights: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As `by_night` gives them."""
    latest: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The scored rows of the last batch that has any."""
    overrides: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The scored rows that a planner changed."""

    @classmethod
    def of(cls, published: Iterable[pd.DataFrame], panel: Panel, since: str | None) -> "LiveScores":
        """From batches of whole nights, oldest first, of which only one is held at a time."""
        found = cls()
        for issued in published:
            rows = with_actuals(issued[issued["night"] >= since] if since else issued, panel)
            if len(rows):
                changed = rows.dropna(subset="replaced") if "replaced" in rows else None
                nights = pd.concat([found.nights, by_night(rows)], ignore_index=True)
                found = cls(nights, rows, pd.concat([found.overrides, changed]))
        return found


def with_actuals(issued: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """The published rows that can be scored, with their `actual` and the `naive` forecast."""
    series = panel.rows_of(issued["series"])
    columns, origins = (panel.locate(series, issued[name]) for name in ("time", "origin"))
    if panel.delivery:  # The naive forecast must cross the same gap.
        stops = pd.Series(columns).groupby(origins).transform("max").to_numpy() + 1
        origins = np.where(origins >= 0, stops - panel.horizon, -1)
    scorable = (series >= 0) & (origins >= 0) & (origins <= columns) & (columns < panel.end)
    scorable &= columns - origins < panel.horizon
    issued, series, columns, origins = (x[scorable] for x in (issued, series, columns, origins))
    distinct, at = np.unique(origins, return_inverse=True)
    naive = _naive(panel, distinct)[series, at, columns - origins]
    scored = issued.assign(actual=panel.target[series, columns], naive=naive)
    return scored.dropna(subset="actual").reset_index(drop=True)


def _naive(panel: Panel, origins: Ints) -> Floats:
    """[series, origin, step]."""
    panel, starts = (
        replace(panel, known={}, observed={}),
        range(0, len(panel.series), _SERIES_AT_ONCE),
    )
    parts = (panel.take(slice(start, start + _SERIES_AT_ONCE)) for start in starts)
    return np.concatenate([SeasonalNaive().predict(FeatureContext.of(p), origins) for p in parts])


def by_night(live: pd.DataFrame) -> pd.DataFrame:
    """`night, rows, mae, bias, coverage, naive_mae`, oldest first.

    Each quantile adds the share of actuals `below_` it, and its `pinball_` loss.
    """
    error = live["forecast"] - live["actual"]
    rows = live[["night"]].assign(
        mae=error.abs(),
        bias=error,
        coverage=live["actual"].between(live["lower"], live["upper"]),
        naive_mae=(live["naive"] - live["actual"]).abs(),
    )
    levels = {name: float(name[1:]) for name in live if re.fullmatch(r"q0\.\d+", name)}
    for name, level in levels.items():  # A night from before the job asked for it has none.
        missed = live["actual"] - live[name]
        rows[f"below_{name}"] = (missed <= 0).where(missed.notna()).astype(float)
        rows[f"pinball_{name}"] = np.maximum(level * missed, (level - 1) * missed)
    nights = rows.groupby("night")
    return nights.mean().assign(rows=nights.size()).reset_index()


def summarise(nights: pd.DataFrame) -> dict[str, float]:
    recent = nights.tail(4 * _RECENT_NIGHTS)
    values = recent.filter(regex="^(mae|coverage|below_.*|pinball_.*)$").dropna(axis=1, how="all")
    weights = values.notna().mul(recent["rows"], axis=0)
    scores: dict[str, float] = ((values * weights).sum() / weights.sum()).to_dict()
    return scores | {"nights": len(recent), "last_mae": float(recent["mae"].iloc[-1])}


def score_overrides(live: pd.DataFrame) -> dict[str, float]:
    """How many `overrides` have an actual, their MAE, and that of the values they replaced."""
    if not {"override", "replaced"} <= set(live) or (rows := live.dropna(subset="replaced")).empty:
        return {}
    errors = rows[["override", "replaced"]].sub(rows["actual"], axis=0).abs()
    return {"overrides": len(rows), **errors.mean().add_suffix("_mae").to_dict()}


def live_alerts(nights: pd.DataFrame, backtest_mae: float, interval: float) -> Iterator[Alert]:
    """Sustained error is judged on the median night, so that one storm alerts once."""
    recent, last = _latest(nights, _RECENT_NIGHTS), nights.iloc[-1]
    against = f"against {number(backtest_mae)} in the backtest"
    if len(recent) >= _FEWEST_NIGHTS and recent["mae"].median() > _SUSTAINED * backtest_mae > 0:
        typical = f"{number(recent['mae'].median())} over the last {len(recent)} nights"
        yield Alert("error", f"Live error is high: a typical MAE of {typical}, {against}.")
    elif last["rows"] >= _FEWEST_ROWS // 2 and last["mae"] > _SUDDEN * backtest_mae > 0:
        missed = number(last["mae"])
        yield Alert("error", f"The last forecast missed badly: MAE {missed}, {against}.")
    recent = _latest(nights, 2 * _RECENT_NIGHTS)
    if len(recent) >= _RECENT_NIGHTS:
        covered = np.average(recent["coverage"], weights=recent["rows"])
        if covered < interval - _COVERAGE_LOST:
            held = f"{covered:.0%} of actuals over the last {len(recent)} nights"
            yield Alert("coverage", f"The {interval:.0%} interval has covered only {held}.")


def _latest(nights: pd.DataFrame, count: int) -> pd.DataFrame:
    """At least `count` nights where there are that many, and enough rows to judge, or none."""
    rows = nights["rows"][::-1].cumsum().to_numpy()
    needed = int(np.searchsorted(rows, _FEWEST_ROWS)) + 1
    return nights.tail(max(count, needed) if needed <= len(nights) else 0)
