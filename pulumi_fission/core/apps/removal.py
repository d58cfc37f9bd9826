"""Deletes Apps, and the parts that an App no longer uses.

A delete first checks that no other route needs the App, and then removes its triggers. That cannot be undone, so the
rest must be finished. The Function goes last, so a delete that is stopped can be asked for again.
"""

from collections.abc import Iterable
from functools import partial

from pulumi_fission.core import ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.environments import SharedEnvironments
from pulumi_fission.core.apps.namespace_rules import Condition, SharedNamespaceRules
from pulumi_fission.core.apps.record import APP, AppRecord
from pulumi_fission.core.apps.transaction import STEP_SECONDS, Step, try_each
from pulumi_fission.core.apps.verification import trials
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.builds import Builds
from pulumi_fission.core.drivers.driver import remove, wait_until_gone
from pulumi_fission.core.drivers.functions import uses_package
from pulumi_fission.core.drivers.routed_functions import require_unrouted
from pulumi_fission.core.errors import if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.metadata import is_terminating, labels_of
from pulumi_fission.core.operation import Operation, if_unanswered

PartList = list[tuple[apis.Api, Json]]


class Removal:
    """Deletes whole Apps and unused parts, and gives the steps that undo a create."""

    def __init__(self, fission: Fission, rules: SharedNamespaceRules, environments: SharedEnvironments) -> None:
        self._fission = fission
        self._rules = rules
        self._environments = environments
        self._builds = Builds(fission)

    async def delete(self, record: AppRecord, op: Operation, only_if: Condition | None = None) -> bool:
        """Delete the App. With `only_if`, raise Stale unless that holds at the moment the delete begins."""
        triggers = await self._rules.triggers_to_delete(record)
        if record.phase == "ready":
            going = [trigger["metadata"]["name"] for api, trigger in triggers if api == apis.HTTP_TRIGGER]
            await require_unrouted(self._fission, record.function, op, going=going)
        with if_unanswered(partial(op.on_effect, "unknown")):
            if not await self._rules.begin_delete(record, only_if):
                return False
        op.on_effect("done")
        again = "Delete it again to finish."
        await self._delete_each(
            triggers, f"Revision {record.current.number} still answers the triggers that are left. {again}"
        )
        parts = await self._parts(record, record, set())
        await self._delete_each(parts, f"The App's own triggers are gone, and its Function is still there. {again}")
        await remove(self._fission, apis.FUNCTION, record.function)
        await wait_until_gone(self._fission, apis.FUNCTION, record.function, op)
        await self.release(record.namespace, {*_environments(parts), record.current.environment})
        return True

    async def unused_parts(self, record: AppRecord, before: AppRecord) -> PartList:
        """The Packages and Secrets that the App no longer needs, after a change from `before`."""
        parts = await self._parts(record, before, record.package_names)
        needed = {apis.PACKAGE: record.package_names, apis.SECRET: record.secret_names}
        return [
            (api, part)
            for api, part in parts
            if (name := part["metadata"]["name"]) not in needed[api] and self._rules.may_delete_unused(name, before)
        ]

    async def delete_unused_parts(self, record: AppRecord, before: AppRecord) -> None:
        parts = await self.unused_parts(record, before)
        await self._delete_each(parts)
        await self.release(record.namespace, _environments(parts) - {record.current.environment})

    def steps_to_undo_create(self, app: App, environment: str, holder: str) -> list[Step]:
        """Steps that delete whatever `holder` owns of the App. A write that failed may have gone through."""
        cluster, namespace, name = self._fission.cluster, app.namespace, app.name

        async def find_own(api: apis.Api, name: str) -> Json | None:
            found = await if_permitted(cluster.find(api, namespace, name))
            return found if found and ownership.holder_of(found) == holder else None

        async def delete_trigger(api: apis.Api, name: str) -> None:
            if trigger := await find_own(api, name):
                await remove(self._fission, api, trigger)

        async def delete_function() -> None:
            if function := await find_own(apis.FUNCTION, name):
                await trials.delete_with_pods(self._fission, function)
                await wait_until_gone(self._fission, apis.FUNCTION, function, Operation(holder, STEP_SECONDS - 5))

        async def delete_parts() -> None:
            function = await find_own(apis.FUNCTION, name)
            if function is None or is_terminating(function):  # One that could not be deleted keeps its code.
                parts = await self._labelled(namespace, name, {stored.secret_name(name)})
                await self._delete_each([(api, part) for api, part in parts if ownership.holder_of(part) == holder])

        triggers = (
            (apis.HTTP_TRIGGER, stored.route_name(name)),
            (apis.HTTP_TRIGGER, stored.exposed_route_name(namespace, name)),
            (apis.TIME_TRIGGER, stored.schedule_name(name)),
        )
        return [
            *(Step(f"delete {api.kind} {each}", partial(delete_trigger, api, each)) for api, each in triggers),
            self.step_to_delete_trials(app, holder),
            Step(f"delete Function {name}", delete_function),
            Step("remove its code and variables", delete_parts),
            self.step_to_release(namespace, environment),
        ]

    def step_to_delete_trials(self, app: App, holder: str) -> Step:
        work = partial(trials.delete_all, self._fission, app.namespace, app.name, Operation(holder))
        return Step("delete the copy that was tested", work)

    def step_to_release(self, namespace: str, environment: str) -> Step:
        return Step(f"release Environment {environment}", lambda: if_permitted(self.release(namespace, {environment})))

    async def release(self, namespace: str, environments: Iterable[str]) -> None:
        for name in sorted(filter(None, environments)):
            await self._environments.release(namespace, name)

    async def delete_part(self, api: apis.Api, part: Json) -> None:
        await (self._builds.discard(part) if api == apis.PACKAGE else remove(self._fission, api, part))

    async def _delete_each(self, parts: PartList, *then: str) -> None:
        """Try to delete every part, then raise the first failure.

        They go one by one, since a Package keeps an archive that another Package still names.
        """
        steps = [
            Step(f"delete {api.kind} {part['metadata']['name']}", partial(self.delete_part, api, part))
            for api, part in parts
        ]
        if failures := await try_each(steps):
            raise failures[0].add_sentences(*failures[1:], *then)

    async def _parts(self, record: AppRecord, before: AppRecord, kept_packages: set[str]) -> PartList:
        """The App's Packages and Secrets, and the Packages that another tool made for it, except `kept_packages`."""
        parts = await self._labelled(record.namespace, record.name, record.secret_names | before.secret_names)
        labelled = {part["metadata"]["name"] for api, part in parts if api == apis.PACKAGE}
        adopted = await self._adopted_packages(record, before.package_names - kept_packages - labelled)
        parts += [(apis.PACKAGE, package) for package in adopted]
        return [(api, part) for api, part in parts if record.owns(part)]

    async def _labelled(self, namespace: str, name: str, known_secrets: set[str]) -> PartList:
        """The App's Packages and Secrets. A Role that may not list Secrets finds those that are known."""
        cluster, selector = self._fission.cluster, f"{APP}={name}"
        packages, secrets = await gather_all(
            if_permitted(cluster.list(apis.PACKAGE, namespace, selector)),
            if_permitted(cluster.list(apis.SECRET, namespace, selector, metadata_only=True)),
        )
        if secrets is None:
            found = [await if_permitted(cluster.find(apis.SECRET, namespace, each)) for each in known_secrets]
            secrets = [secret for secret in found if secret and labels_of(secret).get(APP) == name]
        return [(apis.PACKAGE, each) for each in packages or []] + [(apis.SECRET, each) for each in secrets]

    async def _adopted_packages(self, record: AppRecord, names: set[str]) -> list[Json]:
        """Packages that something else made for the function, unless another Function uses them too."""
        cluster = self._fission.cluster
        found = [await cluster.find(apis.PACKAGE, record.namespace, name) for name in names if name]
        if not any(found):
            return []
        others = [AppRecord(item) for item in await cluster.list(apis.FUNCTION, record.namespace)]
        others = [other for other in others if other.name != record.name and other.phase not in ("deleting", "trial")]
        return [
            package
            for package in filter(None, found)
            if APP not in labels_of(package) and not any(_needs(other, package["metadata"]["name"]) for other in others)
        ]


def _environments(parts: PartList) -> set[str]:
    return {at(part, "spec.environment.name") for api, part in parts if api == apis.PACKAGE}


def _needs(app: AppRecord, package: str) -> bool:
    return uses_package(app.function, app.namespace, package) or package in app.package_names
