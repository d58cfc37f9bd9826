"""Finds out whether Fission can download an archive from S3.

Only the cluster knows for certain: its address for the bucket may not resolve here, and a bucket policy may admit it
and nobody else. So a problem is certain only when no caller could read the archive.
"""

from dataclasses import dataclass

from pulumi_fission.core.stores.public_read import Outcome, read_publicly
from pulumi_fission.core.stores.s3 import S3Store


@dataclass(frozen=True)
class AccessProblem:
    """Why Fission cannot, or perhaps cannot, download an archive, and the next step."""

    cause: str
    next_step: str
    is_certain: bool = False

    def __str__(self) -> str:
        verdict = "cannot" if self.is_certain else "may be unable to"
        return f"Fission {verdict} download its archive: {self.cause}. {self.next_step}"


async def access_problem(store: S3Store, url: str, expected_start: bytes | None = None) -> AccessProblem | None:
    answer = await read_publicly(url, expected_start)
    if answer.outcome is Outcome.READ:
        return None
    # Not the whole URL, whose random end is all that protects the code.
    cause = f"{url.rpartition('/')[0]}/... {answer.words}"
    if answer.outcome is Outcome.NO_ANSWER:
        if (own_url := store.url_at_endpoint(url)) and own_url != url:
            own = await read_publicly(own_url, expected_start)
            if own.outcome is Outcome.DENIED and await _denies_everybody(store):
                return AccessProblem(f"{cause}, and the bucket's own address {own.words}", _how_to_open(store))
        return AccessProblem(cause, "That does no harm if the cluster can read from there.")
    # Outside the cluster, a public URL's name may belong to another server.
    is_the_store = answer.is_s3_error or not store.settings.public_url
    if answer.outcome is Outcome.WRONG:
        step = "Check that the object is there, and set `publicUrl` to an address that serves the bucket's objects."
        return AccessProblem(cause, step, is_the_store)
    if is_the_store and await _denies_everybody(store):
        return AccessProblem(cause, _how_to_open(store), is_certain=True)
    return AccessProblem(cause, f"That is expected if only the cluster is let in. If not: {_how_to_open(store)}")


async def _denies_everybody(store: S3Store) -> bool:
    """Whether a denial here means that the cluster is denied too."""
    has_policy = await store.has_policy_for_anybody()
    return not has_policy if store.settings.read_access == "public-read" else has_policy is False


def _how_to_open(store: S3Store) -> str:
    settings = store.settings
    folder = f"{settings.bucket}/{settings.prefix}".rstrip("/")
    step = f"Add a bucket policy that allows s3:GetObject on {folder}/* without credentials"
    if settings.read_access == "public-read":
        return f"{step}, and set `readAccess` to bucket-policy. MinIO and some other stores ignore `public-read`."
    return f"{step}."
