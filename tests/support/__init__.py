"""What the tests of every area share."""

import os
import time
from pathlib import Path

from tests.support.cluster import LocalCluster

__all__ = ["CRD_FOLDERS", "LocalCluster", "eventually"]


def _crd_folders():
    if root := os.environ.get("FISSION_CRDS"):
        return {folder.name: folder for folder in sorted(Path(root).resolve().iterdir()) if folder.is_dir()}
    return {"v1.22.0": None, "v1.27.0": None}


# None stands for the project's minimal CRDs.
CRD_FOLDERS = _crd_folders()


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
