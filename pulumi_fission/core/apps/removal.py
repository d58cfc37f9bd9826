"""Deleting Apps and their parts. The Function goes last, so that a delete that is stopped can be finished."""

from collections.abc import Callable, Iterable

from pulumi_fission.core import marks
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.environments import SharedEnvironments
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import if_permitted
from pulumi_fission.core.apps.record import APP, PHASE, AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.builds import Builds
from pulumi_fission.core.drivers.driver import remove, wait_until_gone
from pulumi_fission.core.drivers.functions import uses_package
from pulumi_fission.core.errors import NotFound, Stale
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation, together


class Removal:
    def __init__(self, fission: Fission, policy: Policy, environments: SharedEnvironments) -> None:
        self._fission = fission
        self._policy = policy
        self._environments = environments
        self._builds = Builds(fission)

    async def delete(self, record: AppRecord, op: Operation, still: Callable[[AppRecord], bool] | None = None) -> bool:
        """With `still`, only if that holds at the very moment the App is given up; raises Stale otherwise."""
        if (still or self._policy.owns_namespace) and not await self._give_up(record, still):
            return False
        await together(*(remove(self._fission, api, trigger) for api, trigger in await self._triggers(record)))
        environments = await self.prune(record, keep=False)
        await self._remove_function(record.function, op)
        await self.release(record.namespace, {*environments, record.current.environment})
        return True

    async def undo_create(self, namespace: str, name: str, environment: str, op: Operation) -> None:
        """Remove whatever bears `op.owner`'s mark, since a write that failed may have gone through all the same."""

        def is_ours(obj: Json | None) -> bool:
            return obj is not None and marks.holder_of(obj) == op.owner

        cluster = self._fission.cluster
        for api, part in (
            (apis.HTTP_TRIGGER, stored.route_name(name)),
            (apis.HTTP_TRIGGER, stored.exposed_route_name(namespace, name)),
            (apis.TIME_TRIGGER, stored.schedule_name(name)),
        ):
            if (trigger := await if_permitted(cluster.find(api, namespace, part))) and is_ours(trigger):
                await remove(self._fission, api, trigger)
        if (function := await if_permitted(cluster.find(apis.FUNCTION, namespace, name))) and is_ours(function):
            await self._remove_function(function, op)
        packages, secrets = await self._labelled(namespace, name, {stored.secret_name(name)})
        await self._discard(filter(is_ours, packages), filter(is_ours, secrets))
        await if_permitted(self.release(namespace, {environment}))

    async def prune(self, record: AppRecord, keep: bool, since: AppRecord | None = None) -> set[str]:
        """Delete the App's Packages and Secrets, and say which Environments those Packages used.

        With `keep`, only those that it no longer needs. Where others may be writing too, that is just what it had
        at `since` and has dropped: anything else may be another writer's work in progress.
        """
        had_secret = (since or record).secret
        packages, secrets = await self._labelled(record.namespace, record.name, {record.secret, had_secret})
        past = {revision.package for revision in (since or record).revisions}
        needed = {revision.package for revision in record.revisions} if keep else set()
        packages += await self._inherited(record, past - needed - {item["metadata"]["name"] for item in packages})

        def is_spare(part: Json, needed: set[str | None] | set[str], had: set[str | None] | set[str]) -> bool:
            name = part["metadata"]["name"]
            is_certain = not keep or name in had or not self._policy.owns_namespace
            return name not in needed and is_certain and record.owns(part)

        packages = [item for item in packages if is_spare(item, needed, past)]
        in_use = {record.secret} if keep else set()
        await self._discard(packages, [item for item in secrets if is_spare(item, in_use, {had_secret})])
        return {at(package, "spec.environment.name") for package in packages}

    async def release(self, namespace: str, environments: Iterable[str]) -> None:
        for name in sorted(filter(None, environments)):
            await self._environments.release(namespace, name)

    async def _give_up(self, record: AppRecord, still: Callable[[AppRecord], bool] | None) -> bool:
        def mark(function: Json) -> None:
            if function["metadata"]["uid"] != record.function["metadata"]["uid"]:
                raise NotFound(record.title)
            if (current := AppRecord(function)).phase != "deleting":
                if still and not still(current):
                    raise Stale(f"{record.title} was changed by someone else in the meantime. Look at it again.")
                stored.label(function, PHASE, "deleting")

        try:
            await self._fission.cluster.mutate(apis.FUNCTION, record.namespace, record.name, mark)
        except NotFound:
            return False
        return True

    async def _triggers(self, record: AppRecord) -> list[tuple[apis.Api, Json]]:
        if not self._policy.owns_namespace:
            own = ((apis.HTTP_TRIGGER, record.route), (apis.TIME_TRIGGER, record.schedule))
            return [(api, trigger) for api, trigger in own if trigger]
        listed = await together(
            *(if_permitted(self._fission.cluster.list(api, record.namespace)) for api in apis.TRIGGERS)
        )
        return [
            (api, trigger)
            for api, triggers in zip(apis.TRIGGERS, listed, strict=True)
            for trigger in triggers or []
            if stored.calls(trigger, record.name) and record.owns(trigger)
        ]

    async def _labelled(self, namespace: str, name: str, known: set[str | None]) -> tuple[list[Json], list[Json]]:
        """The App's Packages and Secrets. A Role that may not list Secrets finds those of the `known` names."""
        cluster, selector = self._fission.cluster, f"{APP}={name}"
        packages, secrets = await together(
            if_permitted(cluster.list(apis.PACKAGE, namespace, selector)),
            if_permitted(cluster.list(apis.SECRET, namespace, selector, metadata_only=True)),
        )
        if secrets is None:
            found = [await if_permitted(cluster.find(apis.SECRET, namespace, each)) for each in known if each]
            secrets = [secret for secret in found if secret and marks.labels_of(secret).get(APP) == name]
        return packages or [], secrets

    async def _inherited(self, record: AppRecord, names: set[str]) -> list[Json]:
        """Packages that something else made for the function, unless another Function uses them too."""
        cluster = self._fission.cluster
        found = [await cluster.find(apis.PACKAGE, record.namespace, name) for name in names if name]
        if not any(found):
            return []
        others = [AppRecord(item) for item in await cluster.list(apis.FUNCTION, record.namespace)]
        others = [other for other in others if other.name != record.name and other.phase != "deleting"]
        return [
            package
            for package in filter(None, found)
            if APP not in marks.labels_of(package)
            and not any(_needs(other, package["metadata"]["name"]) for other in others)
        ]

    async def _discard(self, packages: Iterable[Json], secrets: Iterable[Json]) -> None:
        for package in packages:  # One by one: each spares an archive that another still names.
            await self._builds.discard(package)
        await together(*(remove(self._fission, apis.SECRET, secret) for secret in secrets))

    async def _remove_function(self, function: Json, op: Operation) -> None:
        await remove(self._fission, apis.FUNCTION, function)
        await wait_until_gone(self._fission, apis.FUNCTION, function, op)


def _needs(app: AppRecord, package: str) -> bool:
    return uses_package(app.function, app.namespace, package) or any(item.package == package for item in app.revisions)
