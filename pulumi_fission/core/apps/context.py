"""The collaborators that every change to an App uses."""

from dataclasses import dataclass

from pulumi_fission.core.apps.namespaces import SharedNamespace
from pulumi_fission.core.apps.parts import Parts
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import AppReader
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.verification import Verifier
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.fission import Fission


@dataclass(frozen=True)
class Context:
    fission: Fission
    policy: Policy
    rules: SharedNamespace
    routes: Routes
    reader: AppReader
    parts: Parts
    removal: Removal
    verifier: Verifier
