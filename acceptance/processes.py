"""Kills a command together with the processes that it started."""

import os
from contextlib import suppress

import psutil


def end_session(leader):
    """Pulumi gives each plugin a process group of its own, so only the session holds them all."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader:
                process.kill()
