"""Amazon's pretrained Chronos-2, zero-shot."""

import threading
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.data.panel import pick
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext

_BATCH = 32
_loading = threading.Lock()


class Chronos:
    """Forecasts the median from the last `context` steps, the known columns and the holidays.

    `checkpoint` is a Hugging Face name or a folder. The weights are never part of a pickle.
    """

    def __init__(
        self,
        checkpoint: str = "amazon/chronos-2",
        context: int = 2048,
        features: FeatureSet | None = None,
    ) -> None:
        if find_spec("chronos") is None:
            raise InputError("The model 'chronos' needs an extra: pip install 'nightcast[chronos]'")
        self.checkpoint, self.context = checkpoint, context
        self.columns = features.columns if features else None

    def fit(self, context: FeatureContext) -> Self:
        self.known_ = [n for n in context.panel.known if self.columns is None or n in self.columns]
        self.holidays_ = bool(context.calendar["holiday"].any())
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return self.quantiles(context, origins, [0.5])[..., 0]

    def quantiles(self, context: FeatureContext, origins: Ints, levels: Sequence[float]) -> Floats:
        """[series, origin, step, level], NaN where a series has not started."""
        with _loading:
            pipeline = _pipeline(self.checkpoint)
        forecast = np.full((*context.index(origins).shape, len(levels)), np.nan)
        pairs = product(range(len(context.panel.series)), range(len(origins)))
        started = [(s, o) for s, o in pairs if context.target.counts[s, origins[o]]]
        for first in range(0, len(started), _BATCH):
            batch = started[first : first + _BATCH]
            quantiles, _ = pipeline.predict_quantiles(
                [self._task(context, series, origins[origin]) for series, origin in batch],
                prediction_length=context.panel.horizon,
                quantile_levels=list(levels),
                batch_size=_BATCH,
            )
            for at, values in zip(batch, quantiles, strict=True):
                forecast[at] = values[0].numpy()
        return forecast

    def _task(self, context: FeatureContext, series: int, origin: int) -> dict[str, Any]:
        """One series at one origin, as Chronos takes it."""
        panel, row = context.panel, np.array(series)
        start = max(origin - self.context, int(np.argmax(context.target.counts[series] > 0)) - 1)
        columns = np.arange(start, origin + panel.horizon)
        known = {name: pick(panel.known[name], row, columns) for name in self.known_}
        for name in known.keys() & panel.categories.keys():
            known[name] = known[name].astype(str)  # Chronos tells codes from numbers by type.
        if self.holidays_:
            known["public holiday"] = pick(context.calendar["holiday"], row, columns)
        return {
            "target": panel.target[series, start:origin],
            "past_covariates": {name: v[: -panel.horizon] for name, v in known.items()},
            "future_covariates": {name: v[-panel.horizon :] for name, v in known.items()},
        }


@cache
def _pipeline(checkpoint: str) -> Any:
    import torch
    from chronos import Chronos2Pipeline

    import_module("transformers.utils.logging").disable_progress_bar()
    torch.set_num_threads(1)
    return Chronos2Pipeline.from_pretrained(checkpoint, device_map="cpu")
