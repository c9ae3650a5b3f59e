"""Returning to an earlier champion."""

from nightcast.config.job import Job
from nightcast.store.forecasts import publish
from nightcast.store.intake import Intake, read_or_error, take_in
from nightcast.store.issue import issue
from nightcast.store.journal import Journal
from nightcast.store.trusted import Trusted
from nightcast.tracking.registry import Registry, Version
from nightcast.workspace import Workspace


def roll_back(job: Job, to: int | None) -> Version:
    """The published forecast is replaced too, as a bad one is the usual reason to go back."""
    workspace = Workspace.current()
    with workspace.turn(job.name):
        version, champion = Registry(workspace, job.name).roll_back(to)
        reason = f"{champion.spec.name} was restored by a rollback to version {version.number}."
        Journal(workspace, job.name).update("status", {"reason": reason})
        last = Trusted.load(job)
        intake = (
            Intake(job, last, version) if last else take_in(job, read_or_error(job, None, None))
        )
        if len(forecast := issue(champion, version.number, intake)):
            publish(forecast, workspace.forecasts(job.name))
    return version


def release(job: Job) -> Version:
    workspace = Workspace.current()
    with workspace.turn(job.name):
        return Registry(workspace, job.name).release()
