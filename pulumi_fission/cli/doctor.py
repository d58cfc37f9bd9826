"""`pulumi-fission doctor`: checks that the cluster, Fission and the credentials are ready to run functions."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from pulumi_fission.cli import terminal
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.diagnosis import (
    KINDS,
    CheckResult,
    ClusterChecks,
    Finding,
    Right,
    Status,
    denied_rights,
    run_check,
)
from pulumi_fission.core.errors import FissionError, Forbidden
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.installation import listed_namespaces
from pulumi_fission.core.settings import Settings

_REQUIRED_KINDS = (apis.ENVIRONMENT, apis.PACKAGE, apis.FUNCTION, apis.HTTP_TRIGGER)
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")
_HOW_TO_PRUNE = "`pulumi-fission prune` deletes the archives that no Package names."


class Doctor:
    """Runs the checks for one namespace, and changes nothing.

    Each check is a method that returns a status and a sentence. To add one, list it in `examine`.
    """

    def __init__(self, fission: Fission, namespace: str) -> None:
        self._fission = fission
        self._installation = fission.installation
        self._namespace = namespace
        self._shared = ClusterChecks(fission, "--system-namespace or FISSION_SYSTEM_NAMESPACE")

    async def examine(self) -> AsyncIterator[CheckResult]:
        for name, check in (("access", self._shared.access), ("crds", self._shared.crds)):
            yield (result := await run_check(name, check))
            if result.status == "failed":
                return  # Every later check would fail for the same reason.
        checks = {
            "permissions": self._permissions,
            "fission": self._shared.components,
            "tenancy": self._shared.tenancy,
            "namespace": self._namespace_watched,
            "router": self._router,
            "invocation": self._invocation,
            "storage": self._storage,
            "pruner": self._pruner,
        }
        for running in [asyncio.create_task(run_check(name, check)) for name, check in checks.items()]:
            yield await running

    async def _permissions(self) -> Finding:
        needs = [self._right(api, verb) for api in KINDS for verb in _VERBS]
        needs += [self._right(apis.SECRET, verb) for verb in ("get", "create", "delete")]
        if await self._installation.has_status_subresource(apis.PACKAGE):
            needs.append(self._right(apis.PACKAGE, "update", "/status"))
        denied = await denied_rights(self._fission.cluster, needs)
        if not denied:
            return "ok", f"These credentials can manage every kind in {self._namespace}."
        verbs: dict[str, list[str]] = {}
        for right in denied:
            verbs.setdefault(right.resource, []).append(right.verb)
        summary = {name: "all" if len(each) == len(_VERBS) else ", ".join(each) for name, each in verbs.items()}
        listed = "; ".join(f"{name} ({missing})" for name, missing in summary.items())
        required = {api.plural for api in _REQUIRED_KINDS}
        status: Status = "failed" if any(name.partition("/")[0] in required for name in verbs) else "warning"
        return status, f"Not allowed in {self._namespace}: {listed}. Ask for a Role with these."

    def _right(self, api: apis.Api, verb: str, subresource: str = "") -> Right:
        return Right(self._namespace, api.group_version.rpartition("/")[0], api.plural + subresource, verb)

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
            return self._shared.unreadable("storagesvc") if enabled is None else ("ok", f"Off. {_HOW_TO_PRUNE}")
        fix = f"Set the Helm value `storagesvc.archivePruner.enabled=false`. {_HOW_TO_PRUNE}"
        if self._namespace not in listed_namespaces(await self._installation.variables("storagesvc") or {}):
            return "warning", (
                f"On, and it does not read the Packages of {self._namespace}: it will delete their stored archives, "
                f"build outputs included, and cold starts will then fail. {fix}"
            )
        if await self._installation.tenancy_mode() != "static":
            return "warning", f"On. {self._namespace} is safe, but it deletes enrolled namespaces' archives. {fix}"
        return "ok", f"On, and it reads the Packages of {self._namespace}."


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
                terminal.print_check(*result)
