"""The revision number, probe token and timeout that go into an archive, and the headers of a pod's reports.

A probe is a request with which a deploy asks a pod which revision it runs, and whether the code loaded.
"""

import hashlib
import re
from dataclasses import dataclass, field

PROBE_HEADER = "X-Fission-App-Probe"
"""Marks a request as a probe. The adapter answers it, and the user's code never sees it."""
PROBE_STATUS = 226
REVISION_HEADER = "X-App-Revision"
TIMEOUT_KEY = "fission-adapter.timeout"
"""A key of a mounted Secret, whose value replaces a stamp's `timeout`. No variable's name has a dot."""


@dataclass(frozen=True)
class Stamp:
    """Identifies one revision of an App to its adapter."""

    revision: int
    key: str
    """A key of a mounted Secret. Its value replaces `revision`, so that new variables need no new archive."""
    token: str = field(repr=False)
    """A probe that sends it is told whether the code loaded, and why not."""
    timeout: int = 0
    """The seconds after which the adapter ends a call, or 0 for never."""

    def __post_init__(self) -> None:
        # They go into source code, a file pattern and a header as they are.
        if not all(re.fullmatch(r"[a-z0-9.-]+", each) for each in (self.key, self.token)):
            raise ValueError("A stamp's key and token may hold only a-z, 0-9, dots and hyphens.")


def stamp_settings(stamp: Stamp | None) -> dict[str, str]:
    """The stamp as adapter settings. They hold only the token's digest, as an application may serve its own folder."""
    limit = {"timeout": str(stamp.timeout if stamp else 0), "timeout_key": TIMEOUT_KEY}
    if stamp is None:
        return {"revision": "1", "revision_key": "", "token_sha256": ""} | limit
    digest = hashlib.sha256(stamp.token.encode()).hexdigest()
    return {"revision": str(stamp.revision), "revision_key": stamp.key, "token_sha256": digest} | limit
