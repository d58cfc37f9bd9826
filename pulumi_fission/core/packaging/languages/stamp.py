"""What an archive says about its release when it runs: its revision, and whether its code loaded."""

import hashlib
import re
from dataclasses import dataclass, field

PROBE_HEADER = "X-Fission-App-Probe"
"""The adapter answers a request that has it, and the user's code never sees that request."""
PROBE_STATUS = 226
REVISION_HEADER = "X-App-Revision"


@dataclass(frozen=True)
class Stamp:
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
    """What an adapter is told. It gets only the token's digest, since an application may serve its own folder."""
    if stamp is None:
        return {"revision": "1", "revision_key": "", "token_sha256": ""}
    digest = hashlib.sha256(stamp.token.encode()).hexdigest()
    return {"revision": str(stamp.revision), "revision_key": stamp.key, "token_sha256": digest}
