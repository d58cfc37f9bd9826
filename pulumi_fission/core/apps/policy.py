"""The settings by which a front end chooses how its Apps are deployed."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from pulumi_fission.core.apps.storage_claim import NewPackage, StorageClaim
from pulumi_fission.core.drivers.packages import SETTLE_SECONDS
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.kinds.rules import METHODS
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.values import Values


@dataclass(frozen=True)
class Policy:
    """How one front end's Apps differ from another's. The defaults are Pulumi's."""

    # How many revisions an App keeps, the serving one included. None leaves it to the App's `keep_revisions`.
    kept_revisions: int | None = None
    # The front end has the namespace to itself and sweeps it. It chooses between the classes of namespace_rules.py.
    owns_namespace: bool = False
    # Whether a change also deletes parts that it did not drop itself. They may be those of a deploy in progress.
    deletes_leftovers: bool = True
    # How long the sweep leaves unfinished work alone after its last heartbeat.
    sweep_grace: float = 120.0
    # Asked to let one more Function into a namespace whose quota is full, for a trial. Says whether it did.
    make_room: Callable[[str], Awaitable[bool]] | None = None
    # How long a router that could not be reached is left alone. A Pulumi run tries, and warns, once.
    router_retry_seconds: float = float("inf")
    # Whether to wait for Fission to report routes and pods ready. Builds are always awaited.
    waits: bool = True
    # The pause after a switch that no probe can confirm, for cold starts that began before Fission saw the change.
    settle_seconds: float = SETTLE_SECONDS
    # The methods of a new App that names none, for Apps.create.
    handler_methods: tuple[str, ...] = ("GET",)
    application_methods: tuple[str, ...] = METHODS
    # Environment arguments for a language's shared Environment, and those added along with its builder.
    environment: Values = field(default_factory=dict)
    builder: Values = field(default_factory=dict)
    # Asked for room in storage before each new Package. None sets no limit.
    claim_storage: Callable[[NewPackage, Operation], AbstractAsyncContextManager[StorageClaim]] | None = None
    # Given the namespace and the error of a change that failed, to add what only the front end knows of the cause.
    explain_failure: Callable[[str, FissionError], Awaitable[None]] | None = None
