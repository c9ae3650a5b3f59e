"""The files that nightcast keeps and publishes."""

from nightcast.workspace.paths import Workspace

__all__ = ["Workspace"]
