"""Calls functions through Fission's router."""

from pulumi_fission.core.router.client import Reply, Router

__all__ = ["Reply", "Router"]
