"""hierarchicalforecast's MinT with shrinkage, on statsforecast's AutoETS, for domestic_trips.

Writes the series' reconciled means to OUT, for `suite_totals.py hierarchy --peer OUT`. Both
libraries need pandas 2, so run this in an environment of its own: it does not import nightcast.
"""

from pathlib import Path

import click
import pandas as pd
from hierarchicalforecast.core import HierarchicalReconciliation
from hierarchicalforecast.methods import MinTrace
from hierarchicalforecast.utils import aggregate
from statsforecast import StatsForecast
from statsforecast.models import AutoETS
from suite_tasks import LEVELS_OF_TRIPS, Task, tasks


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=Path)
def main(folder, out) -> None:
    task = next(task for task in tasks(folder) if task.name == "domestic_trips")
    origins = task.grid[-task.origins * task.horizon :: task.horizon]
    pd.concat([forecast(task, origin) for origin in origins]).to_csv(out, index=False)


def forecast(task: Task, origin: pd.Timestamp) -> pd.DataFrame:
    past = task.frame[task.frame["timestamp"] < origin].assign(total="total")
    past = past.rename(columns={"timestamp": "ds", "target": "y"})
    levels = [["total", *by] for by in LEVELS_OF_TRIPS] + [["total", *task.static, "series"]]
    history, summing, tags = aggregate(past.astype(dict.fromkeys(levels[-1], str)), levels)
    model = StatsForecast([AutoETS(season_length=task.season)], freq=task.frequency)
    base = model.forecast(df=history, h=task.horizon, fitted=True)
    reconciled = HierarchicalReconciliation([MinTrace("mint_shrink")]).reconcile(
        Y_hat_df=base, Y_df=model.forecast_fitted_values(), S_df=summing, tags=tags
    )
    names = pd.Series(past["series"].to_numpy(), past[levels[-1]].astype(str).agg("/".join, axis=1))
    series = reconciled["unique_id"].map(names.drop_duplicates())
    means = {"series": series, "timestamp": reconciled["ds"], "target": reconciled.iloc[:, -1]}
    return pd.DataFrame(means).dropna()


if __name__ == "__main__":
    main()
