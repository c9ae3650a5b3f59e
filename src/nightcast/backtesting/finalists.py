"""The finalists' backtest on all series of a large job, reduced from its partitions.

Workers write the rows to files, and return only their sums.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.calibrator import backtest_groups
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.partition import (
    Partition,
    PartitionForecast,
    SampleFits,
    forecast_partition,
    score_partition,
)
from nightcast.backtesting.plan import summed_timings
from nightcast.backtesting.result import Method, ModelResult
from nightcast.backtesting.rolling import forecast_of_rows
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues
from nightcast.data.restore import partitions_of
from nightcast.forecast import Forecast, attributes_of
from nightcast.models.distribution import Distribution
from nightcast.partitioned_frame import PartitionedFrame, concatenated
from nightcast.scratch import ScratchFolder
from nightcast.totals.dependence import Dependence
from nightcast.totals.group_history import GroupHistory
from nightcast.totals.hierarchy import Hierarchy
from nightcast.workers import map_partitions, one_thread_each, scratch_folder


@dataclass(frozen=True, eq=False)
class FinalBacktest:
    job: Job
    parts: list[PartitionForecast]
    attributes: pd.DataFrame
    dependences: Mapping[str, list[Dependence]]
    """By the spec's name, for each origin."""
    folder: ScratchFolder

    @classmethod
    def run(
        cls, fits: SampleFits, panel: Panel, remembered: Mapping[int, HorizonValues]
    ) -> "FinalBacktest":
        """`remembered` is by origin, counted from the end."""
        job, partitions = fits.job, partitions_of(panel)
        items = (Partition.of(panel, rows, remembered) for rows in partitions)
        shared = fits, (folder := scratch_folder(job.compute))
        each = map_partitions(
            forecast_partition, items, job.compute, "Partitions", *shared, count=len(partitions)
        )
        dependences = {n: [c.dependence for c in own] for n, own in fits.calibrations.items()}
        backtest = cls(job, list(filter(None, each)), attributes_of(panel), dependences, folder)
        return backtest._reconciled(fits, fits.groups, remembered) if fits.groups else backtest

    @property
    def rows(self) -> int:
        return sum(int(part.is_scored.sum()) for part in self.parts)

    def result(self, sampled: ModelResult, method: Method) -> ModelResult:
        """From that model's result on the sample."""
        job, name = self.job, sampled.name
        if error := next((part.errors[name] for part in self.parts if name in part.errors), None):
            return ModelResult(sampled.spec, method, error=error)
        each = map_partitions(
            score_partition, self.parts, job.compute, "Partitions scored", job, self.folder, name
        )
        frames, parts = zip(*each, strict=True)
        sums = ErrorSums.concatenate(parts, self.attributes.index)
        return replace(
            sampled,
            method=method,
            metrics=sums.scores(),
            timings=summed_timings([sampled.timings, *(p.timings[name] for p in self.parts)]),
            by_origin=partial(self._by_origin, sampled.spec),
            sums=sums,
            stored=PartitionedFrame.concatenate(frames, self.folder),
        )

    def _reconciled(
        self, fits: SampleFits, groups: GroupHistory, remembered: Mapping[int, HorizonValues]
    ) -> "FinalBacktest":
        """With the weight that each origin's calibration has from the sample."""
        sums, end = (part.sums.load() for part in self.parts if part.sums), groups.layout.end
        hierarchy, parts = Hierarchy.of_sums(groups, sums, self.job), self.parts
        known = {end + origin: values for origin, values in remembered.items()}
        with one_thread_each():
            refits = fits.origins.moved(end).refits()
            totals = backtest_groups(hierarchy, refits, known, self.job.seed)
        for name, calibrations in fits.calibrations.items():
            if any(name in part.errors for part in parts):
                continue
            moments = np.full((len(calibrations), 4, len(self.attributes), totals.shape[2]), np.nan)
            for part in parts:
                moments[:, :, part.series] = part.moments[name].load()
            means = moments[:, 0].swapaxes(0, 1)
            for at, calibration in enumerate(calibrations):
                if weight := calibration.reconciler:
                    means[:, at] = hierarchy.reconciled_means(weight, totals[:, at], moments[at])
            parts = [part.with_means(name, means, self.folder) for part in parts]
        return replace(self, parts=parts)

    def _by_origin(self, spec: ModelSpec) -> Iterator[tuple[Forecast, Floats]]:
        for block, dependence in enumerate(self.dependences[spec.name]):
            frames, distributions = [], []
            for part in self.parts:
                is_own = np.asarray((rows := part.rows.load())["block"] == block)
                frames.append(rows[is_own])
                distributions.append(part.distribution(spec.name).take(is_own))
            if len(rows := concatenated(frames)):
                found = Distribution.concatenate(distributions)
                yield forecast_of_rows(self.job, spec, rows, found, self.attributes, dependence)
