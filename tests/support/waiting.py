"""Polls until a condition holds, such as the end of a process."""

import time

import psutil


def eventually(check, timeout=60):
    """Calls `check` until it gives something true without failing an assertion, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.05
    while True:
        late = time.monotonic() > deadline
        try:
            if result := check():
                return result
        except AssertionError:
            if late:
                raise
        else:
            assert not late, f"still {result!r} after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.3, 0.5)


def has_ended(pid):
    """Ask this with `eventually`: a killed process closes its pipes a moment before it ends."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
