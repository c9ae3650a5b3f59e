"""Which of many known columns move with the target. The others would only add noise and time."""

from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.features.short_run import short_run
from nightcast.features.smoothing import mean_of

MANY_COLUMNS = 24
_CELLS, _STEPS = 30_000, 15_000
_MOST_LABELS = 8
_MOST_TERMS = 100
_MARGIN = 0.3
"""Standard errors beyond what the best of as many random columns would reach."""


def screen_columns(panel: Panel, names: list[str]) -> list[str]:
    """By forward selection, strongest first, so that a weak effect shows beside a strong one."""
    steps = min(panel.end, _STEPS)
    sample = panel.take(slice(None, None, -(-len(panel.series) * steps // _CELLS)))
    target, season = sample.target[:, -steps:], panel.seasons[-1]
    present = ~np.isnan(target)
    errors = short_run(target, present, season)
    errors = (errors / (np.sqrt(mean_of(errors**2, present)) + 1e-300))[present]
    owners, terms = [], []
    for name in names:
        values = sample.known[name][:, panel.end - steps : panel.end]
        for term in _terms(values, name in panel.categories):
            owners.append(name)
            terms.append(short_run(term, present, season)[present].astype(np.float32))
    chosen = _select(np.array(terms), errors) if terms and len(errors) else []
    return list(dict.fromkeys(owners[at] for at in chosen))


def _terms(values: Floats, is_categorical: bool) -> Iterator[Floats]:
    """A flag for each common label, or a straight and a V-shaped effect."""
    if is_categorical:
        labels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        yield from (1.0 * (values == label) for label in labels[np.argsort(-counts)][:_MOST_LABELS])
    else:
        centred = values - mean_of(values)
        centred /= np.sqrt(mean_of(centred**2)) + 1e-9 * mean_of(np.abs(values)) + 1e-300
        yield from (centred, np.abs(centred))


def _select(terms: Floats, errors: Floats) -> Iterator[int]:
    """Orthogonal matching pursuit, until the best remaining term could be chance."""
    terms /= np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-3)
    least, basis = np.sqrt(2 * np.log(len(terms))) + _MARGIN, np.empty((0, len(errors)))
    for _ in range(min(_MOST_TERMS, len(errors) // 4)):
        scores = np.abs(terms @ errors.astype(np.float32))
        if not scores.max() > least * errors.std() + 1e-4:
            return
        yield int(scores.argmax())
        new = terms[scores.argmax()] - (basis @ terms[scores.argmax()]) @ basis
        basis = np.vstack([basis, new / np.linalg.norm(new)])
        errors = errors - (basis[-1] @ errors) * basis[-1]
