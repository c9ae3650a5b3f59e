"""The main job."""

from nightcast.flows.night import Night
from nightcast.flows.turn import job_flow, turn_of
from nightcast.tasks.analyse import analyse_posterior
from nightcast.tasks.evaluate import evaluate
from nightcast.tasks.features import build_features
from nightcast.tasks.ingest import ingest
from nightcast.tasks.look_back import REASON, look_back
from nightcast.tasks.monitor import monitor
from nightcast.tasks.promote import choose, promote, refit
from nightcast.tasks.publish import publish
from nightcast.tasks.report import link_report, write_report
from nightcast.tasks.track import track
from nightcast.tasks.train import train_all


@job_flow
def retrain(
    job: str = "bikes",
    as_of: str = "",
    models: tuple[str, ...] = (),
    fresh: bool = False,
    accept_data: bool = False,
) -> Night:
    """Backtest the models, promote the winner and publish its forecast.

    Args:
        job: A job file, or the name of a bundled job.
        as_of: Hide all that was unknown at this time, such as 2012-10-01 00:00.
        models: Only these models compete, beside the champion.
        fresh: Reuse nothing from earlier nights' backtests.
        accept_data: Trust the data as it is now, although the gate objects.
    """
    with turn_of(job) as loaded:
        intake = ingest(loaded, as_of or None, accept_data)
        plan = build_features(intake, models)
        leaderboard = evaluate(plan, train_all(plan, fresh))
        if intake.looks_back:
            return Night(leaderboard, REASON, look_back(intake, leaderboard), looked_back=True)
        decision = choose(intake, leaderboard)
        refitted = refit.submit(intake, decision)
        tracked = track(intake, plan, leaderboard)
        reign = promote(intake, leaderboard, decision, refitted.result(), tracked)
        forecast = publish(intake, reign)
        health = monitor(intake, reign, retrained=True)
        analysis = analyse_posterior(loaded, intake) if loaded.analysis else None
        report = write_report(intake, plan, leaderboard, reign, forecast, health, analysis)
        link_report(report, loaded.name, tracked, reign)
    intake.raise_if_unreadable()
    version = reign.version.number if reign.version else None
    return Night(
        leaderboard, reign.reason, forecast, reign.name, version, health.alerts, report, tracked.url
    )
