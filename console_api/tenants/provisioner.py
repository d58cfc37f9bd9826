"""Prepares a tenant's namespace for Fission, whatever state it is in. Every step can be repeated."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass

from console_api.shared.tasks import log_failure, wait_until
from console_api.tenants import baseline
from console_api.tenants.baseline import RESOURCE_QUOTA, Manifest
from console_api.tenants.namespaces import BASELINE_ANNOTATION, baseline_fingerprint, tenant_namespaces
from console_api.tenants.own_account import read_own_subject
from console_api.tenants.pruner import check_pruner, has_pruner
from console_api.tenants.settings import TenantSettings
from console_api.tenants.static_tenancy import StaticRegistration, fission_deployments
from pulumi_fission.core.cluster.apis import DEPLOYMENT, FISSION_TENANT, NAMESPACE, SECRET
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import (
    AlreadyExists,
    FissionError,
    Forbidden,
    NotInstalled,
    Stale,
    TimedOut,
)
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import if_unanswered

_TENANTS_AT_A_TIME = 3
_PROPAGATION_SECONDS = 15.0
_KEEP = "fission-console/keep"
_ENABLED = "fission.io/enabled"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Requirements:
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
    """Applies the baseline manifests to tenants' namespaces, and has Fission serve them."""

    def __init__(self, fission: Fission, settings: TenantSettings) -> None:
        self._fission = fission
        self._cluster = fission.cluster
        self._settings = settings
        self._system = settings.fission_system_namespace
        self._slots = asyncio.Semaphore(_TENANTS_AT_A_TIME)
        self._static = StaticRegistration(fission.cluster, self._system, settings.tenant_batch_window)
        self._pruner = StaticRegistration(fission.cluster, self._system, settings.tenant_batch_window, has_pruner)
        self._console: Json | None = None
        self._generations: dict[str, int] = {}
        self._pruner_finding = ""

    async def provision(self, namespace: Json) -> None:
        """Prepare one namespace, and return once Fission serves it."""
        name = namespace["metadata"]["name"]
        async with self._slots:
            requirements = await self._read_requirements()
            await self._apply_baseline(namespace, requirements, update_limits=True)
        timeout = self._settings.tenant_ready_timeout.total_seconds()
        if requirements.mode == "static":
            await self._static.register(name)
            # A slow restart is no reason to refuse the tenant: what it makes meanwhile is picked up afterwards.
            if not baseline_fingerprint(namespace) and not await wait_until(self._static.has_restarted, timeout):
                log.warning("Fission is still restarting for namespace %s", name)
        else:
            # If this fails, the tenant can still do all that needs no archive, and is refused the rest.
            with log_failure(f"Listing {name} for Fission's pruner"):
                if any(map(has_pruner, await fission_deployments(self._cluster, self._system))):
                    await self._pruner.register(name)
            if not await wait_until(lambda: self._is_onboarded(name), timeout):
                raise TimedOut(
                    f"Fission has not taken on namespace {name} yet. Check its tenant controller, and try again."
                )
        # The API server refuses every Function until the quota's use has first been counted.
        if not await wait_until(lambda: self._has_quota_status(name), _PROPAGATION_SECONDS):
            log.warning("ResourceQuota %s/%s has no status yet", name, baseline.QUOTA_NAME)
        if await self._fission.installation.watches(name) is False:
            self._fission.installation.forget()

    async def reconcile(self) -> None:
        """Finish what a dead replica or the previous console left, and follow changes to Fission's installation."""
        requirements = await self._read_requirements()
        for namespace in await tenant_namespaces(self._cluster):
            if baseline_fingerprint(namespace) != requirements.fingerprint:
                try:
                    async with self._slots:
                        await self._apply_baseline(namespace, requirements, update_limits=False)
                except FissionError as error:
                    log.warning("Completing a tenant failed: %s", error)
        if not await self._repair_lists(requirements.mode):
            status, finding = await check_pruner(self._fission)
            if status != "ok" and finding != self._pruner_finding:
                log.warning("Fission's archive pruner: %s", finding)
            self._pruner_finding = finding

    async def follow_upgrades(self) -> None:
        """Repair the lists of namespaces if one of Fission's Deployments has changed. `helm upgrade` resets them."""
        mode = await self._fission.installation.tenancy_mode()
        if mode is None or (mode != "static" and not await self._fission.installation.pruner_enabled()):
            return
        deployments = await self._cluster.list(DEPLOYMENT, self._system, metadata_only=True)
        generations = {each["metadata"]["uid"]: each["metadata"]["generation"] for each in deployments}
        if generations != self._generations:
            self._generations = generations
            self._fission.installation.forget()  # The upgrade may have changed the mode too.
            with if_unanswered(self._generations.clear):  # So the next look tries again. A refusal would only recur.
                await self._repair_lists(await self._fission.installation.tenancy_mode() or mode)

    async def _repair_lists(self, mode: str) -> bool:
        """Returns True if that restarted a part of Fission."""
        if restarted := await (self._static if mode == "static" else self._pruner).reconcile():
            self._fission.installation.forget()
        return restarted

    async def _apply_baseline(self, namespace: Json, requirements: _Requirements, *, update_limits: bool) -> None:
        name = namespace["metadata"]["name"]
        await self._bind_console_role(name, requirements.console)
        # Limits first: nothing may run in the namespace without them.
        limits = baseline.limits(name, self._system, self._settings)
        await asyncio.gather(*(self._ensure(manifest, update=update_limits) for manifest in limits))
        access = baseline.fission_access(name, self._system, requirements.observers, requirements.master)
        await asyncio.gather(*(self._ensure(manifest, update=True) for manifest in access))
        # An operator's `false` is left as it is.
        is_labelled = _ENABLED in namespace["metadata"]["labels"]
        labels = {} if requirements.mode == "static" or is_labelled else {_ENABLED: "true"}
        if labels or baseline_fingerprint(namespace) != requirements.fingerprint:
            finished = {"labels": labels, "annotations": {BASELINE_ANNOTATION: requirements.fingerprint}}
            await self._cluster.patch(NAMESPACE, None, name, {"metadata": finished})

    async def _bind_console_role(self, namespace: str, console: Json) -> None:
        """Add the console to the tenant role's binding.

        Other subjects stay, so that a console under another account, in a rollout say, is not locked out.
        """

        def add_subject(binding: Json) -> None:
            if console not in binding.setdefault("subjects", []):
                binding["subjects"].append(console)

        api, body = baseline.binding(namespace, "tenant", [console])
        try:
            await self._cluster.create(api, body)
        except AlreadyExists:
            await self._cluster.mutate(api, namespace, body["metadata"]["name"], add_subject)
        await wait_until(lambda: self._has_access(namespace), _PROPAGATION_SECONDS)

    async def _ensure(self, manifest: Manifest, *, update: bool) -> None:
        api, body = manifest
        found = await self._cluster.find(api, body["metadata"]["namespace"], body["metadata"]["name"])
        wanted = {key: body[key] for key in ("spec", "subjects", "data") if key in body}
        # Either error means that another replica has just done the same.
        with suppress(AlreadyExists, Stale):
            if found is None:
                await self._cluster.create(api, body)
            elif update and found | wanted != found and found["metadata"].get("annotations", {}).get(_KEEP) != "true":
                await self._cluster.replace(api, found | wanted)

    async def _read_requirements(self) -> _Requirements:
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
            accounts -= {"default", *(f"fission-{component}" for component in baseline.COMPONENTS)}
            master = await self._cluster.find(
                SECRET, self._system, await self._fission.installation.master_secret_name()
            )
        self._console = self._console or await read_own_subject(self._cluster, self._settings)
        return _Requirements(mode, self._console, sorted(accounts), master)

    async def _has_access(self, namespace: str) -> bool:
        """Say whether the console's binding is in effect. A new one takes a moment."""
        try:
            await self._cluster.find(RESOURCE_QUOTA, namespace, baseline.QUOTA_NAME)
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

    async def _has_quota_status(self, namespace: str) -> bool:
        quota = await self._cluster.get(RESOURCE_QUOTA, namespace, baseline.QUOTA_NAME)
        return bool(quota["spec"]["hard"].keys() <= quota.get("status", {}).get("used", {}).keys())
