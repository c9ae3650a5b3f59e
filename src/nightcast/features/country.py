"""For a job without `data.country`: the country whose public holidays the target follows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.calendar import HOLIDAY_TERMS, calendar_of, day_numbers
from nightcast.features.context import FeatureContext
from nightcast.features.holidays import countries, holidays_of_years, subdivisions
from nightcast.features.smoothing import mean_of, median_present, usual_for_week

_MOST_SERIES, _MOST_DAYS = 100, 3 * 365
_UNUSUAL = 3.0
"""In median absolute anomalies."""
_OBSERVED = 0.65
"""The share of a country's holidays that are expected to show in the target."""
_COUNTRIES_IN_DETAIL = 2
_RARE = 0.1
_LEAST_SHARE = 0.02
_LEAST_EVIDENCE = 7.0
"""A log likelihood ratio. There are over 200 countries to choose from, which accounts for 5.5."""


def infer_country(context: FeatureContext) -> str | None:
    """The one whose holidays best match the unusual weekdays, unless chance could explain that.

    It is a subdivision where the country has any, though not always the one that the data is from.
    """
    panel = context.panel
    if not (panel.frequency == "D" or panel.is_sub_daily) or context.calendar["holiday"].any():
        return None
    sample = context.take(slice(None, None, -(-len(panel.series) // _MOST_SERIES)))
    dates = day_numbers(sample.calendar)[:, : panel.end]
    days = np.arange(max(dates.min(), dates.max() - _MOST_DAYS), dates.max() + 1)
    anomalies = _anomalies(_daily_means(sample.panel.target, dates, days))
    judged = ~np.isnan(anomalies) & np.is_busday(days.astype("datetime64[D]"))
    if not judged.any():
        return None
    anomalies = anomalies[judged]
    limit = _UNUSUAL * np.median(np.abs(anomalies))
    evidence = np.array([_evidence(anomalies < -limit), _evidence(anomalies > limit)])
    # Demand falls at the year's end nearly everywhere, so that speaks for no country.
    evidence = np.where(_is_year_end(days[judged]), np.minimum(evidence, 0), evidence)
    known = (_daily_means(v[:, : panel.end], dates, days) for v in sample.panel.known.values())
    # A second calendar beside the job's own flag of holidays makes forecasts worse.
    is_flagged = any(
        (evidence @ _rare_values(median_present(means.T)[judged])).max() >= _LEAST_EVIDENCE
        for means in known
    )
    if is_flagged or np.maximum(evidence, 0).sum(axis=1).max() < _LEAST_EVIDENCE:
        return None
    ranked = partial(_ranked, days=days[judged], anomalies=anomalies, evidence=evidence)
    best = ranked(countries())[:_COUNTRIES_IN_DETAIL]
    return next(iter(ranked([own for code in best for own in subdivisions(code) or [code]])), None)


def describe_country(context: FeatureContext) -> Iterator[str]:
    if country := infer_country(context):
        yield (
            f"The unusual days best match the public holidays of {country}, so the models use "
            "those. Set `data.country` if the demand is elsewhere."
        )


def with_holidays(context: FeatureContext, country: str | None) -> FeatureContext:
    if country is None:
        return context
    terms = calendar_of(context.panel, country)
    return replace(context, calendar={**context.calendar, **{n: terms[n] for n in HOLIDAY_TERMS}})


def _ranked(codes: list[str], days: Ints, anomalies: Floats, evidence: Floats) -> list[str]:
    """Those with enough evidence, by how much their holidays explain as a single effect."""
    years = [day.year for day in days[[0, -1]].astype("datetime64[D]").tolist()]
    explained = {}
    for code in codes:
        holidays = holidays_of_years(code, *years)
        is_holiday = np.isin(days, holidays, kind="table")
        if (evidence @ is_holiday).max() >= _LEAST_EVIDENCE:
            # Those not yet seen count too: each may turn out to be an ordinary day.
            count = np.is_busday(holidays.astype("datetime64[D]")).sum()
            explained[code] = (anomalies @ is_holiday) ** 2 / count
    return sorted(explained, key=explained.__getitem__, reverse=True)


def _daily_means(values: Floats, dates: Ints, days: Ints) -> Floats:
    """[series or 1, day], for consecutive `days`. `dates` holds each value's day."""
    values, dates = np.broadcast_arrays(values, dates)
    rows, columns = np.nonzero(~np.isnan(values) & (dates >= days[0]))
    cells = rows * len(days) + dates[rows, columns] - days[0]
    total, steps = (
        np.bincount(cells, weights, len(values) * len(days)).reshape(-1, len(days))
        for weights in (values[rows, columns], None)
    )
    # The mean of a part of a day says little about the whole.
    is_whole = steps > 0.75 * steps.max(axis=1, keepdims=True)
    return np.asarray(total / np.where(is_whole, steps, np.nan))


def _is_year_end(days: Ints) -> Flags:
    """From 24 December to 2 January."""
    dates = (days + 8).astype("datetime64[D]")
    return np.asarray((dates - dates.astype("datetime64[Y]")).astype(int) < 10)


def _rare_values(values: Floats) -> Flags:
    """The days on which a known column differs from its median, if they are few."""
    differs = np.abs(values - median_present(values)) > 1e-9
    return np.asarray(differs & (differs.mean() < _RARE))


def _anomalies(means: Floats) -> Floats:
    """[day]: the series' mean departure from the same weekday of the weeks around."""
    departures = means - usual_for_week(means, 7)
    size = median_present(np.abs(departures))[:, None] + 0.1 * mean_of(np.abs(departures))
    scaled = (departures / np.where(size > 0, size, np.nan)).T
    return np.where(np.isnan(scaled).all(axis=1), np.nan, mean_of(scaled)[:, 0])


def _evidence(is_unusual: Flags) -> Floats:
    """[day]: the log likelihood ratio of its being a holiday.

    A storm or a lockdown makes a run of unusual days, so each day of a run counts less.
    """
    share = max(is_unusual.mean(), _LEAST_SHARE)
    runs = np.cumsum(~is_unusual)
    length = np.maximum(np.bincount(runs, is_unusual)[runs], 1)
    missed = np.log((1 - _OBSERVED) / (1 - share))
    return np.asarray(np.where(is_unusual, np.log(_OBSERVED / share) / np.sqrt(length), missed))
