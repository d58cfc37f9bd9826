"""`pulumi-fission doctor`: checks that the cluster, Fission and the credentials are ready to run functions."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Literal, NamedTuple

import click

from pulumi_fission.cli import terminal
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import FissionError, Forbidden
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.installation import listed_namespaces
from pulumi_fission.core.settings import Settings

Status = Literal["ok", "unknown", "warning", "failed"]
Finding = tuple[Status, str]

_KINDS = (apis.ENVIRONMENT, apis.PACKAGE, apis.FUNCTION, *apis.TRIGGERS, apis.CANARY_CONFIG)
_REQUIRED_KINDS = (apis.ENVIRONMENT, apis.PACKAGE, apis.FUNCTION, apis.HTTP_TRIGGER)
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")
_COMPONENTS = ("executor", "router", "buildermgr", "storagesvc", "timer")
_SUPPORTED = ((1, 22), (1, 27))
_HOW_TO_PRUNE = "`pulumi-fission prune` deletes the archives that no Package names."
_COLOURS = {"ok": "green", "unknown": "blue", "warning": "yellow", "failed": "red"}


class CheckResult(NamedTuple):
    """The outcome of one check: a line of the output."""

    check: str
    status: Status
    detail: str


class Doctor:
    """Runs the checks for one namespace, and changes nothing.

    Each check is a method that returns a status and a sentence. To add one, list it in `examine`.
    """

    def __init__(self, fission: Fission, namespace: str) -> None:
        self._fission = fission
        self._installation = fission.installation
        self._namespace = namespace
        self._system = fission.settings.system_namespace

    async def examine(self) -> AsyncIterator[CheckResult]:
        for name, check in (("access", self._access), ("crds", self._crds)):
            yield (result := await _run_check(name, check))
            if result.status == "failed":
                return  # Every later check would fail for the same reason.
        checks = {
            "permissions": self._permissions,
            "fission": self._components,
            "tenancy": self._tenancy,
            "namespace": self._namespace_watched,
            "router": self._router,
            "invocation": self._invocation,
            "storage": self._storage,
            "pruner": self._pruner,
        }
        for running in [asyncio.create_task(_run_check(name, check)) for name, check in checks.items()]:
            yield await running

    async def _access(self) -> Finding:
        cluster = self._fission.cluster
        await cluster.request("GET", "/api")  # Unlike /version, it needs valid credentials.
        version = await cluster.request("GET", "/version")
        return "ok", f"Kubernetes {version.get('gitVersion')} at {await cluster.server()}"

    async def _crds(self) -> Finding:
        served = await self._installation.served()
        if missing := [api.kind for api in _KINDS if api.plural not in served]:
            return "failed", f"No CRD for {', '.join(missing)}. Install the CRDs of your Fission release."
        return "ok", f"All {len(_KINDS)} kinds are served."

    async def _permissions(self) -> Finding:
        needs = [(api, "", verb) for api in _KINDS for verb in _VERBS]
        needs += [(apis.SECRET, "", verb) for verb in ("get", "create", "delete")]
        if await self._installation.has_status_subresource(apis.PACKAGE):
            needs.append((apis.PACKAGE, "status", "update"))
        allowed = await asyncio.gather(*(self._is_allowed(*need) for need in needs))
        denied = [need for need, is_allowed in zip(needs, allowed, strict=True) if not is_allowed]
        if not denied:
            return "ok", f"These credentials can manage every kind in {self._namespace}."
        verbs: dict[str, list[str]] = {}
        for api, subresource, verb in denied:
            verbs.setdefault(f"{api.plural}/{subresource}".rstrip("/"), []).append(verb)
        summary = {name: "all" if len(each) == len(_VERBS) else ", ".join(each) for name, each in verbs.items()}
        listed = "; ".join(f"{name} ({missing})" for name, missing in summary.items())
        status: Status = "failed" if any(api in _REQUIRED_KINDS for api, _, _ in denied) else "warning"
        return status, f"Not allowed in {self._namespace}: {listed}. Ask for a Role with these."

    async def _is_allowed(self, api: apis.Api, subresource: str, verb: str) -> bool:
        attributes = {
            "namespace": self._namespace,
            "group": api.group_version.rpartition("/")[0],
            "resource": api.plural,
            "subresource": subresource,
            "verb": verb,
        }
        review = await self._fission.cluster.request(
            "POST",
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            body={"spec": {"resourceAttributes": attributes}},
        )
        return bool(review["status"].get("allowed"))

    async def _components(self) -> Finding:
        try:
            found = {
                name: await self._fission.cluster.find(apis.DEPLOYMENT, self._system, name) for name in _COMPONENTS
            }
        except Forbidden:
            return self._unreadable()
        if not found["executor"]:
            return "failed", (
                f"Namespace {self._system} has no Deployment executor. Install Fission, or name its namespace with "
                "--system-namespace or FISSION_SYSTEM_NAMESPACE."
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

    async def _tenancy(self) -> Finding:
        mode = await self._installation.tenancy_mode()
        meanings = {
            "static": "Fission serves the namespaces named in its Helm values.",
            "dynamic": "a label or a FissionTenant enrols a namespace.",
            "cluster": "Fission serves every namespace that does not opt out.",
        }
        return ("ok", f"{mode}: {meanings[mode]}") if mode else self._unreadable()

    async def _namespace_watched(self) -> Finding:
        namespace = self._namespace
        with suppress(Forbidden):
            if not await self._fission.cluster.find(apis.NAMESPACE, None, namespace):
                return "failed", f"Namespace {namespace} does not exist. Run `kubectl create namespace {namespace}`."
        watched = await self._installation.watches(namespace)
        if watched:
            return "ok", f"Fission watches {namespace}."
        fix = await self._installation.how_to_watch(namespace)
        if watched is None:
            return "unknown", f"Cannot see whether Fission watches {namespace}. If its routes answer 404: {fix}"
        return "failed", f"Fission does not watch {namespace}, and would ignore its functions. {fix}"

    async def _router(self) -> Finding:
        router = self._fission.router
        how = await router.check(by_name=False)
        url = await router.public_url()
        return "ok", f"Answers {how}." + (f" Routes are at {url}." if url else "")

    async def _invocation(self) -> Finding:
        try:
            return "ok", f"Functions can be called by name, {await self._fission.router.check(by_name=True)}."
        except FissionError as error:
            return "warning", f"Smoke tests cannot run. {error}"

    async def _storage(self) -> Finding:
        try:
            return "ok", f"Takes requests {await self._fission.archives.service.check(self._namespace)}."
        except Forbidden as error:
            return "warning", f"Archives above 256 KiB need S3. {error}"

    async def _pruner(self) -> Finding:
        enabled = await self._installation.pruner_enabled()
        if not enabled:
            return self._unreadable("storagesvc") if enabled is None else ("ok", f"Off. {_HOW_TO_PRUNE}")
        fix = f"Set the Helm value `storagesvc.archivePruner.enabled=false`. {_HOW_TO_PRUNE}"
        if self._namespace not in listed_namespaces(await self._installation.variables("storagesvc") or {}):
            return "warning", (
                f"On, and it does not read the Packages of {self._namespace}: it will delete their stored archives, "
                f"build outputs included, and cold starts will then fail. {fix}"
            )
        if await self._installation.tenancy_mode() != "static":
            return "warning", f"On. {self._namespace} is safe, but it deletes enrolled namespaces' archives. {fix}"
        return "ok", f"On, and it reads the Packages of {self._namespace}."

    def _unreadable(self, deployment: str = "executor") -> Finding:
        return "unknown", f"Deployment {self._system}/{deployment} is missing, or these credentials cannot read it."


async def _run_check(name: str, check: Callable[[], Awaitable[Finding]]) -> CheckResult:
    try:
        return CheckResult(name, *await check())
    except Forbidden as error:
        return CheckResult(name, "failed" if name == "access" else "unknown", str(error))
    except FissionError as error:
        return CheckResult(name, "failed", str(error))


def run_checks(settings: Settings, namespace: str, as_json: bool) -> bool:
    """Run the checks and print the results. Returns False if one failed."""
    results = asyncio.run(_collect_results(settings, namespace, as_json))
    healthy = all(result.status != "failed" for result in results)
    if as_json:
        terminal.print_json({"ok": healthy, "checks": [result._asdict() for result in results]})
    return healthy


async def _collect_results(settings: Settings, namespace: str, as_json: bool) -> list[CheckResult]:
    results: list[CheckResult] = []
    async with Fission(settings) as fission:
        checks = Doctor(fission, namespace).examine()
        while True:
            with terminal.progress(f"Checking the cluster ({len(results)} done)", in_logs=False):
                result = await anext(checks, None)
            if result is None:
                return results
            results.append(result)
            if not as_json:
                status = click.style(f"{result.status:<8}", fg=_COLOURS[result.status])
                click.echo(f"{status} {result.check:<12} {terminal.printable(result.detail)}")
