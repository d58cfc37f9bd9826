"""The templates of `pulumi-fission new`, which it shares with the console."""

from pulumi_fission.templates import TEMPLATES, Template

__all__ = ["TEMPLATES", "Template"]
