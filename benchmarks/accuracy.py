"""nightcast beside mlforecast and Chronos-2: error, intervals and CPU seconds, on one thread.

\b
python benchmarks/accuracy.py tables FOLDER    every CSV in the folder
python benchmarks/accuracy.py held-out FOLDER  eight series cut from public files
python benchmarks/accuracy.py m4 FOLDER        M4 hourly, from m4_hourly.parquet

`ratio` is the MAE over the best peer's. Scores in a folder's peers.csv are shown as recorded, and
count as peers.
"""

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import click
import pandas as pd
from accuracy_cases import Case, held_out, m4_hourly, recorded, tables
from accuracy_models import PEERS, Scores, run_nightcast
from scipy.stats import gmean

SUITES = {"tables": tables, "held-out": held_out, "m4": m4_hourly}
EXTRAS = {"mlforecast": ("mlforecast", "benchmarks"), "chronos2": ("chronos", "chronos")}
SHOWN = ["mae", "ratio", "mase", "smape", "coverage", "interval_score", "cpu_s"]


def _names(_context: click.Context, _option: click.Option, text: str) -> list[str]:
    return [name for name in text.split(",") if name]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("suite", type=click.Choice(list(SUITES)))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--models", default="hybrid,ensemble", callback=_names, help="nightcast's models.")
@click.option("--peers", default="mlforecast", callback=_names, help="Of mlforecast,chronos2.")
@click.option("--only", default="", callback=_names, help="Names of cases. Default: all.")
@click.option("--keep", type=Path, help="A folder in which the peers' scores are kept and reused.")
@click.option("--out", type=Path, help="Also write the table to this CSV file.")
def main(suite, folder, models, peers, only, keep, out) -> None:
    if unknown := set(peers) - set(PEERS):
        raise click.UsageError(f"There is no peer {min(unknown)!r}: {', '.join(PEERS)}.")
    rows = []
    for case in SUITES[suite](folder):
        if not only or case.name in only:
            print(case.name, file=sys.stderr)
            theirs = {peer: _peer(peer, case, keep) for peer in peers}
            theirs |= dict(_recorded(case, folder))
            ours = {model: run_nightcast(case, model) for model in models}
            best = min((scores["mae"] for scores in theirs.values()), default=float("nan"))
            rows += [
                {"case": case.name, "model": name, "ratio": scores["mae"] / best, **scores}
                for name, scores in (ours | theirs).items()
            ]
    if not rows:
        raise click.UsageError(f"There is nothing to run in {folder}.")
    table = pd.DataFrame(rows).set_index(["case", "model"]).reindex(columns=SHOWN)
    if out:
        table.to_csv(out)
    for shown in table, _summary(table):
        print(shown.to_string(na_rep="", float_format=_figure), end="\n\n")


def _peer(peer: str, case: Case, keep: Path | None) -> Scores:
    """Kept scores are reused only for the same data and protocol."""
    content = pd.util.hash_pandas_object(case.frame, index=False).sum()
    name = f"{case.name}-{case.horizon}-{case.origins}-{case.refit_every}-{content:x}-{peer}.json"
    if keep and (keep / name).is_file():
        return json.loads((keep / name).read_text())
    module, extra = EXTRAS[peer]
    if find_spec(module) is None:
        raise click.UsageError(f"{peer} needs an extra: pip install 'nightcast[{extra}]'")
    scores = PEERS[peer](case)
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / name).write_text(json.dumps(scores))
    return scores


def _recorded(case: Case, folder: Path) -> Iterator[tuple[str, Scores]]:
    """From the columns `<peer>_<score>` of peers.csv."""
    row = recorded(folder).T.get(case.name, {})
    for peer in PEERS:
        if f"{peer}_mae" in row:
            yield (
                f"{peer} (recorded)",
                {s: row[f"{peer}_{s}"] for s in SHOWN if f"{peer}_{s}" in row},
            )


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("model", sort=False).agg(
        cases=("mae", "size"),
        geometric_mean_ratio=("ratio", gmean),
        worst_ratio=("ratio", "max"),
        cpu_s=("cpu_s", "sum"),
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


if __name__ == "__main__":
    main()
