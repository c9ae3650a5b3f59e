"""The sample, its least-squares fit, and whether a Gaussian of constant spread suits it."""

import numpy as np
import pandas as pd
from scipy import stats

from nightcast.arrays import Floats
from nightcast.models.moments import Moments
from nightcast.studies.bayes.observations import Observations

_SIGNIFICANT = 0.05


def describe_sample(observations: Observations) -> dict[str, pd.DataFrame]:
    columns = [observations.target_name, *observations.names]
    values = np.column_stack([observations.target, observations.values])
    sample = pd.DataFrame(values).agg(["mean", "std", "min", "max"]).T.rename(columns={"std": "sd"})
    correlations = pd.DataFrame(np.atleast_2d(np.corrcoef(values.T)), columns=columns)
    for table in sample, correlations:
        table.insert(0, "column", columns, allow_duplicates=True)
    return {"sample": sample, "correlations": correlations}


def least_squares(observations: Observations, moments: Moments) -> pd.DataFrame:
    """Estimates with 95% confidence intervals: Student's t for weights, chi-squared for σ."""
    coefficients, means = moments.least_squares(), moments.means[:-1]
    freedom = moments.weight - len(coefficients) - 1
    sigma = np.sqrt(moments.squared_error(coefficients) / freedom)
    inverse = moments.whitener @ moments.whitener.T
    errors = sigma * np.sqrt(
        np.append(1 + means @ inverse @ means, np.diag(inverse)) / moments.weight
    )
    weights = np.append(moments.intercept(coefficients), coefficients)
    margin = stats.t.ppf(0.975, freedom) * errors
    sigma_low, sigma_high = sigma * np.sqrt(freedom / stats.chi2.ppf([0.975, 0.025], freedom))
    return pd.DataFrame(
        {
            "parameter": observations.parameters,
            "estimate": np.append(weights, sigma),
            "standard_error": np.append(errors, sigma / np.sqrt(2 * freedom)),
            "low": np.append(weights - margin, sigma_low),
            "high": np.append(weights + margin, sigma_high),
        }
    )


def checks(observations: Observations, moments: Moments) -> pd.DataFrame:
    rows = [
        ("breusch_pagan", *_breusch_pagan(observations, moments)),
        ("dispersion", *_dispersion(observations.target)),
    ]
    return pd.DataFrame(rows, columns=["check", "value", "p_value", "reading"])


def _breusch_pagan(observations: Observations, moments: Moments) -> tuple[float, float, str]:
    """Koenker's form, which does not assume normal errors: rows × R² of the squared residuals."""
    coefficients, values = moments.least_squares(), observations.values
    if (
        not len(coefficients)
        or moments.squared_error(coefficients) < 1e-12 * moments.products[-1, -1]
    ):
        return np.nan, np.nan, "Not tested: there are no features, or no errors."
    residuals = observations.target - values @ coefficients - moments.intercept(coefficients)
    squares = Moments.of(values, residuals**2)
    explained = squares.least_squares() @ squares.products[:-1, -1]
    statistic = float(explained / squares.deviations[-1] ** 2)
    p_value = float(stats.chi2.sf(statistic, len(coefficients)))
    if p_value < _SIGNIFICANT:
        return statistic, p_value, "The errors' spread changes with the features; one σ is rough."
    return statistic, p_value, "No sign that the errors' spread changes with the features."


def _dispersion(target: Floats) -> tuple[float, float, str]:
    """Variance over mean, which is 1 for Poisson counts."""
    if target.min() < 0 or (target % 1).any():
        return np.nan, np.nan, "Not tested: the target is not a count."
    ratio, freedom = float(target.var(ddof=1) / target.mean()), len(target) - 1
    p_value = float(stats.chi2.sf(ratio * freedom, freedom))
    if p_value < _SIGNIFICANT:
        return ratio, p_value, "The counts vary more than Poisson counts of one rate would."
    return ratio, p_value, "The counts vary no more than Poisson counts of one rate would."
