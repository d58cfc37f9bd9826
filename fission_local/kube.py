"""A small Kubernetes client, which calls the cluster's own API server with the admin certificate."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import aiohttp

from fission_local.config import ClusterFolder, Config, Json
from fission_local.pki import client_context

_CLUSTER_KINDS = {"Namespace", "Node", "FissionTenant", "CustomResourceDefinition", "SubjectAccessReview"}
_GROUPS = {
    "fission.io/v1": "Environment Package Function HTTPTrigger TimeTrigger KubernetesWatchTrigger FissionTenant"
    " MessageQueueTrigger CanaryConfig",
    "apps/v1": "Deployment",
    "batch/v1": "Job",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "authorization.k8s.io/v1": "SubjectAccessReview",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration"
    " ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
}
_API_VERSIONS = {kind: group for group, kinds in _GROUPS.items() for kind in kinds.split()}
_CONFLICT_RETRIES = 20


@dataclass
class ApiError(Exception):
    """The API server answered with an error status."""

    status: int
    message: str

    def __str__(self) -> str:
        return self.message


class NotFound(ApiError):
    """The object, or its namespace, does not exist."""


class Conflict(ApiError):
    """The object exists already, or has changed since it was read."""


class NamespaceTerminating(ApiError):
    """Nothing can be created in the namespace, because it is being deleted."""


API_ERRORS = (ApiError, aiohttp.ClientError, TimeoutError)


def api_version(kind: str) -> str:
    return _API_VERSIONS.get(kind, "v1")


def manifest(kind: str, namespace: str | None, name: str, labels: Json | None = None, /, **fields: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api_version(kind), "kind": kind, "metadata": metadata, **fields}


def path(kind: str, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
    version = api_version(kind)
    scope = f"namespaces/{namespace}" if namespace and kind not in _CLUSTER_KINDS else None
    plural = re.sub("ys$", "ies", f"{kind.lower()}s")
    parts = ("api" if version == "v1" else "apis", version, scope, plural, name, subresource)
    return "/" + "/".join(part for part in parts if part)


class Kube:
    """Reads, writes and watches Kubernetes objects as plain dictionaries."""

    def __init__(self, folder: ClusterFolder, config: Config) -> None:
        self._session = aiohttp.ClientSession(
            config.url("api", "https"),
            connector=aiohttp.TCPConnector(ssl=client_context(folder), limit=0),
            timeout=aiohttp.ClientTimeout(total=90),
            headers={"User-Agent": "fission-local", "Accept-Encoding": "identity"},
        )
        # Each request in flight needs a TLS connection of its own.
        self._in_flight = asyncio.Semaphore(24)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def request(
        self, method: str, url: str, body: Json | None = None, content_type: str = "application/json", **params: str
    ) -> Json:
        data = None if body is None else json.dumps(body)
        headers = {"Content-Type": content_type}
        async with self._in_flight, self._session.request(method, url, data=data, params=params, headers=headers) as r:
            text = await r.text()
        parsed: Json = json.loads(text) if r.content_type == "application/json" else {"message": text}
        if r.status >= 400:
            message = parsed.get("message", text)
            other = NamespaceTerminating if "being terminated" in message else ApiError
            raise {404: NotFound, 409: Conflict}.get(r.status, other)(r.status, message)
        return parsed

    async def find(self, kind: str, namespace: str | None, name: str) -> Json | None:
        return await self._request_or_none("GET", path(kind, namespace, name)) if name else None

    async def list(self, kind: str, namespace: str | None = None, labels: str = "") -> list[Json]:
        items: list[Json] = (await self.request("GET", path(kind, namespace), labelSelector=labels))["items"]
        return items

    async def create(self, body: Json) -> Json:
        return await self.request("POST", path(body["kind"], body["metadata"].get("namespace")), body)

    async def ensure(self, body: Json) -> None:
        """Creates the object unless it exists."""
        with suppress(Conflict):
            await self.create(body)

    async def apply(self, body: Json, manager: str = "helm") -> Json:
        url = path(body["kind"], body["metadata"].get("namespace"), body["metadata"]["name"])
        return await self.request(
            "PATCH", url, body, "application/apply-patch+yaml", fieldManager=manager, force="true"
        )

    async def patch(self, kind: str, target: Json, patch: Json, subresource: str | None = None) -> Json | None:
        """Merges into the object that `target` names; None when it is gone."""
        url = path(kind, target["metadata"].get("namespace"), target["metadata"]["name"], subresource)
        return await self._request_or_none("PATCH", url, patch, "application/merge-patch+json")

    async def mutate(
        self, kind: str, known: Json, change: Callable[[Json], object], subresource: str | None = None
    ) -> Json | None:
        """Applies `change` to a copy of `known` and writes it. Returns None when the object is gone.

        After a conflict it reads the object again and repeats the change.
        """
        namespace, name = known["metadata"].get("namespace"), known["metadata"]["name"]
        current: Json | None = known
        for _ in range(_CONFLICT_RETRIES):
            if current is None or current["metadata"]["uid"] != known["metadata"]["uid"]:
                return None
            draft: Json = json.loads(json.dumps(current))
            change(draft)
            if draft == current:
                return current
            draft |= {"kind": kind, "apiVersion": api_version(kind)}
            with suppress(Conflict):
                return await self._request_or_none("PUT", path(kind, namespace, name, subresource), draft)
            current = await self.find(kind, namespace, name)
        raise Conflict(409, f"{kind} {namespace}/{name} keeps changing")

    async def delete(self, kind: str, namespace: str | None, name: str, **options: object) -> None:
        await self._request_or_none("DELETE", path(kind, namespace, name), options)

    async def allows(self, namespace: str, account: str, verb: str, kind: str, where: str) -> bool:
        """Whether RBAC lets a ServiceAccount do something in the namespace `where`."""
        group = api_version(kind).rpartition("/")[0]
        attributes = {"namespace": where, "verb": verb, "group": group, "resource": f"{kind.lower()}s"}
        spec = {"user": f"system:serviceaccount:{namespace}:{account}", "resourceAttributes": attributes}
        return bool((await self.create(manifest("SubjectAccessReview", None, "", spec=spec)))["status"]["allowed"])

    async def watch(self, kind: str, namespace: str | None, since: str) -> AsyncIterator[tuple[str, Json]]:
        """Events after a resource version, until the server ends the watch. An expired one raises ApiError 410."""
        params = {"watch": "true", "resourceVersion": since, "allowWatchBookmarks": "true", "timeoutSeconds": "600"}
        timeout = aiohttp.ClientTimeout(total=660)
        async with self._session.get(path(kind, namespace), params=params, timeout=timeout) as response:
            if response.status >= 400:
                raise ApiError(response.status, await response.text())
            unfinished = b""
            async for chunk in response.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    yield event["type"], event["object"]

    async def _request_or_none(
        self, method: str, url: str, body: Json | None = None, content_type: str = "application/json"
    ) -> Json | None:
        """Like `request`, but returns None for a 404."""
        with suppress(NotFound):
            return await self.request(method, url, body, content_type)
        return None
