"""What the two `doctor` commands share: the form of a result, and the checks of a cluster and its Fission."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple

from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import FissionError, Forbidden
from pulumi_fission.core.fission import Fission

Status = Literal["ok", "unknown", "warning", "failed"]
Finding = tuple[Status, str]
Check = Callable[[], Awaitable[Finding]]

KINDS = (apis.ENVIRONMENT, apis.PACKAGE, apis.FUNCTION, *apis.TRIGGERS, apis.CANARY_CONFIG)
_COMPONENTS = ("executor", "router", "buildermgr", "storagesvc", "timer")
_SUPPORTED = ((1, 22), (1, 27))
_WORST_FIRST: tuple[Status, ...] = ("failed", "warning", "unknown", "ok")


class CheckResult(NamedTuple):
    """The outcome of one check: a line of the output."""

    check: str
    status: Status
    detail: str


async def run_check(name: str, check: Check, timeout: float | None = None) -> CheckResult:
    try:
        async with asyncio.timeout(timeout):
            return CheckResult(name, *await check())
    except Forbidden as error:
        return CheckResult(name, "failed" if name == "access" else "unknown", str(error))
    except FissionError as error:
        return CheckResult(name, "failed", str(error))
    except TimeoutError:
        return CheckResult(name, "failed", "No answer in time. Check the address, and any firewall on the way to it.")


def combine(problems: Sequence[Finding], otherwise: str) -> Finding:
    """One finding with the worst status and every problem's sentences, or else `ok`."""
    ordered = sorted(problems, key=lambda problem: _WORST_FIRST.index(problem[0]))
    return (ordered[0][0], " ".join(text for _, text in ordered)) if ordered else ("ok", otherwise)


class Right(NamedTuple):
    """One verb on one resource, such as `pods/log`. An empty namespace or name means all of them."""

    namespace: str
    group: str
    resource: str
    verb: str
    name: str = ""


async def denied_rights(cluster: Cluster, rights: Sequence[Right]) -> list[Right]:
    """Ask the API server which of these rights the credentials lack."""

    async def is_allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        review = await cluster.request(
            "POST",
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            body={"spec": {"resourceAttributes": right._asdict() | {"resource": resource, "subresource": subresource}}},
        )
        return bool(review["status"].get("allowed"))

    answers = await asyncio.gather(*map(is_allowed, rights))
    return [right for right, allowed in zip(rights, answers, strict=True) if not allowed]


class ClusterChecks:
    """Checks that the cluster answers and that Fission runs in it. `namespace_setting` names Fission's namespace."""

    def __init__(self, fission: Fission, namespace_setting: str) -> None:
        self._fission = fission
        self._installation = fission.installation
        self._system = fission.settings.system_namespace
        self._namespace_setting = namespace_setting

    async def access(self) -> Finding:
        cluster = self._fission.cluster
        await cluster.request("GET", "/api")  # Unlike /version, it needs valid credentials.
        version = await cluster.request("GET", "/version")
        return "ok", f"Kubernetes {version.get('gitVersion')} at {await cluster.server()}"

    async def crds(self) -> Finding:
        served = await self._installation.served()
        if missing := [api.kind for api in KINDS if api.plural not in served]:
            return "failed", f"No CRD for {', '.join(missing)}. Install the CRDs of your Fission release."
        return "ok", f"All {len(KINDS)} kinds are served."

    async def components(self) -> Finding:
        try:
            found = {
                name: await self._fission.cluster.find(apis.DEPLOYMENT, self._system, name) for name in _COMPONENTS
            }
        except Forbidden:
            return self.unreadable()
        if not found["executor"]:
            return "failed", (
                f"Namespace {self._system} has no Deployment executor. Install Fission, or name its namespace with "
                f"{self._namespace_setting}."
            )
        if down := [name for name, each in found.items() if each and not at(each, "status.readyReplicas")]:
            return "failed", f"No ready pod for {', '.join(down)}. See why with `kubectl get pods -n {self._system}`."
        version = await self._installation.version()
        if version is None:
            return "ok", f"Running in {self._system}; its images name no release."
        running = f"Fission {'.'.join(map(str, version))} is running in {self._system}."
        if not _SUPPORTED[0] <= version[:2] <= _SUPPORTED[1]:
            return "warning", f"{running} Releases {' to '.join(f'{a}.{b}' for a, b in _SUPPORTED)} are supported."
        return "ok", running

    async def tenancy(self) -> Finding:
        mode = await self._installation.tenancy_mode()
        meanings = {
            "static": "Fission serves the namespaces named in its Helm values.",
            "dynamic": "a label or a FissionTenant enrols a namespace.",
            "cluster": "Fission serves every namespace that does not opt out.",
        }
        return ("ok", f"{mode}: {meanings[mode]}") if mode else self.unreadable()

    def unreadable(self, deployment: str = "executor") -> Finding:
        return "unknown", f"Deployment {self._system}/{deployment} is missing, or these credentials cannot read it."
