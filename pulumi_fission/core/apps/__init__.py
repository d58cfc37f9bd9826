"""Deploys Apps. An App is a Function with its parts: Packages, a Secret of variables, a route and a schedule.

Each change to an App takes effect whole or not at all. `service.Apps` is the way in.
"""

from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.service import Apps

__all__ = ["AppRecord", "Apps", "Policy", "Revision"]
