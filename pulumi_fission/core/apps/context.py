"""Bundles the objects that every change to an App works with."""

from dataclasses import dataclass

from pulumi_fission.core.apps.namespace_rules import SharedNamespaceRules
from pulumi_fission.core.apps.parts import PartFactory
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import AppReader
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.verification import Verifier
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.fission import Fission


@dataclass(frozen=True)
class AppContext:
    """The clients and helpers that `Apps` makes once, and hands to each create and update."""

    fission: Fission
    policy: Policy
    rules: SharedNamespaceRules
    routes: Routes
    reader: AppReader
    parts: PartFactory
    removal: Removal
    verifier: Verifier
