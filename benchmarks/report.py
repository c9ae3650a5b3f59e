"""What the report adds to a run: CPU seconds beside the backtest's, and megabytes.

PYTHONPATH=tests python benchmarks/report.py [JOB]   (without a job: 1,000 made-up hourly series)
"""

import sys
import time

from reports import demand, job, report_of


def main() -> None:
    started = time.process_time()
    if sys.argv[1:]:
        report = report_of(sys.argv[1])
    else:
        stations = [f"station {number}" for number in range(1_000)]
        thousand = job(series="station") | {"backtest": {"origins": 28, "refit_every": 28}}
        report = report_of(thousand | {"models": ["naive", "hybrid"]}, demand(stations, days=70))
    fitted = time.process_time()

    from nightcast.report.page import render

    size = len(render(report).encode())
    report, backtest = time.process_time() - fitted, fitted - started
    print(f"{report:.2f} CPU s, {report / backtest:.1%} of the backtest's; {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
