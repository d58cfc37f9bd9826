"""Brings a namespace, in whatever state it is, to that of a finished tenant. Every step can be repeated."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass

from console_api.polling import until
from console_api.rbac import RBAC, service_account_subject
from console_api.settings import ConsoleSettings
from console_api.tenants import furniture
from console_api.tenants.furniture import RESOURCE_QUOTA, Piece
from console_api.tenants.namespaces import FURNISHED, furnished_with, tenant_namespaces
from console_api.tenants.static import StaticRegistration, fission_deployments
from pulumi_fission.core.cluster.apis import FISSION_TENANT, NAMESPACE, SECRET
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, FissionError, Forbidden, NotFound, NotInstalled, Stale, TimedOut
from pulumi_fission.core.fission import Fission

_TENANTS_AT_A_TIME = 3
_SETTLE_SECONDS = 15.0
_KEEP = "fission-console/keep"
_ENABLED = "fission.io/enabled"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Needs:
    """What this installation of Fission needs from a namespace."""

    mode: str
    console: Json
    observers: list[str]
    master: Json | None

    @property
    def fingerprint(self) -> str:
        master = self.master and self.master["metadata"]["resourceVersion"]
        return hashlib.sha256(json.dumps([self.mode, self.console, self.observers, master]).encode()).hexdigest()[:16]


class Provisioner:
    def __init__(self, fission: Fission, settings: ConsoleSettings) -> None:
        self._fission = fission
        self._cluster = fission.cluster
        self._settings = settings
        self._system = settings.fission_system_namespace
        self._slots = asyncio.Semaphore(_TENANTS_AT_A_TIME)
        self._static = StaticRegistration(fission.cluster, self._system, settings.tenant_batch_window)
        self._console: Json | None = None

    async def provision(self, namespace: Json) -> None:
        """Returns once Fission serves the namespace."""
        name = namespace["metadata"]["name"]
        async with self._slots:
            needs = await self._needs()
            await self._furnish(namespace, needs, update_limits=True)
        patience = self._settings.tenant_ready_timeout.total_seconds()
        if needs.mode == "static":
            await self._static.register(name)
            # A slow restart is no reason to refuse the tenant: what it makes meanwhile is picked up afterwards.
            if not furnished_with(namespace) and not await until(self._static.has_restarted, patience):
                log.warning("Fission is still restarting for namespace %s", name)
        elif not await until(lambda: self._is_onboarded(name), patience):
            raise TimedOut(
                f"Fission has not taken on namespace {name} yet. Check its tenant controller, and try again."
            )
        # The API server refuses every Function until the quota's use has first been counted.
        if not await until(lambda: self._is_counted(name), _SETTLE_SECONDS):
            log.warning("ResourceQuota %s/%s has no status yet", name, furniture.QUOTA_NAME)
        if await self._fission.installation.watches(name) is False:
            self._fission.installation.forget()

    async def reconcile(self) -> None:
        """Finish what a dead replica or the previous console left, and follow changes to Fission's installation."""
        needs = await self._needs()
        for namespace in await tenant_namespaces(self._cluster):
            if furnished_with(namespace) != needs.fingerprint:
                try:
                    async with self._slots:
                        await self._furnish(namespace, needs, update_limits=False)
                except FissionError as error:
                    log.warning("Completing a tenant failed: %s", error)
        if needs.mode == "static" and await self._static.reconcile():
            self._fission.installation.forget()

    async def _furnish(self, namespace: Json, needs: _Needs, *, update_limits: bool) -> None:
        name = namespace["metadata"]["name"]
        await self._gain_access(name, needs.console)
        # Limits first: nothing may run in the namespace without them.
        limits = furniture.limits(name, self._system, self._settings)
        await asyncio.gather(*(self._ensure(piece, update=update_limits) for piece in limits))
        access = furniture.fission_access(name, self._system, needs.observers, needs.master)
        await asyncio.gather(*(self._ensure(piece, update=True) for piece in access))
        # An operator's `false` stands.
        labels = {} if needs.mode == "static" or _ENABLED in namespace["metadata"]["labels"] else {_ENABLED: "true"}
        if labels or furnished_with(namespace) != needs.fingerprint:
            finished = {"labels": labels, "annotations": {FURNISHED: needs.fingerprint}}
            await self._cluster.patch(NAMESPACE, None, name, {"metadata": finished})

    async def _gain_access(self, namespace: str, console: Json) -> None:
        """Beside whoever has it: a console under another account, in a rollout say, must not be locked out."""

        def join(binding: Json) -> None:
            if console not in binding.setdefault("subjects", []):
                binding["subjects"].append(console)

        api, body = furniture.binding(namespace, "tenant", [console])
        try:
            await self._cluster.create(api, body)
        except AlreadyExists:
            await self._cluster.mutate(api, namespace, body["metadata"]["name"], join)
        await until(lambda: self._has_access(namespace), _SETTLE_SECONDS)

    async def _ensure(self, piece: Piece, *, update: bool) -> None:
        api, body = piece
        found = await self._cluster.find(api, body["metadata"]["namespace"], body["metadata"]["name"])
        wanted = {key: body[key] for key in ("spec", "subjects", "data") if key in body}
        # Either error means that another replica has just done the same.
        with suppress(AlreadyExists, Stale):
            if found is None:
                await self._cluster.create(api, body)
            elif update and found | wanted != found and found["metadata"].get("annotations", {}).get(_KEEP) != "true":
                await self._cluster.replace(api, found | wanted)

    async def _needs(self) -> _Needs:
        mode = await self._fission.installation.tenancy_mode()
        if mode is None:
            raise NotInstalled(
                f"Fission's executor cannot be read in namespace {self._system}. "
                "Check FISSION_SYSTEM_NAMESPACE, and that the console's RBAC is applied."
            )
        accounts, master = {"fission-storagesvc"}, None
        if mode == "static":
            deployments = await fission_deployments(self._cluster, self._system)
            accounts |= {d["spec"]["template"]["spec"].get("serviceAccountName", "default") for d in deployments}
            accounts -= {"default", *(f"fission-{component}" for component in furniture.COMPONENTS)}
            master = await self._cluster.find(SECRET, self._system, furniture.MASTER_SECRET)
        self._console = self._console or await self._who_am_i()
        return _Needs(mode, self._console, sorted(accounts), master)

    async def _who_am_i(self) -> Json:
        group = "authentication.k8s.io/v1"
        try:
            body = {"apiVersion": group, "kind": "SelfSubjectReview"}
            review = await self._cluster.request("POST", f"/apis/{group}/selfsubjectreviews", body=body)
        except (NotFound, Forbidden):
            return service_account_subject(*self._settings.console_service_account.split("/"))
        user: str = review["status"]["userInfo"]["username"]
        if user.startswith("system:serviceaccount:"):
            return service_account_subject(*user.split(":")[2:])
        return {"kind": "User", "name": user, "apiGroup": RBAC}

    async def _has_access(self, namespace: str) -> bool:
        """A new binding takes a moment to count."""
        try:
            await self._cluster.find(RESOURCE_QUOTA, namespace, furniture.QUOTA_NAME)
        except Forbidden:
            return False
        return True

    async def _is_onboarded(self, namespace: str) -> bool:
        tenant = await self._cluster.find(FISSION_TENANT, None, namespace)
        # One that an operator wrote may have any name.
        tenants = [tenant] if tenant else await self._cluster.list(FISSION_TENANT, None)
        return any(
            condition["type"] == "Ready" and condition["status"] == "True"
            for tenant in tenants
            if tenant["spec"]["namespace"] == namespace
            for condition in tenant.get("status", {}).get("conditions", [])
        )

    async def _is_counted(self, namespace: str) -> bool:
        quota = await self._cluster.get(RESOURCE_QUOTA, namespace, furniture.QUOTA_NAME)
        return bool(quota["spec"]["hard"].keys() <= quota.get("status", {}).get("used", {}).keys())
