"""Which of its backtest rows a model's run holds. Most of a night's are those of last night."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from nightcast.backtesting.result import BacktestResult, ModelResult
from nightcast.tracking.experiment import LoggedTable

_LARGEST_CSV = 20_000
_MOST_ROWS_OF_A_CHALLENGER = 200_000


class BacktestTables:
    def __init__(
        self, leaderboard: BacktestResult, logged: Mapping[str, list[str]], champion: str | None
    ) -> None:
        """`logged` is what the last leaderboard's `digests` were."""
        self.leaderboard, self.logged = leaderboard, logged
        self.digests: dict[str, list[str]] = {}
        """By model, a digest of each origin's rows."""
        self.compared = {champion, *(result.name for result in leaderboard.promotable[:1])}

    def of(self, result: ModelResult, by_series: bool) -> dict[str, LoggedTable]:
        """By file name. The two models that promotion compares always get all their rows."""
        tables = dict(self._rows(result))
        if by_series:
            scores = self.leaderboard.scores_by_series(result.name)
            tables[_file("scores_by_series", scores)] = scores
        return tables

    def _rows(self, result: ModelResult) -> Iterable[tuple[str, LoggedTable]]:
        is_compared = result.name in self.compared
        if len(result.stored or result.forecast) > _MOST_ROWS_OF_A_CHALLENGER:
            if is_compared:
                yield "backtest.parquet", self.leaderboard.forecast_partitions(result)
            return
        rows = self.leaderboard.forecasts(result.name)
        new = self._new_origins(result.name, rows, self.logged.get(result.name, ()))
        if len(new) == len(rows):
            yield _file("backtest", rows), rows
            return
        if len(new):
            yield _file("backtest_new_origins", new), new
        if is_compared:
            yield "backtest.parquet", rows

    def _new_origins(self, name: str, rows: pd.DataFrame, logged: Collection[str]) -> pd.DataFrame:
        """The rows of the origins at which anything differs, such as a corrected actual."""
        numbers = rows.astype(dict.fromkeys(rows.select_dtypes(float), "float32"))
        hashes = pd.util.hash_pandas_object(numbers, index=False)
        digests = hashes.groupby(rows["origin"]).sum().astype(str)
        self.digests[name] = digests.tolist()
        return rows[rows["origin"].isin(digests.index[~digests.isin(logged)])]


def _file(name: str, table: pd.DataFrame) -> str:
    return f"{name}.{'csv' if len(table) <= _LARGEST_CSV else 'parquet'}"
