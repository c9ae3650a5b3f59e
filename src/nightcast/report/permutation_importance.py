"""Permutation importance: how much worse a model gets when one of its inputs is shuffled."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Compute
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.features.history import History
from nightcast.models.pipeline import TablePipeline
from nightcast.workers import map_partitions

Data = TypeVar("Data", FeatureContext, Table)
Importances = list[tuple[str, float]]

CALENDAR = "Calendar"
RECENT = "Recent actuals"
_SEASONS_BACK = 4


class TooSlow(Exception):
    """The model cannot predict once for every input in the time there is."""


@dataclass(frozen=True, eq=False)
class PermutationTest(Generic[Data]):
    predict: Callable[[Data], Floats]
    data: Data
    inputs: Sequence[str]
    shuffled: Callable[[int], Data]
    """The data with the input at that position shuffled."""

    def importance(self, actual: Floats | None, seconds: float, compute: Compute) -> Importances:
        """The rise in mean absolute error, largest first.

        Without `actual`, errors are measured from the model's own unshuffled predictions.
        Raises `TooSlow` if the first prediction shows that the rest would outlast `seconds`.
        """

        def predictions(inputs: Sequence[int | None]) -> Iterator[tuple[Floats, float]]:
            return map_partitions(PermutationTest._timed, inputs, compute, "Inputs shuffled", self)

        [(intact, spent)] = predictions([None])
        if spent * len(self.inputs) > seconds:
            raise TooSlow
        truth = intact if actual is None else actual
        rises = [
            _mae(own, truth) - _mae(intact, truth)
            for own, _ in predictions(range(len(self.inputs)))
        ]
        return sorted(zip(self.inputs, rises, strict=True), key=lambda rise: -rise[1])

    def _timed(self, shuffled: int | None) -> tuple[Floats, float]:
        started = time.thread_time()
        predicted = self.predict(self.data if shuffled is None else self.shuffled(shuffled))
        return predicted, time.thread_time() - started


def table_test(model: TablePipeline, table: Table) -> PermutationTest[Table]:
    names = list(table.known)

    def shuffled(at: int) -> Table:
        values = np.random.default_rng(at).permutation(table.known[names[at]])
        return replace(table, known={**table.known, names[at]: values})

    return PermutationTest(model.predict, table, names, shuffled)


def panel_test(
    predict: Callable[[FeatureContext, Ints], Floats], context: FeatureContext, origins: Ints
) -> PermutationTest[FeatureContext]:
    """Stand-in values come from the last few seasons, so that even one origin has a choice."""
    context, random = context.known_at(origins[-1]), np.random.default_rng(0)
    panel, first = context.panel, int(origins[0])
    start = max(first - _SEASONS_BACK * max(panel.seasons[-1], 7), 0)
    ahead = random.permutation(np.arange(start, panel.end + panel.horizon))[first - start :]
    past = random.permutation(np.arange(start, panel.end))
    names = [CALENDAR, RECENT, *panel.known, *panel.observed]

    def shuffled(at: int) -> FeatureContext:
        if at == 0:
            terms = {name: _ending(values, ahead) for name, values in context.calendar.items()}
            return replace(context, calendar=terms)
        if at == 1:
            return context.with_target(_ending(panel.target, past))
        if (name := names[at]) in panel.known:
            return replace(context, panel=replace(panel, known=_with(panel.known, name, ahead)))
        observed = _with(panel.observed, name, past)
        histories = {**context.observed, name: History.of(observed[name])}
        return replace(context, panel=replace(panel, observed=observed), observed=histories)

    return PermutationTest(lambda data: predict(data, origins), context, names, shuffled)


def _mae(predicted: Floats, actual: Floats) -> float:
    return float(np.nanmean(np.abs(predicted - actual)))


def _ending(values: Floats, columns: Ints) -> Floats:
    """A copy whose last columns are replaced by `columns`."""
    return np.hstack([values[:, : -len(columns)], values[:, columns]])


def _with(arrays: Mapping[str, Floats], name: str, columns: Ints) -> dict[str, Floats]:
    return {**arrays, name: _ending(arrays[name], columns)}
