"""Deletes expired Apps, and what killed processes left behind. Any number of sweeps may run at once."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pulumi_fission.core import ownership
from pulumi_fission.core.apps.environments import SharedEnvironments, uses
from pulumi_fission.core.apps.record import ACTIVE_AT, APP, AppRecord
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.verification import trials
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import FissionError, Stale, StorageError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import annotations_of, is_terminating, labels_of
from pulumi_fission.core.operation import Effect, Operation

DeleteListener = Callable[[AppRecord, Effect], object]
"""Hears at once of each App that a sweep begins to delete, with the App as it was before."""


@dataclass
class SweepResult:
    """What one sweep deleted, and what it failed to delete."""

    expired: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    # One App that cannot be deleted does not keep the others.
    failures: list[FissionError] = field(default_factory=list)


@dataclass(frozen=True)
class Sweep:
    """One sweep of one namespace."""

    fission: Fission
    removal: Removal
    environments: SharedEnvironments
    namespace: str
    # How long unfinished work is taken to have a live writer, apart from the time that it is building.
    grace: float
    # How long a writer waits for a build.
    build_timeout: float
    # When each archive that no Package names was first seen so. Storage does not say how old they are.
    unnamed_since: dict[str, float]
    result: SweepResult = field(default_factory=SweepResult)
    on_delete: DeleteListener | None = None

    async def run(self) -> SweepResult:
        cluster, namespace = self.fission.cluster, self.namespace
        # Parts before Functions: a part that is listed and in use is then sure to be seen with its user.
        packages, secrets, routes, timers = await gather_all(
            cluster.list(apis.PACKAGE, namespace),
            cluster.list(apis.SECRET, namespace, APP, metadata_only=True),
            cluster.list(apis.HTTP_TRIGGER, namespace, APP),
            cluster.list(apis.TIME_TRIGGER, namespace, APP),
        )
        apps = {app.name: app for app in map(AppRecord, await cluster.list(apis.FUNCTION, namespace))}
        busy = {labels_of(package).get(APP) for package in packages if not self._is_abandoned(package)}
        for app in apps.values():
            if app.phase != "trial":
                await self._sweep_app(app, app.name in busy)
            elif labels_of(app.function).get(APP) not in busy and not app.owned_by_pulumi:
                await self._sweep_trial(app.function)
        in_use = {name for app in apps.values() for name in app.secret_names | app.package_names}
        for api, parts in (
            (apis.HTTP_TRIGGER, routes),
            (apis.TIME_TRIGGER, timers),
            (apis.SECRET, secrets),
            (apis.PACKAGE, packages),
        ):
            for part in parts:
                owner = labels_of(part).get(APP)
                is_needed = owner in apps if api in apis.TRIGGERS else part["metadata"]["name"] in in_use
                is_waiting = api == apis.SECRET and owner in busy
                must_stay = is_needed or is_waiting or ownership.owned_by_pulumi(part)
                if owner and not must_stay and self._is_abandoned(part):
                    await self._drop(api, part)
        await self._sweep_environments(packages)
        await self._sweep_archives()
        return self.result

    async def _sweep_app(self, app: AppRecord, is_busy: bool) -> None:
        def is_expired(current: AppRecord) -> bool:
            return (
                current.phase == "ready" and current.expires_at is not None and current.expires_at <= datetime.now(UTC)
            )

        def is_unfinished(current: AppRecord) -> bool:
            is_stuck = current.phase == "creating" and not is_busy and self._is_abandoned(current.function)
            return (is_stuck and not current.owned_by_pulumi) or current.phase == "deleting"

        if is_terminating(app.function):
            return
        op = Operation(ownership.console_holder(), 60)
        if self.on_delete:
            op.on_effect = partial(self.on_delete, app)
        try:
            if is_expired(app):
                if await self.removal.delete(app, op, is_expired):
                    self.result.expired.append(app.name)
            elif is_unfinished(app) and await self.removal.delete(app, op, is_unfinished):
                self.result.leftovers.append(apis.FUNCTION.describe(self.namespace, app.name))
        except Stale:
            return  # It was finished, or given more time, at the last moment.
        except FissionError as error:
            self.result.failures.append(error)

    async def _sweep_trial(self, trial: Json) -> None:
        if self._is_abandoned(trial) and not is_terminating(trial):
            await self._drop(apis.FUNCTION, trial)

    async def _drop(self, api: apis.Api, part: Json) -> None:
        try:
            is_trial = api == apis.FUNCTION
            await (trials.delete_with_pods(self.fission, part) if is_trial else self.removal.delete_part(api, part))
        except FissionError as error:
            self.result.failures.append(error)
        else:
            self.result.leftovers.append(api.describe(self.namespace, part["metadata"]["name"]))

    async def _sweep_environments(self, packages: list[Json]) -> None:
        if self.result.expired or self.result.leftovers:
            packages = await self.fission.cluster.list(apis.PACKAGE, self.namespace)
        for environment in await self.fission.cluster.list(apis.ENVIRONMENT, self.namespace):
            name = environment["metadata"]["name"]
            if not self.environments.is_ours(environment) or not self._is_abandoned(environment):
                continue
            users = [package for package in packages if uses(package, name)]
            if not users:
                if await self.environments.release(self.namespace, name):
                    self.result.leftovers.append(apis.ENVIRONMENT.describe(self.namespace, name))
            elif not any(map(builds.has_source, users)):
                await self.environments.drop_builder(environment)

    async def _sweep_archives(self) -> None:
        try:
            unnamed, now = await self.fission.archives.unnamed(self.namespace), time.monotonic()
            for key in self.unnamed_since.keys() - unnamed:
                del self.unnamed_since[key]
            for key in unnamed:
                if now - self.unnamed_since.setdefault(key, now) >= self.grace:
                    await self.fission.archives.service.delete(key, self.namespace)
                    self.result.leftovers.append(f"Archive {key}")
        except StorageError:
            return  # A cluster need not have a storage service; the next sweep looks again.

    def _is_abandoned(self, obj: Json) -> bool:
        age = min(map(_seconds_since, (obj["metadata"]["creationTimestamp"], annotations_of(obj).get(ACTIVE_AT))))
        if not builds.has_source(obj):
            return age >= self.grace
        if builds.status_of(obj) in builds.FINISHED:
            return min(age, _seconds_since(at(obj, "status.lastUpdateTimestamp"))) >= self.grace
        return age >= self.grace + self.build_timeout


def _seconds_since(moment: str | None) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds() if moment else float("inf")
