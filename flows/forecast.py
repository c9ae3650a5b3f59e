"""A forecast without retraining."""

from nightcast.flows.job_run import job_flow, job_run, raise_unless_published, read_data
from nightcast.run_result import RunResult
from nightcast.tasks.announce import announce, announce_past
from nightcast.tasks.export import export
from nightcast.tasks.fit import load_champion, predict
from nightcast.tasks.monitor import monitor, score_published
from nightcast.tasks.publish import publish, write_past_forecast


@job_flow
def forecast(job: str = "bikes", as_of: str = "", accept_data: bool = False) -> RunResult:
    """Publish the champion's forecast of the data as it is now.

    Args:
        job: A job file, or the name of a bundled job.
        as_of: Hide all that was unknown at this time, such as 2011-10-01 00:00.
        accept_data: Use the data as it is now, although the gate refuses it.
    """
    with job_run(job) as state:
        data = read_data(state, None, as_of, accept_data)
        live = score_published(state, data)
        champion = load_champion(state, data)
        predicted = predict(state, champion, data)
        if data.is_past:
            return announce_past(state, write_past_forecast(state, None, predicted))
        result = publish(state, data, monitor(state, data, champion, predicted, live))
        result = announce(state, export(state, predicted, result))
        raise_unless_published(data, result)
    return result
