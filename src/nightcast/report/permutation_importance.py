"""Permutation importance: how much worse a model gets when one of its inputs is shuffled."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from joblib import cpu_count

from nightcast.arrays import Floats, Ints
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.features.history import History
from nightcast.models.pipeline import TablePipeline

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
    shuffled: Callable[[np.random.Generator], Iterator[tuple[str, Data]]]
    """Each input's name, and the data with that input shuffled."""
    inputs: int

    def importance(self, actual: Floats | None, seconds: float) -> Importances:
        """The rise in mean absolute error, largest first.

        Without `actual`, errors are measured from the model's own unshuffled predictions.
        Raises `TooSlow` if the first prediction shows that the rest would outlast `seconds`.
        """
        started = time.thread_time()
        intact = self.predict(self.data)
        if (time.thread_time() - started) * self.inputs > seconds:
            raise TooSlow
        truth = intact if actual is None else actual
        names, shuffled = zip(*self.shuffled(np.random.default_rng(0)), strict=True)
        with ThreadPoolExecutor(cpu_count()) as pool:
            errors = [_mae(predicted, truth) for predicted in pool.map(self.predict, shuffled)]
        importances = [
            (n, error - _mae(intact, truth)) for n, error in zip(names, errors, strict=True)
        ]
        return sorted(importances, key=lambda rise: -rise[1])


def table_test(model: TablePipeline, table: Table) -> PermutationTest[Table]:
    def shuffled(random: np.random.Generator) -> Iterator[tuple[str, Table]]:
        for name, values in table.known.items():
            yield name, replace(table, known={**table.known, name: random.permutation(values)})

    return PermutationTest(model.predict, table, shuffled, len(table.known))


def panel_test(
    predict: Callable[[FeatureContext, Ints], Floats], context: FeatureContext, origins: Ints
) -> PermutationTest[FeatureContext]:
    """Stand-in values come from the last few seasons, so that even one origin has a choice."""
    context = context.known_at(origins[-1])
    panel, first = context.panel, int(origins[0])
    start = max(first - _SEASONS_BACK * max(panel.seasons[-1], 7), 0)

    def shuffled(random: np.random.Generator) -> Iterator[tuple[str, FeatureContext]]:
        ahead = random.permutation(np.arange(start, panel.end + panel.horizon))[first - start :]
        past = random.permutation(np.arange(start, panel.end))
        terms = {name: _ending(values, ahead) for name, values in context.calendar.items()}
        yield CALENDAR, replace(context, calendar=terms)
        target = _ending(panel.target, past)
        yield (
            RECENT,
            replace(context, panel=replace(panel, target=target), target=History.of(target)),
        )
        for name in panel.known:
            yield (
                name,
                replace(context, panel=replace(panel, known=_with(panel.known, name, ahead))),
            )
        for name in panel.observed:
            observed = _with(panel.observed, name, past)
            histories = {**context.observed, name: History.of(observed[name])}
            yield (
                name,
                replace(context, panel=replace(panel, observed=observed), observed=histories),
            )

    inputs = 2 + len(panel.known) + len(panel.observed)
    return PermutationTest(lambda data: predict(data, origins), context, shuffled, inputs)


def _mae(predicted: Floats, actual: Floats) -> float:
    return float(np.nanmean(np.abs(predicted - actual)))


def _ending(values: Floats, columns: Ints) -> Floats:
    """A copy whose last columns are replaced by `columns`."""
    return np.hstack([values[:, : -len(columns)], values[:, columns]])


def _with(arrays: Mapping[str, Floats], name: str, columns: Ints) -> dict[str, Floats]:
    return {**arrays, name: _ending(arrays[name], columns)}
