"""The history of the groups that are reconciled, as sums that partitions of the series add up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.data.archive import TARGET
from nightcast.data.grid import DAY
from nightcast.data.panel import Panel
from nightcast.data.partitioning import sample
from nightcast.data.restore import with_history
from nightcast.features.context import FeatureContext
from nightcast.totals.groups import Groups

GroupSums = dict[str, Floats]
"""By column: [2, group or 1, step], the sums of the values and how many there were."""
_RECENT_STEPS = 8
_MOST_HYBRID_GROUPS, _MOST_GROUPS = 100, 1_500
"""Their models cost by the group. The smaller groups add little to what their series show."""


@dataclass(frozen=True, eq=False)
class GroupHistory:
    groups: Groups
    """Only series that have begun and not ended are members."""
    layout: Panel
    """One series, for the steps and the columns."""
    shared: frozenset[str]
    """The known columns in which all series have the same values."""

    @classmethod
    def of(cls, panel: Panel, job: Job, partitioned: bool = False) -> "GroupHistory | None":
        """None for a job without totals, and where sums of actuals would mean nothing.

        A `partitioned` panel's groups get as many steps as its sample.
        """
        is_additive = job.data.kind == "amount" and len(panel.times) == 1
        if not (job.forecast.totals and is_additive and len(panel.series) > 1):
            return None
        if job.data.direction:  # Reconciling could move a series against its column.
            return None
        groups = Groups.of(panel.attributes, len(panel.series), job.forecast.totals)
        groups = groups.largest(_MOST_HYBRID_GROUPS if follows_calendar(panel) else _MOST_GROUPS)
        active = 1.0 * (panel.active & (panel.counts > 0))
        groups = replace(groups, members=groups.members.multiply(active[None]).tocsr())
        layout, shared = panel.take(slice(1)), {n for n, v in panel.known.items() if len(v) == 1}
        if partitioned:
            layout = with_history(layout, sample(panel.series, panel.lengths)[1])
        known = {n: v for n, v in layout.known.items() if n in shared or n not in panel.categories}
        return cls(groups, replace(layout, known=known), frozenset(shared))

    def sums(self, panel: Panel, rows: Ints | slice = slice(None)) -> GroupSums:
        """Of the series at those `rows`, which are those of `panel`.

        A series' gap counts as its recent mean, so that it does not look like a fall in the sum.
        """
        members, is_blank = self.groups.members[:, rows], np.isnan(panel.target)
        history = FeatureContext.of(replace(panel, known={}, observed={})).target
        (series, column), filled = np.nonzero(is_blank), panel.target.copy()
        recent = history.mean(series, column, _RECENT_STEPS)
        filled[series, column] = np.where(np.isnan(recent), history.memory(series, column), recent)
        sums = {TARGET: np.array([members @ np.nan_to_num(filled), members @ (1.0 * ~is_blank)])}
        for name in self.layout.known:
            values = panel.known[name]
            whole = sparse.csr_array(np.ones((1, len(values))))
            sums[name] = _sums(whole if name in self.shared else members, values)
        extra = self.layout.end - panel.end  # Partitions differ in length.
        return {
            name: np.pad(own, ((0, 0), (0, 0), (max(extra, 0), 0)))[..., max(-extra, 0) :]
            for name, own in sums.items()
        }

    def panel(self, parts: Iterable[GroupSums]) -> Panel:
        """A series for each group. Its known columns are the means of its members'."""
        sums: GroupSums = {}
        for part in parts:
            sums = {name: own + sums.get(name, 0) for name, own in part.items()}
        (target, counts), layout = sums.pop(TARGET), self.layout
        known = {name: _means(own) for name, own in sums.items()}
        return replace(
            layout,
            series=self.groups.names,
            target=np.where(counts > 0, target, np.nan),
            known={n: np.rint(own) if n in layout.categories else own for n, own in known.items()},
            observed={},
            attributes={},
            ended=frozenset(),
            parts=(),
        )


def follows_calendar(panel: Panel) -> bool:
    """At steps of a day or less, ETS and Theta take a holiday for a new level."""
    return bool(panel.grid.step <= DAY)


def group_means(members: sparse.csr_array, values: Floats) -> Floats:
    """From [1 or series, step] to [1 or group, step]."""
    return values if len(values) == 1 else _means(_sums(members, values))


def _sums(members: sparse.csr_array, values: Floats) -> Floats:
    values = np.broadcast_to(values, (members.shape[1], values.shape[1]))
    return np.array([members @ np.nan_to_num(values), members @ (1.0 * ~np.isnan(values))])


def _means(sums: Floats) -> Floats:
    return np.asarray(sums[0] / np.where(sums[1] > 0, sums[1], np.nan))
