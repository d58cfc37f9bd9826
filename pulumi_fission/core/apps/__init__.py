"""Apps: a Function with its Packages, variables and triggers, changed all or nothing."""

from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.service import Apps

__all__ = ["AppRecord", "Apps", "Policy", "Revision"]
