"""The main job."""

from nightcast.flows.job_run import job_flow, job_run, raise_unless_published, read_data
from nightcast.flows.session import PythonInputs
from nightcast.run_result import RunResult
from nightcast.tasks.analyse import analyse_posterior
from nightcast.tasks.announce import announce, announce_past
from nightcast.tasks.backtest import backtest
from nightcast.tasks.export import export
from nightcast.tasks.features import build_features
from nightcast.tasks.fit import fit, predict
from nightcast.tasks.monitor import monitor, score_published
from nightcast.tasks.prune import prune_old
from nightcast.tasks.publish import back_up_registry, publish, write_past_forecast
from nightcast.tasks.report import report
from nightcast.tasks.select import select
from nightcast.tasks.track import register, track


@job_flow
def retrain(
    job: str = "bikes",
    as_of: str = "",
    models: tuple[str, ...] = (),
    fresh: bool = False,
    accept_data: bool = False,
    inputs: PythonInputs | None = None,
) -> RunResult:
    """Backtest the models, promote the winner and publish its forecast.

    Args:
        job: A job file, or the name of a bundled job.
        as_of: Hide all that was unknown at this time, such as 2011-10-01 00:00.
        models: Only these models compete, beside the champion.
        fresh: Reuse nothing from earlier nights' backtests.
        accept_data: Use the data as it is now, although the gate refuses it.
    """
    with job_run(job, inputs) as state:
        data = read_data(state, inputs, as_of, accept_data)
        live = score_published(state, data)
        plan = build_features(state, data, models)
        leaderboard = backtest(state, plan, fresh)
        fitting = fit.submit(state, data, select(state, data, leaderboard))
        if data.is_past:
            past = write_past_forecast(state, leaderboard, predict(state, fitting.result(), data))
            return announce_past(state, past)
        runs = track(state, data, plan, leaderboard)
        champion = register(state, fitting.result(), runs)
        forecast = predict(state, champion, data)
        result = monitor(state, data, champion, forecast, live, leaderboard)
        analysis = analyse_posterior(state, data) if state.job.analysis else None
        page = report(state, data, plan, champion, forecast, result, runs, analysis)
        result = publish(state, data, result, runs, page)
        result = announce(state, prune_old(state, export(state, forecast, result)), runs)
        back_up_registry(state)
        raise_unless_published(data, result)
    return result
