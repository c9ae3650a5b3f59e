"""What the report adds to a run: CPU seconds beside the backtest's, and megabytes.

PYTHONPATH=tests python benchmarks/report.py JOB [MODEL ...]
PYTHONPATH=tests python benchmarks/report.py 30000 [MODEL ...]   (that many made-up daily series)
"""

import sys
import time

from reports import report_of, store_sales, stores_job


def main() -> None:
    started = time.process_time()
    if sys.argv[1].isdigit():
        stores = stores_job() | {"backtest": {"origins": 4, "refit_every": 4}}
        report = report_of(stores, store_sales(int(sys.argv[1])), sys.argv[2:])
    else:
        report = report_of(sys.argv[1], models=sys.argv[2:])
    fitted = time.process_time()

    from nightcast.report.page import render

    size = len(render(report).encode())
    report, backtest = time.process_time() - fitted, fitted - started
    print(f"{report:.2f} CPU s, {report / backtest:.1%} of the backtest's; {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
