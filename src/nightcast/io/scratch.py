"""A temporary folder that is made only if something is written to it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from nightcast.config.job import Compute
from nightcast.scratch import ScratchFolder
from nightcast.workers import scratch_folder


@dataclass(frozen=True, eq=False)
class Scratch:
    """Use `folder` before sending this to workers, so that they all get the same one."""

    compute: Compute = field(default_factory=Compute)
    for_workers: bool = True

    @cached_property
    def folder(self) -> ScratchFolder:
        return scratch_folder(self.compute, self.for_workers)

    def new_path(self) -> Path:
        return self.folder.new_path()
