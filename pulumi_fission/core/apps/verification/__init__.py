"""Tests that an App's new code works before it gets traffic, and that it answers afterwards."""

from pulumi_fission.core.apps.verification.switch import Switch
from pulumi_fission.core.apps.verification.verifier import Verifier

__all__ = ["Switch", "Verifier"]
