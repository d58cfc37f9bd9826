"""The driver of Function.

New code reaches a Function when the resourceVersion in its reference to the Package changes. That is called its stamp.
"""

import asyncio
from contextlib import suppress

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, put
from pulumi_fission.core.drivers import conditions
from pulumi_fission.core.drivers.objects import ObjectDriver
from pulumi_fission.core.drivers.routed_functions import require_unrouted
from pulumi_fission.core.errors import NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, Function
from pulumi_fission.core.kinds.function import PACKAGE_STAMP, Runnable
from pulumi_fission.core.metadata import address_of, annotations_of
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation

_PINNED = "fission.io/disable-package-auto-follow"
_DEPLOYMENT_SECONDS = 120.0


def uses_package(function: Json, namespace: str, name: str) -> bool:
    reference = at(function, "spec.package.packageref") or {}
    return bool(reference.get("name") == name and (reference.get("namespace") or namespace) == namespace)


async def restamp_functions(fission: Fission, package: Json) -> int:
    """Have the Package's Functions load it again, and say how many there are."""
    namespace, name, version = (package["metadata"][key] for key in ("namespace", "name", "resourceVersion"))

    def stamp(function: Json) -> None:
        if uses_package(function, namespace, name) and annotations_of(function).get(_PINNED) != "true":
            put(function["spec"], PACKAGE_STAMP, version)

    async def restamp(function: Json) -> None:
        with suppress(NotFound):
            await fission.cluster.mutate(apis.FUNCTION, *address_of(function), stamp, current=function)

    functions = await fission.cluster.list(apis.FUNCTION, namespace)
    users = [function for function in functions if uses_package(function, namespace, name)]
    await asyncio.gather(*map(restamp, users))
    return len(users)


async def wait_for_deployment(fission: Fission, function: Runnable, live: Json, op: Operation) -> None:
    """Wait until a new Function with pods of its own is ready. Others are not reported until they are called."""
    if function.executor != "poolmgr" and function.min_scale:
        found = await conditions.wait_for_condition(fission, apis.FUNCTION, live, "Ready", op, _DEPLOYMENT_SECONDS)
        if problem := conditions.problem(found):
            op.warn(f"{function.title}: {problem}.")


def has_deployment(function: Json) -> bool:
    return at(function, "spec.InvokeStrategy.ExecutionStrategy.ExecutorType") in ("newdeploy", "container")


def warn_of_changed_selector(title: str, cause: str, op: Operation) -> None:
    """Warn that a Deployment's immutable selector, made of the Function's and Environment's labels, differs."""
    op.warn(
        f"{title}: {cause} changed, so Fission can no longer update its Deployment, and new code will not reach it. "
        + op.next_step(NextStep.REPLACE)
    )


def warn_if_selector_changes(live: Json, old: Function | App, new: Function | App, op: Operation) -> None:
    if not has_deployment(live) or new.executor != old.executor:
        return
    if (old.labels or {}) != (new.labels or {}):
        warn_of_changed_selector(new.title, "its labels", op)
    elif old.environment != new.environment:
        warn_of_changed_selector(new.title, "its Environment", op)


class FunctionDriver(ObjectDriver[Function]):
    """Writes Functions with their Package's stamp, and refuses to delete one that a route still names."""

    async def insert(self, resource: Function, owner: str, op: Operation) -> Json:
        manifest = resource.manifest(owner)
        if version := await self._package_version(resource, op):
            put(manifest["spec"], PACKAGE_STAMP, version)
        # The CRD requires the name up to 1.24, and refuses an empty one from 1.25, when Packages gained /status.
        if resource.environment is None and not await self.fission.installation.has_status_subresource(apis.PACKAGE):
            manifest["spec"]["environment"].setdefault("name", "")
        return await self.fission.cluster.create(self.api, manifest)

    async def rewrite(self, old: Function, new: Function, live: Json, owner: str, op: Operation) -> Json:
        warn_if_selector_changes(live, old, new, op)
        version = await self._package_version(new, op) if new.package != old.package else None
        needs_name = at(live, "spec.environment.name") and new.environment is None
        keeps_empty_name = needs_name and not await self.fission.installation.has_status_subresource(apis.PACKAGE)

        def set_references(obj: Json) -> None:
            if new.package != old.package:
                put(obj["spec"], PACKAGE_STAMP, version or "")
            if keeps_empty_name:
                obj["spec"]["environment"].setdefault("name", "")

        return await self.amend(old, new, live, owner, set_references)

    async def delete_object(self, live: Json, op: Operation) -> None:
        await require_unrouted(self.fission, live, op)
        await super().delete_object(live, op)

    async def wait_until_ready(self, state: Function, live: Json, op: Operation, is_new: bool) -> None:
        if is_new:
            await wait_for_deployment(self.fission, state, live, op)

    async def _package_version(self, function: Function, op: Operation) -> str | None:
        if function.package is None:
            return None
        package = await self.fission.cluster.find(apis.PACKAGE, function.namespace, function.package)
        if package is None:
            op.warn(f"{function.title}: Package {function.namespace}/{function.package} does not exist yet.")
        return (package and str(package["metadata"]["resourceVersion"])) or None
