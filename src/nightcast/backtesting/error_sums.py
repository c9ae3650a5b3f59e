"""One model's errors, summed by series and by block: all that its scores and tests need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting import metrics
from nightcast.backtesting.metrics import Sums
from nightcast.config.job import Job


@dataclass(frozen=True, eq=False)
class ErrorSums:
    series: pd.Index
    by_series: Sums
    """`metrics.point_sums`, with the `mean_error` of the mean and RMSSE's `relative_error`."""
    means: Mapping[str, float]
    """Over all rows: the scores of the interval and of the quantiles."""
    by_block: pd.DataFrame
    """The number of `rows`, and the losses of `mae` and of the job's metric."""

    @classmethod
    def of(cls, rows: pd.DataFrame, values: Mapping[str, Floats], job: Job) -> "ErrorSums":
        """`rows` are laid out as `BacktestResult.rows`, and `values` follow them."""
        actual, naive, scale, rms = (
            rows[c].to_numpy() for c in ("actual", "naive", "scale", "rms")
        )
        (groups, series), point = rows["series"].factorize(sort=True), values["forecast"]
        by_series = metrics.point_sums(actual, point, naive, scale, groups)
        relative = metrics.losses("rmsse", actual, point, rms)
        added = {"mean_error": values["mean"] - actual, "relative_error": relative, "rms": rms > 0}
        by_series |= metrics.summed(added, groups)
        bounds = values["lower"], values["upper"]
        terms = metrics.interval_terms(actual, *bounds, job.forecast.interval)
        terms |= metrics.quantile_terms(actual, values, job.forecast.levels)
        own = {"pinball": terms["pinball"], "rmsse": relative}.get(job.metric)
        own = metrics.losses(job.metric, actual, point, scale) if own is None else own
        losses = pd.DataFrame({"rows": 1, "mae": np.abs(point - actual), job.metric: own})
        by_block = losses.groupby(rows["block"].to_numpy()).sum(skipna=False)
        means = {name: float(term.mean()) for name, term in terms.items()}
        return cls(series.astype(str), by_series, means, by_block)

    @classmethod
    def concatenate(cls, parts: Sequence["ErrorSums"], order: pd.Index) -> "ErrorSums":
        """Of partitions that have no series in common, with the series in that `order`."""
        series, rows = (
            parts[0].series.append([p.series for p in parts[1:]]),
            [p.rows for p in parts],
        )
        at = np.argsort(order.get_indexer(series))
        return cls(
            series[at],
            {n: np.concatenate([p.by_series[n] for p in parts])[at] for n in parts[0].by_series},
            {n: float(np.average([p.means[n] for p in parts], None, rows)) for n in parts[0].means},
            pd.concat([part.by_block for part in parts]).groupby(level=0).sum(skipna=False),
        )

    @property
    def rows(self) -> int:
        return int(self.by_block["rows"].sum())

    def mean(self, name: str) -> float:
        """Of one of the sums `by_series`, over all rows."""
        return float(self.by_series[name].sum() / self.rows)

    def mean_by_series(self, name: str) -> pd.Series:
        return pd.Series(self.by_series[name] / self.by_series["rows"], self.series)

    def scores(self) -> dict[str, float]:
        """A score that is undefined is left out. RMSSE is the mean over series, as in M5.

        `mean_bias` is the sum of the means over that of the actuals, less 1.
        """
        sums = self.by_series
        scores: dict[str, float] = metrics.point_scores(metrics.pooled(sums)).iloc[0].to_dict()
        if (usable := sums["rms"] > 0).any():
            squares = sums["relative_error"][usable] / sums["rms"][usable]
            scores["rmsse"] = float(np.sqrt(squares).mean())
        scores |= self.means
        if size := self.mean("absolute_actual"):
            scores["mean_bias"] = self.mean("mean_error") / size
        return scores

    def scores_by_series(self) -> pd.DataFrame:
        return pd.DataFrame({"series": self.series, **metrics.point_scores(self.by_series)})
