"""Checks that Fission is fit for tenants and can be reached, and that the console's replicas can work together."""

from console_api.database.dsn import parse_dsn
from console_api.settings import ConsoleSettings
from console_api.tenants.own_account import read_own_subject
from pulumi_fission.core.cluster.apis import DEPLOYMENT
from pulumi_fission.core.diagnosis import ClusterChecks, Finding, combine
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.stores.storagesvc import EVERY_NAMESPACE

APPLY_ROLES = "Apply this release's roles, as the check `permissions` says."
_FIRST_SAFE_FISSION = (1, 24, 0)


async def insecure_version(fission: Fission) -> str | None:
    """Say why tenants would not be safe on this release of Fission, if they would not."""
    version = await fission.installation.version()
    if version is not None and version >= _FIRST_SAFE_FISSION:
        return None
    found = f"This is Fission {'.'.join(map(str, version))}" if version else "Fission's version could not be read"
    return (
        f"{found}. Before 1.24 a function or a build gets a token that reads Secrets, so tenants are not safe "
        "from each other."
    )


class FissionChecks(ClusterChecks):
    """The checks of a cluster, and what the console needs of it besides."""

    def __init__(self, fission: Fission, settings: ConsoleSettings) -> None:
        super().__init__(fission, "FISSION_SYSTEM_NAMESPACE")
        self._settings = settings

    async def release(self) -> Finding:
        running = await self.components()
        problems = [running] if running[0] != "ok" else []
        if problem := await insecure_version(self._fission):
            if self._settings.allow_insecure_fission or self._settings.fission_test_mode:
                problems.append(("warning", f"{problem} Use 1.24 or later."))
            else:
                problems.append(("failed", f"{problem} The console will not start. Use 1.24 or later."))
        return combine(problems, running[1])

    async def router(self) -> Finding:
        routes, by_name = [await self._fission.router.check(by_name=by_name) for by_name in (False, True)]
        return "ok", f"Routes answer {routes}. Functions can be called by name, {by_name}."

    async def storage(self) -> Finding:
        return "ok", f"Takes requests {await self._fission.archives.service.check(EVERY_NAMESPACE)}."

    async def replicas(self) -> Finding:
        if isinstance(parse_dsn(self._settings.billing_dsn.get_secret_value()), dict):
            return "ok", "Any number can share PostgreSQL."
        account = await read_own_subject(self._fission.cluster, self._settings)
        if account["kind"] != "ServiceAccount":
            return "ok", "These credentials are no Deployment's. With SQLite, run one replica."
        deployments = await if_permitted(self._fission.cluster.list(DEPLOYMENT, account["namespace"]))
        if deployments is None:
            return "unknown", f"Could not check that only one replica uses SQLite. {APPLY_ROLES}"
        own = [each for each in deployments if at(each, "spec.template.spec.serviceAccountName") == account["name"]]
        if (count := sum(each["spec"]["replicas"] for each in own)) > 1:
            return "failed", (
                f"{count} replicas cannot share SQLite: each would have its own sessions, API tokens, usage and audit "
                "log. Set BILLING_DSN to a PostgreSQL database, or run one replica."
            )
        return "ok", "No second replica is deployed, which SQLite could not serve."
