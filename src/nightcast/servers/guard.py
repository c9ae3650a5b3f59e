"""Runs a command until its owner is gone, even if the owner was killed outright.

The owner holds the other end of this process's stdin, which the system closes however it dies.
This process leads a process group, so one signal reaches everything the command started.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

GRACE_SECONDS = 15


def main(command: list[str]) -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def stop_after(wait: Callable[[], object]) -> None:
        wait()
        stop.set()

    for wait in (sys.stdin.buffer.read, child.wait):
        threading.Thread(target=stop_after, args=[wait], daemon=True).start()
    stop.wait()
    try:
        child.terminate()
        child.wait(GRACE_SECONDS)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
