"""Reads from the cluster how its Fission was set up and what it can do."""

import asyncio
import base64
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar, cast

import yaml

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.apis import Api
from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Forbidden, NotFound, NotInstalled, if_permitted
from pulumi_fission.core.metadata import is_terminating, labels_of
from pulumi_fission.core.secret_names import LOGIN_SECRET, MASTER_SECRET
from pulumi_fission.core.settings import Settings

TenancyMode = Literal["static", "dynamic", "cluster"]
T = TypeVar("T")

_MASTER_SOURCE = ("storagesvc", "FISSION_INTERNAL_AUTH_SECRET", MASTER_SECRET, "secret")
ENABLED_LABEL = "fission.io/enabled"
_KEEP_SECONDS = 60.0
_RECHECK_SECONDS = 1.0
_DEFAULT_UPLOAD_MIB = 256
_SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")


class Installation:
    """Answers questions about one Fission installation, and caches the answers.

    An answer is None where the credentials may not read what it depends on.
    """

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._namespace = settings.system_namespace
        self._answers: dict[object, tuple[float, asyncio.Future[Any]]] = {}

    def forget(self) -> None:
        """Read everything again on next use."""
        self._answers.clear()

    async def tenancy_mode(self) -> TenancyMode | None:
        variables = await self.variables("executor")
        return None if variables is None else _mode(variables)

    async def watches(self, namespace: str) -> bool | None:
        """Whether Fission acts on objects in the namespace. It accepts them in any."""
        watched = await self._watches(namespace, _KEEP_SECONDS)
        # A "no" stops a deploy, and the same run may just have enrolled the namespace.
        return await self._watches(namespace, _RECHECK_SECONDS) if watched is False else watched

    async def _watches(self, namespace: str, max_age: float) -> bool | None:
        variables = await self.variables("executor", max_age)
        if variables is None:
            return None
        if namespace in listed_namespaces(variables):
            return True
        mode = _mode(variables)
        if mode == "static":
            return False
        found = await self._object(apis.NAMESPACE, None, namespace, max_age)
        label = labels_of(found).get(ENABLED_LABEL) if found else None
        if mode == "cluster":
            enrolled = label != "false" and namespace not in (*_SYSTEM_NAMESPACES, self._namespace)
        else:
            enrolled = label == "true"
        if found and enrolled:
            return True
        tenants = await self._cached("tenants", self._tenants, max_age)
        if tenants is not None and namespace in tenants:
            return True
        return None if tenants is None or found is None else False

    async def how_to_watch(self, namespace: str) -> str:
        label = f"kubectl label namespace {namespace} {ENABLED_LABEL}=true --overwrite"
        helm = f"Add {namespace} to the Helm value `additionalFissionNamespaces` and run `helm upgrade`"
        match await self.tenancy_mode():
            case "static":
                return f"{helm}."
            case "cluster" if namespace in (*_SYSTEM_NAMESPACES, self._namespace):
                return "Use another namespace: Fission leaves out Kubernetes' and its own."
            case None:
                return f"{helm}, or with dynamic tenancy run `{label}`."
            case _:
                return f"Run `{label}`."

    async def pod_namespace(self, namespace: str, of: Literal["function", "builder"] = "function") -> str:
        """Where a namespace's pods run. The chart can move those of `default` elsewhere."""
        if namespace != "default":
            return namespace
        return (await self.variables("executor") or {}).get(f"FISSION_{of.upper()}_NAMESPACE") or namespace

    async def version(self) -> tuple[int, int, int] | None:
        """For messages and known faults. Ask `has_field` and `has_status_subresource` what the cluster can do."""
        executor = await self.system_object(apis.DEPLOYMENT, "executor")
        if executor is None:
            return None
        tag = _container(executor).get("image", "").partition("@")[0].rpartition("/")[2].partition(":")[2]
        for text in (tag, labels_of(executor).get("chart", "")):
            if found := re.search(r"(\d+)\.(\d+)\.(\d+)", text):
                return int(found[1]), int(found[2]), int(found[3])
        return None

    async def served(self, group_version: str = apis.FISSION) -> frozenset[str]:
        """The plurals and subresources that the API server has for Fission. Any signed-in user may ask."""

        async def discover() -> frozenset[str]:
            document = await self._describe(f"/apis/{group_version}")
            return frozenset(resource["name"] for resource in document["resources"])

        return await self._cached(("served", group_version), discover)

    async def has_status_subresource(self, api: Api) -> bool:
        return f"{api.plural}/status" in await self.served(api.group_version)

    async def has_field(self, api: Api, path: str) -> bool:
        """Whether the cluster's CRD keeps a dotted path. Reads OpenAPI, which unlike the CRD needs no permission."""

        async def schemas() -> dict[str, Json]:
            document = await self._describe(f"/openapi/v3/apis/{api.group_version}")
            return {name.rpartition(".")[2]: schema for name, schema in document["components"]["schemas"].items()}

        schema = (await self._cached(("schemas", api.group_version), schemas, 10 * _KEEP_SECONDS)).get(api.kind, {})
        for name in path.split("."):
            schema = schema.get("items", schema)
            if name not in schema.get("properties", {}):
                return bool(schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties"))
            schema = schema["properties"][name]
        return True

    async def master_secret(self) -> bytes | None:
        """What Fission's signing keys derive from; None where signing is off."""
        return await self.mounted_secret(*_MASTER_SOURCE)

    async def master_secret_name(self) -> str:
        """The Secret that holds the master key, in Fission's namespace and, in static tenancy, in each watched one."""
        return (await self._secret_source(*_MASTER_SOURCE))[0]

    async def login_secret_name(self) -> str:
        """The Secret that holds the account of the router's login."""
        return (await self._secret_source("router", "AUTH_USERNAME", LOGIN_SECRET, "username"))[0]

    async def router_login(self) -> Json:
        """The chart's settings of the router's login, such as `enabled`. Empty where they cannot be read."""
        features = await self.system_object(apis.CONFIG_MAP, "feature-config") or {}
        with contextlib.suppress(KeyError, TypeError, ValueError, yaml.YAMLError):
            return dict(yaml.safe_load(base64.b64decode(features["data"]["config.yaml"]))["auth"])
        return {}

    async def pruner_enabled(self) -> bool | None:
        variables = await self.variables("storagesvc")
        return None if variables is None else is_pruning(variables)

    async def upload_limit(self) -> int | None:
        """The most bytes that the storage service takes in one request, where it checks signatures."""
        variables = await self.variables("storagesvc")
        if variables is None:
            return None
        configured = variables.get("STORAGE_MAX_ARCHIVE_SIZE_MIB", "").strip()
        return ((configured.isdecimal() and int(configured)) or _DEFAULT_UPLOAD_MIB) << 20

    async def variables(self, deployment: str, max_age: float = _KEEP_SECONDS) -> dict[str, str] | None:
        """The plain environment variables of one of Fission's Deployments."""
        found = await self._object(apis.DEPLOYMENT, self._namespace, deployment, max_age)
        if found is None:
            return None
        return {variable["name"]: variable.get("value", "") for variable in _container(found).get("env") or []}

    async def mounted_secret(self, deployment: str, variable: str, name: str, key: str) -> bytes | None:
        """The Secret value behind a Deployment's variable. `name` and `key` are the chart's defaults for it."""
        return await self.secret(self._namespace, *await self._secret_source(deployment, variable, name, key))

    async def _secret_source(self, deployment: str, variable: str, name: str, key: str) -> tuple[str, str]:
        found = await self.system_object(apis.DEPLOYMENT, deployment)
        for entry in (_container(found).get("env") or []) if found else []:
            if entry["name"] == variable and (source := entry.get("valueFrom", {}).get("secretKeyRef")):
                name, key = source["name"], source["key"]
        return name, key

    async def secret(self, namespace: str, name: str, key: str) -> bytes | None:
        found = await self._object(apis.SECRET, namespace, name, _KEEP_SECONDS)
        return base64.b64decode(((found or {}).get("data") or {}).get(key, "")) or None

    async def system_object(self, api: Api, name: str) -> Json | None:
        """An object in Fission's own namespace; None when it is missing or hidden."""
        return await self._object(api, self._namespace, name, _KEEP_SECONDS)

    async def _object(self, api: Api, namespace: str | None, name: str, max_age: float) -> Json | None:
        key = api, namespace, name
        return await self._cached(key, lambda: if_permitted(self._cluster.find(*key)), max_age)

    async def _tenants(self) -> set[str] | None:
        try:
            tenants = await self._cluster.list(apis.FISSION_TENANT, None)
        except (Forbidden, NotInstalled, NotFound):
            return None
        return {tenant["spec"]["namespace"] for tenant in tenants if not is_terminating(tenant)}

    async def _describe(self, path: str) -> Json:
        try:
            return await self._cluster.request("GET", path, subject="Fission's API")
        except (NotFound, NotInstalled):
            raise NotInstalled(
                f"The cluster at {await self._cluster.server()} has none of Fission's CRDs. "
                "Install Fission (https://fission.io/docs/installation/), or choose another context."
            ) from None

    async def _cached(self, key: object, load: Callable[[], Awaitable[T]], max_age: float = _KEEP_SECONDS) -> T:
        asked_at, answer = self._answers.get(key, (0.0, None))
        if answer is None or (
            answer.done() and (answer.cancelled() or answer.exception() or time.monotonic() - asked_at > max_age)
        ):
            answer = asyncio.ensure_future(load())
            self._answers[key] = (time.monotonic(), answer)
        return cast(T, await asyncio.shield(answer))


def is_pruning(variables: dict[str, str]) -> bool:
    """Fission prunes unless Go reads the variable as false."""
    return variables.get("PRUNE_ENABLED") not in ("0", "f", "F", "false", "False", "FALSE")


def listed_namespaces(variables: dict[str, str]) -> set[str]:
    """The namespaces that a component with these variables was started for."""
    listed = f"{variables.get('FISSION_DEFAULT_NAMESPACE', '')},{variables.get('FISSION_RESOURCE_NAMESPACES', '')}"
    return {name for name in listed.split(",") if name} or {"default"}


def _mode(variables: dict[str, str]) -> TenancyMode:
    mode = variables.get("FISSION_TENANCY_MODE", "").lower()
    return "dynamic" if mode == "dynamic" else "cluster" if mode == "cluster" else "static"


def _container(deployment: Json) -> Json:
    containers: list[Json] = deployment["spec"]["template"]["spec"]["containers"]
    return next((one for one in containers if one["name"] == deployment["metadata"]["name"]), containers[0])
