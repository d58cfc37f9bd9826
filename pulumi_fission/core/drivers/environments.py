"""The driver of Environment, and the one safe way to write an Environment that has a builder."""

import copy
from collections.abc import Callable
from contextlib import suppress

from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.functions import has_deployment, warn_of_changed_selector
from pulumi_fission.core.drivers.objects import ObjectDriver
from pulumi_fission.core.errors import Forbidden, InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Environment
from pulumi_fission.core.metadata import address_of, annotate
from pulumi_fission.core.operation import Operation

# Fields for which an explicit zero and no value mean the same.
_ZEROS: Json = {"allowAccessToExternalNetwork": False, "keeparchive": False, "imagepullsecret": "", "resources": {}}


async def mutate_environment(fission: Fission, live: Json, change: Callable[[Json], object]) -> Json:
    """Change an Environment, and make sure that its spec changes too.

    From 1.25 Fission finds a builder by the Environment's resourceVersion, but renews it only when the spec changes. A
    write to the metadata alone would stall every later build. So such a write also adds or removes an explicit zero.
    """

    def change_with_spec(obj: Json) -> None:
        before = copy.deepcopy(obj)
        change(obj)
        if obj != before and obj["spec"] == before["spec"]:
            _toggle_explicit_zero(obj)

    return await fission.cluster.mutate(apis.ENVIRONMENT, *address_of(live), change_with_spec, current=live)


def _toggle_explicit_zero(obj: Json) -> None:
    spec = obj["spec"]
    key = next((key for key in _ZEROS if not spec.get(key)), None)
    if key is None or not at(spec, "builder.image"):
        return
    if key in spec:
        del spec[key]
    else:
        spec[key] = _ZEROS[key]


class EnvironmentDriver(ObjectDriver[Environment]):
    """Writes Environments so that their builders keep working."""

    async def insert(self, resource: Environment, owner: str, op: Operation) -> Json:
        if resource.digits_left is not None:
            with suppress(Forbidden):
                path = self.api.path(resource.namespace)
                page = await self.fission.cluster.request("GET", path, params={"limit": "1"}, subject=resource.title)
                if len(page["metadata"]["resourceVersion"]) > resource.digits_left:
                    reason = f"on this cluster, its name {resource.too_long_for_builder()}."
                    raise InvalidInput(reason, subject=resource.title)
        return await super().insert(resource, owner, op)

    async def mutate(self, namespace: str, name: str, change: Callable[[Json], object], live: Json | None) -> Json:
        live = live or await self.fission.cluster.get(self.api, namespace, name)
        return await mutate_environment(self.fission, live, change)

    async def rewrite(self, old: Environment, new: Environment, live: Json, owner: str, op: Operation) -> Json:
        if (old.labels or {}) != (new.labels or {}):
            with suppress(Forbidden):
                for function in await self.fission.cluster.list(apis.FUNCTION, new.namespace):
                    if has_deployment(function) and at(function, "spec.environment.name") == new.name:
                        title = apis.FUNCTION.describe(new.namespace, function["metadata"]["name"])
                        warn_of_changed_selector(title, f"the labels of Environment {new.name}", op)
        return await super().rewrite(old, new, live, owner, op)

    async def set_owner(self, namespace: str, name: str, owner: str) -> None:
        before = await self.fission.cluster.get(self.api, namespace, name)
        after = await self.mutate(namespace, name, lambda obj: annotate(obj, ownership.OWNER, owner), before)

        def restore_spec(obj: Json) -> None:
            if obj["spec"] == after["spec"]:
                obj["spec"] = before["spec"]

        await self.fission.cluster.mutate(self.api, namespace, name, restore_spec, current=after)
