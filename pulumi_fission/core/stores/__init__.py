"""Where a Package's bytes live: in the object itself, in Fission's storage service, or in S3."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pulumi_fission.core.stores.archives import Archives

__all__ = ["LITERAL_LIMIT", "Archives"]

LITERAL_LIMIT = 256 * 1024


def __getattr__(name: str) -> Any:
    # The settings import this package for `S3Settings`, and must not pay for an HTTP client.
    if name == "Archives":
        from pulumi_fission.core.stores.archives import Archives

        return Archives
    raise AttributeError(name)
