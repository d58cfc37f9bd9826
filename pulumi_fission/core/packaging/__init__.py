"""Turns a folder, a zip or pasted code into the archive that Fission loads. Synchronous, and needs no cluster.

The user's files become a `Tree`. A `Language` finds their entrypoint, plans the build and adds its adapter, which gives
a `Bundle`. The bundle makes the `Archive` to upload.
"""

from pulumi_fission.core.packaging.archive import Archive, Spool
from pulumi_fission.core.packaging.languages import LANGUAGES, detect_language, language, language_of_image
from pulumi_fission.core.packaging.languages.adapter import (
    ADAPTER_VERSION,
    FIRST_APPLICATION_ADAPTER,
    FIRST_PROBE_ADAPTER,
    FIRST_TIME_LIMIT_ADAPTER,
)
from pulumi_fission.core.packaging.languages.base import Bundle, Entry, Language
from pulumi_fission.core.packaging.languages.route_variables import route_settings
from pulumi_fission.core.packaging.languages.stamp import (
    PROBE_HEADER,
    PROBE_STATUS,
    REVISION_HEADER,
    TIMEOUT_KEY,
    Stamp,
)
from pulumi_fission.core.packaging.project_folder import read_project, with_included
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import decode_text

__all__ = [
    "ADAPTER_VERSION",
    "FIRST_APPLICATION_ADAPTER",
    "FIRST_PROBE_ADAPTER",
    "FIRST_TIME_LIMIT_ADAPTER",
    "LANGUAGES",
    "PROBE_HEADER",
    "PROBE_STATUS",
    "REVISION_HEADER",
    "TIMEOUT_KEY",
    "Archive",
    "Bundle",
    "Entry",
    "Language",
    "Spool",
    "Stamp",
    "Tree",
    "decode_text",
    "detect_language",
    "language",
    "language_of_image",
    "read_project",
    "route_settings",
    "with_included",
]
