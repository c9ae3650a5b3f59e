"""Read the job file, and what earlier runs left."""

from nightcast.backtesting.candidates import candidates
from nightcast.config.job import Job
from nightcast.config.load import JobLike, load_job
from nightcast.tasks.stage import stage
from nightcast.workspace import Workspace
from nightcast.workspace.state import JobState


@stage
def read_job(job: JobLike) -> Job:
    candidates(loaded := load_job(job))
    return loaded


@stage
def read_state(workspace: Workspace, job: Job) -> JobState:
    return JobState(workspace, job)
