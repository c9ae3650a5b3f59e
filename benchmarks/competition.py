"""Compare the models of `bike-competition` without looking at a day after the 19th.

NIGHTCAST_DATA=data python benchmarks/competition.py [JOB]
"""

import sys

import pandas as pd

from nightcast import backtest
from nightcast.config.backtest import Backtest
from nightcast.config.load import load_job

# The real gaps have training days on both sides, so both directions count.
SPLITS = {"days 13–19": ((1, 12), (13, 19)), "days 1–7": ((8, 19), (1, 7))}


def main(name: str = "bike-competition") -> None:
    job, scores = load_job(name), {}
    for label, (train, test) in SPLITS.items():
        # The first days of all have nothing before them to forecast from.
        years = {"year": (2012, 2012)} if test < train else {}
        rule = Backtest(method="calendar", train={"day": train}, test={"day": test, **years})
        table = backtest(job.model_copy(update={"backtest": rule})).scores()
        scores[label] = table.set_index("model")["rmsle"]
    print(pd.DataFrame(scores).round(4))


if __name__ == "__main__":
    main(*sys.argv[1:])
