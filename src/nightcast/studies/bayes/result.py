"""The result of the Bayesian analysis: tables to store, and arrays to plot."""

from dataclasses import dataclass

import pandas as pd

from nightcast.arrays import Floats


@dataclass(frozen=True, eq=False)
class BayesianAnalysis:
    description: str
    """The model, the rows and the engine, in a sentence."""
    parameters: tuple[str, ...]
    """`intercept`, each feature, then `sigma`."""
    tables: dict[str, pd.DataFrame]
    """- `sample`: `column, mean, sd, min, max`; the target first, then each feature.
    - `correlations`: `column`, then one column for each of the above.
    - `least_squares`: `parameter, estimate, standard_error, low, high` (95% confidence).
    - `checks`: `check, value, p_value, reading`; `breusch_pagan` and `dispersion`.
    - `prior_predictive`: `prior, low, median, high` (central 95%), `share_negative`,
      `share_in_range` (of the actuals).
    - `posterior`: `parameter, mean, sd, hdi_low, hdi_high, r_hat, ess_bulk, ess_tail,
      divergences, flag`, under the first prior. `flag` is empty unless the draws are bad.
    - `sensitivity`: `prior`, the columns of `posterior`, and `shift`: the signed distance from the
      first prior's mean, in its posterior SDs.
    - `sequential`: `updating, block, rows` (seen so far), and the columns of `posterior`.
    """
    draws: pd.DataFrame
    """Under the first prior: `chain`, `draw`, then a column for each parameter."""
    chains: Floats
    """The same draws as [chain, draw, parameter]."""
    actual: Floats
    """[row]: the target, at up to 1,000 evenly spaced rows."""
    prior_predictive: Floats
    """[draw, row]: that target as the first prior simulates it."""
    warnings: tuple[str, ...]
