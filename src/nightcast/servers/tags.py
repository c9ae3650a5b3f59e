"""The tags by which a job's flow runs and deployments are found on a Prefect server."""

from nightcast.servers.endpoints import is_own_prefect
from nightcast.workspace import Workspace

JOB_TAG, WORKSPACE_TAG = "job:", "workspace:"


def prefect_tags(workspace: Workspace, job: str) -> list[str]:
    """On a server that other workspaces may share, a run names its workspace too."""
    return [JOB_TAG + job, *([] if is_own_prefect(workspace) else [WORKSPACE_TAG + workspace.id])]
