"""Decides which namespaces Fission watches."""

import asyncio
import logging
from collections import defaultdict

from fission_local.chart import rbac
from fission_local.config import SYSTEM_NAMESPACE, Json
from fission_local.kube import manifest
from fission_local.standin.context import Context
from fission_local.standin.objects import Condition, Key, dig, owned_by, set_finalizer, spec_changed
from fission_local.standin.signatures import service_key
from fission_local.standin.tasks import Requeue, WorkQueue

KEYS_SECRET = "fission-internal-auth-keys"
_ENABLED = "fission.io/enabled"
_MANAGED_BY = "app.kubernetes.io/managed-by"
_FINALIZER = "fission.io/tenant-cleanup"
_NEVER_AUTOMATIC = {"kube-system", "kube-public", "kube-node-lease", SYSTEM_NAMESPACE}
# Without these a real component cannot fill its caches or make its pods.
_PERMISSIONS = {
    "executor": (("list", "Function"), ("create", "Deployment")),
    "buildermgr": (("list", "Package"), ("create", "Deployment")),
    "router": (("list", "HTTPTrigger"),),
    "timer": (("list", "TimeTrigger"),),
    "kubewatcher": (("list", "KubernetesWatchTrigger"),),
}

log = logging.getLogger(__name__)


class TenancyController:
    """Keeps each component's watched namespaces up to date.

    In the dynamic and cluster modes it also does the work of Fission's tenant controller.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._kube = context, context.kube
        self._namespaces = context.informers["Namespace"]
        self._listed: dict[str, set[str]] = defaultdict(set)
        self._tenants_of: dict[str, set[str]] = defaultdict(set)
        self._scope_queue = WorkQueue(self._reconcile_scope)
        self._label_queue = WorkQueue(self._reconcile_label)
        self._tenant_queue = WorkQueue(self._reconcile_tenant)
        self._static = context.config.tenancy == "static"
        context.informers["Deployment"].subscribe(self._deployment_changed)
        if not self._static:
            context.informers["FissionTenant"].subscribe(self._tenant_changed)
        self._namespaces.subscribe(self._namespace_changed)

    async def wait_for_scopes(self) -> None:
        """Waits until the watched namespaces are known, but at most 3 s, as a namespace may never get its roles."""
        await self._scope_queue.drain(seconds=3)

    def _deployment_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        component = key[1]
        if component not in _PERMISSIONS or not spec_changed(old, new):
            return
        containers = dig(new, "spec.template.spec.containers", [{}])
        env = {variable["name"]: variable.get("value", "") for variable in containers[0].get("env", [])}
        names = {env.get("FISSION_DEFAULT_NAMESPACE", ""), *env.get("FISSION_RESOURCE_NAMESPACES", "").split(",")}
        before, self._listed[component] = self._listed[component], names - {""}
        self._scope_queue.add_all((component, namespace) for namespace in before ^ self._listed[component])

    def _tenant_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        namespace, name = dig(new or old, "spec.namespace"), key[1]
        (self._tenants_of[namespace].add if new else self._tenants_of[namespace].discard)(name)
        if spec_changed(old, new):
            self._scope_queue.add_all((component, namespace) for component in _PERMISSIONS)
            self._tenant_queue.add(key)

    def _namespace_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        namespace = key[1]
        if self._static:
            self._scope_queue.add_all((component, namespace) for component in _PERMISSIONS)
        else:
            self._label_queue.add(key)
            self._tenant_queue.add_all(("", name) for name in self._tenants_of[namespace])

    async def _reconcile_scope(self, key: Key) -> None:
        component, namespace = key
        scope = self._context.scopes[component]
        watched = namespace in self._listed[component] or bool(self._tenants_of.get(namespace))
        if self._static and watched:
            watched = self._namespaces.get("", namespace) is not None
        if self._static and watched and namespace not in scope.namespaces:
            for verb, kind in _PERMISSIONS[component]:
                if not await self._kube.allows(SYSTEM_NAMESPACE, f"fission-{component}", verb, kind, namespace):
                    log.warning("%s ignores %s: its ServiceAccount may not %s a %s", component, namespace, verb, kind)
                    raise Requeue
            if component == "executor":
                for account in rbac.POD_ACCOUNTS:
                    await self._kube.ensure(manifest("ServiceAccount", namespace, account))
        scope.set(namespace, watched)

    async def _reconcile_label(self, key: Key) -> None:
        """Creates or deletes a namespace's FissionTenant, as its label and the tenancy mode ask."""
        namespace, name = self._namespaces.get(*key), key[1]
        if namespace is None or dig(namespace, "metadata.deletionTimestamp"):
            return
        label = dig(namespace, "metadata.labels", {}).get(_ENABLED)
        automatic = self._context.config.tenancy == "cluster"
        if automatic and label == "false":
            tenant = self._context.informers["FissionTenant"].get("", name)
            if dig(tenant, "metadata.annotations", {}).get(_MANAGED_BY) == "label":
                await self._kube.delete("FissionTenant", None, name)
        elif name not in _NEVER_AUTOMATIC if automatic else label == "true":
            tenants = [self._context.informers["FissionTenant"].get("", each) for each in self._tenants_of[name]]
            owners = {owner["uid"] for each in tenants for owner in dig(each, "metadata.ownerReferences", [])}
            if owners and namespace["metadata"]["uid"] not in owners:
                raise Requeue  # the tenant of an earlier namespace of this name is still being deleted
            if not tenants:
                tenant = manifest("FissionTenant", None, name, spec={"namespace": name})
                tenant["metadata"]["annotations"] = {_MANAGED_BY: "label"}
                await self._kube.ensure(owned_by("Namespace", namespace, tenant))

    async def _reconcile_tenant(self, key: Key) -> None:
        tenant = self._context.informers["FissionTenant"].get(*key)
        if tenant is None:
            return
        namespace = tenant["spec"]["namespace"]
        objects = [*rbac.for_tenant(namespace, self._context.config), *self._keys(namespace)]
        if dig(tenant, "metadata.deletionTimestamp"):
            await asyncio.gather(*(self._kube.delete(o["kind"], namespace, o["metadata"]["name"]) for o in objects))
            await self._kube.mutate("FissionTenant", tenant, lambda draft: set_finalizer(draft, _FINALIZER, False))
            return
        tenant = await self._kube.mutate("FissionTenant", tenant, lambda draft: set_finalizer(draft, _FINALIZER, True))
        target = self._namespaces.get("", namespace)
        if tenant is None or dig(target, "metadata.deletionTimestamp"):
            return
        if target is None:
            missing = Condition("Ready", False, "NamespaceNotFound", f'namespace "{namespace}" does not exist')
            await self._context.report("FissionTenant", tenant, missing)
            return
        for item in objects:
            item["metadata"]["labels"] = {_MANAGED_BY: "fission-tenant-controller"}
        await asyncio.gather(*(self._kube.ensure(owned_by("FissionTenant", tenant, item)) for item in objects))
        await self._context.report(
            "FissionTenant",
            tenant,
            Condition("RBACProvisioned", True, "RolesApplied", "the namespace has its bindings"),
            Condition("ServiceAccountsReady", True, "ServiceAccountsReady", "the namespace has its ServiceAccounts"),
            Condition("AuthKeyProvisioned", True, "KeysDerived", "the namespace has its keys"),
            Condition("Ready", True, "Onboarded", f'namespace "{namespace}" is onboarded'),
        )

    def _keys(self, namespace: str) -> list[Json]:
        if not (masters := self._context.master_secrets()):
            return []
        services = {"fetcherKey": "fetcher", "builderKey": "builder", "storageKey": "storagesvc"}
        keys = {field: service_key(masters[0], service, namespace).hex() for field, service in services.items()}
        return [manifest("Secret", namespace, KEYS_SECRET, stringData=keys)]
