from dataclasses import dataclass, field

from pulumi_fission.core.drivers.packages import SETTLE_SECONDS
from pulumi_fission.core.kinds.rules import METHODS
from pulumi_fission.core.values import Values


@dataclass(frozen=True)
class Policy:
    """How one front end's Apps differ from another's. The defaults are Pulumi's."""

    # How many Packages an App keeps to roll back to, the serving one included.
    kept_revisions: int = 1
    # The front end has the namespace to itself and sweeps it: routes are checked there alone, a create is marked
    # until it is whole, and a delete takes every trigger of the function.
    owns_namespace: bool = False
    # Whether to wait for Fission to report routes and pods ready. Builds are always awaited.
    waits: bool = True
    # How long replaced code stays after a switch, for cold starts that Fission began before it saw the change.
    settle_seconds: float = SETTLE_SECONDS
    # The methods of a new App that names none, for Apps.create.
    handler_methods: tuple[str, ...] = ("GET",)
    application_methods: tuple[str, ...] = METHODS
    # Environment arguments for a language's shared Environment, and those added along with its builder.
    environment: Values = field(default_factory=dict)
    builder: Values = field(default_factory=dict)
