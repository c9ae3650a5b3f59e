"""What each kind of MLflow run holds: a model's backtest, live scores, a trial, an analysis."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.result import ModelResult
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.fingerprint import fingerprint
from nightcast.data.summary import Summary
from nightcast.models.catalog import instantiate, settings_of
from nightcast.models.provenance import code_versions
from nightcast.tracking.backtest_tables import BacktestTables
from nightcast.tracking.experiment import Experiment

if TYPE_CHECKING:
    from nightcast.backtesting.tuning import Tuning

Tags = Mapping[str, str | None]


def log_leaderboard(
    experiment: Experiment,
    plan: BacktestPlan,
    tables: BacktestTables,
    summary: Summary,
    tags: Tags,
) -> dict[str, str]:
    """Returns each model's run id."""
    job, runs = plan.job, {}
    settings = job.public_document()
    settings.pop("models", None)
    shared = _flat({"job": settings})
    shared |= {"data.fingerprint": fingerprint(plan.data), "data.rows": summary.rows}
    summary_text, summary_file = json.dumps(asdict(summary), indent=2), None
    for rank, result in enumerate(tables.leaderboard.results, start=1):
        own = {"kind": "model", "rank": rank, "error": result.error} | _describe(result)
        sampled = tables.leaderboard.on_sample(result)
        own["scored_on"] = sampled.pop("scored_on", None)
        with experiment.run(result.name, {**tags, **own}, bool(result.error)) as run_id:
            params = shared | _parameters(job, result.spec)
            metrics = {**result.metrics, **result.timings, **result.findings.curves}
            experiment.log(run_id, params, metrics | (sampled and sampled | {"rank": rank}))
            if summary_file:
                experiment.log_link(run_id, summary_file, "data.json")
            else:
                experiment.client.log_text(run_id, summary_text, "data.json")
                summary_file = experiment.local_artifact(run_id, "data.json")
            if result.error is None:
                own_tables = tables.of(result, by_series=summary.series > 1)
                experiment.log_tables(run_id, {**own_tables, **result.findings.tables})
        runs[result.name] = run_id
    return runs


def log_live(experiment: Experiment, nights: pd.DataFrame, backtest_mae: float | None) -> None:
    """One run charts live accuracy, a step per night. The latest night may be partly scored."""
    client = experiment.client
    if not experiment.find("tags.kind = 'live'"):
        with experiment.run("live accuracy", {"kind": "live"}):
            pass
    run = experiment.find("tags.kind = 'live'")[0]
    last, step = json.loads(run.data.tags.get("last_logged", '["", -1]'))
    for row in nights.to_dict("records"):
        if (night := row.pop("night").isoformat()) >= last:
            step, last = step + (night > last), night
            metrics = {f"live_{name}": value for name, value in row.items()}
            experiment.log(run.info.run_id, None, metrics | {"backtest_mae": backtest_mae}, step)
    client.set_tag(run.info.run_id, "last_logged", json.dumps([last, step]))


def log_tuning(experiment: Experiment, job: Job, tuning: "Tuning", tags: Tags) -> None:
    for trial in tuning.trials:
        name = f"{tuning.spec.name} trial {trial.number}"
        with experiment.run(name, {**tags, "kind": "trial"}) as run_id:
            # Not under the leaderboard's name: trials are scored on earlier origins.
            scores = {f"tuning_{job.metric}": trial.score, "seconds": trial.seconds}
            experiment.log(run_id, {"model": tuning.spec.model, **trial.params}, scores)


def _describe(result: ModelResult) -> dict[str, Any]:
    return {
        "scoring": result.method.optimistic or "out-of-sample",
        "protocol": result.method.description,
        "warnings": " ".join(result.findings.warnings) or None,
    }


def _parameters(job: Job, spec: ModelSpec) -> dict[str, Any]:
    timed = bool(job.data.time)
    features, written = settings_of(spec, timed)[1], spec.document()
    params = settings_of(spec, timed)[0] | written.get("params", {})
    model = instantiate(spec, job.seed, timed)
    every = model.get_params(deep=False) if hasattr(model, "get_params") else vars(model)
    own = {"model": written["model"], "seed": job.public_document().get("seed", job.seed)}
    own |= {"parts": spec.parts, "version": code_versions(spec)}
    given = {name: value for name, value in every.items() if value is not None} | params
    return _flat(
        given
        | own
        | {"features": (features.model_dump() if features else {}) | written.get("features", {})}
    )


def _flat(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        inner = isinstance(value, Mapping)
        flat |= _flat(value, f"{prefix}{name}.") if inner else {f"{prefix}{name}": value}
    return flat
