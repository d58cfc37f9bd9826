"""The revision number and probe token that go into an archive, and the headers through which a pod reports them.

A probe is a request with which a deploy asks a pod which revision it runs, and whether the code loaded.
"""

import hashlib
import re
from dataclasses import dataclass, field

PROBE_HEADER = "X-Fission-App-Probe"
"""Marks a request as a probe. The adapter answers it, and the user's code never sees it."""
PROBE_STATUS = 226
REVISION_HEADER = "X-App-Revision"


@dataclass(frozen=True)
class Stamp:
    """Identifies one revision of an App to its adapter."""

    revision: int
    key: str
    """A key of a mounted Secret. Its value replaces `revision`, so that new variables need no new archive."""
    token: str = field(repr=False)
    """A probe that sends it is told whether the code loaded, and why not."""

    def __post_init__(self) -> None:
        # They go into source code, a file pattern and a header as they are.
        if not all(re.fullmatch(r"[a-z0-9.-]+", each) for each in (self.key, self.token)):
            raise ValueError("A stamp's key and token may hold only a-z, 0-9, dots and hyphens.")


def stamp_settings(stamp: Stamp | None) -> dict[str, str]:
    """The stamp as adapter settings. They hold only the token's digest, as an application may serve its own folder."""
    if stamp is None:
        return {"revision": "1", "revision_key": "", "token_sha256": ""}
    digest = hashlib.sha256(stamp.token.encode()).hexdigest()
    return {"revision": str(stamp.revision), "revision_key": stamp.key, "token_sha256": digest}
