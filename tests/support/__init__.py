"""What the tests of every area share."""

import os
from pathlib import Path

from tests.support.cluster import LocalCluster
from tests.support.files import write_files
from tests.support.plain_http import PLAIN_HTTP, http_get
from tests.support.waiting import eventually, has_ended

__all__ = ["CRD_FOLDERS", "PLAIN_HTTP", "LocalCluster", "eventually", "has_ended", "http_get", "write_files"]


def _crd_folders():
    if root := os.environ.get("FISSION_CRDS"):
        return {folder.name: folder for folder in sorted(Path(root).resolve().iterdir()) if folder.is_dir()}
    return {"v1.22.0": None, "v1.27.0": None}


# None stands for the project's minimal CRDs.
CRD_FOLDERS = _crd_folders()
