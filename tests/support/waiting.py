"""Polls until a condition holds."""

import time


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
