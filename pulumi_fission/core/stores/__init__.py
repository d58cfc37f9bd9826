"""Where a Package's bytes live: in the object itself, in Fission's storage service, or in S3."""

from pulumi_fission.core.stores.archives import LITERAL_LIMIT, Archives

__all__ = ["LITERAL_LIMIT", "Archives"]
