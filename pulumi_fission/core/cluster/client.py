"""Reads and writes Kubernetes objects, as plain dictionaries."""

import asyncio
import copy
import json
import random
from collections.abc import AsyncGenerator, Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import aiohttp

from pulumi_fission.core.cluster.apis import POD, Api
from pulumi_fission.core.cluster.transport import CALL_SECONDS, Call, ExistsAfterRetry, Params, Transport
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import ClusterUnreachable, NotFound, Stale, Unreachable

Objects = list[Json]

PAGE_SIZE = 500
_CONFLICT_ATTEMPTS = 12
_WATCH_SECONDS = 300
_QUIET_LOG_SECONDS = 300
_WRITE = {"fieldValidation": "Strict", "fieldManager": "pulumi-fission"}
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json"


class Cluster:
    """A client of one Kubernetes API server."""

    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._transport = Transport(kubeconfig, context)

    async def server(self) -> str:
        return (await self._transport.credentials()).server

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        body: Any = None,
        content_type: str = "application/json",
        accept: str = "application/json, */*",
        subject: str = "Kubernetes",
        timeout: float = CALL_SECONDS,
    ) -> Json:
        """Any call that answers JSON. `subject` is how errors name what was asked for."""
        reply = await self._transport.send(Call(method, path, subject, params, body, content_type, accept, timeout))
        try:
            document: Json = json.loads(reply or b"{}")
        except ValueError:
            raise ClusterUnreachable(
                f"{await self.server()} does not answer as a Kubernetes API server. Check the kubeconfig.",
                subject=subject,
            ) from None
        return document

    async def get(self, api: Api, namespace: str | None, name: str) -> Json:
        return await self.request("GET", api.path(namespace, name), subject=api.describe(namespace, name))

    async def find(self, api: Api, namespace: str | None, name: str) -> Json | None:
        try:
            return await self.get(api, namespace, name)
        except NotFound:
            return None

    async def list(
        self,
        api: Api,
        namespace: str | None,
        labels: str = "",
        *,
        fields: str = "",
        metadata_only: bool = False,
        paged: bool = True,
    ) -> Objects:
        """Every match, in one namespace or (with None) in all."""
        items, _ = await self._snapshot(api, namespace, _selectors(labels, fields), metadata_only, paged)
        return items

    async def _snapshot(
        self,
        api: Api,
        namespace: str | None,
        selectors: dict[str, str],
        metadata_only: bool = False,
        paged: bool = True,
    ) -> tuple[Objects, str]:
        items: Objects = []
        paging = {"limit": str(PAGE_SIZE)} if paged else {}
        while True:
            try:
                page = await self.request(
                    "GET",
                    api.path(namespace),
                    params=selectors | paging,
                    accept=_METADATA_ONLY if metadata_only else "application/json",
                    subject=api.describe(namespace),
                )
            except Stale:
                if not paging:
                    raise
                items, paging = [], {}  # The page token expired; one unpaged list cannot.
                continue
            items += page.get("items") or []
            if not page["metadata"].get("continue"):
                return items, page["metadata"]["resourceVersion"]
            paging["continue"] = page["metadata"]["continue"]

    async def create(self, api: Api, body: Json) -> Json:
        metadata = body["metadata"]
        namespace, name = metadata.get("namespace"), metadata.get("name")
        try:
            return await self.request(
                "POST",
                api.path(namespace),
                params=_WRITE,
                body=_typed(api, body),
                subject=api.describe(namespace, name),
            )
        except ExistsAfterRetry:
            found = await self.find(api, namespace, name)
            if found and all(
                (metadata.get(key) or {}).items() <= (found["metadata"].get(key) or {}).items()
                for key in ("labels", "annotations")
            ):
                return found
            raise

    async def replace(self, api: Api, body: Json, subresource: str | None = None) -> Json:
        namespace, name = body["metadata"].get("namespace"), body["metadata"]["name"]
        path = api.path(namespace, name, subresource)
        return await self.request(
            "PUT", path, params=_WRITE, body=_typed(api, body), subject=api.describe(namespace, name)
        )

    async def patch(
        self, api: Api, namespace: str | None, name: str, merge_patch: Json, subresource: str | None = None
    ) -> Json:
        return await self.request(
            "PATCH",
            api.path(namespace, name, subresource),
            params=_WRITE,
            body=merge_patch,
            content_type="application/merge-patch+json",
            subject=api.describe(namespace, name),
        )

    async def mutate(
        self,
        api: Api,
        namespace: str | None,
        name: str,
        change: Callable[[Json], object],
        *,
        subresource: str | None = None,
        current: Json | None = None,
    ) -> Json:
        """Read, let `change` edit the object in place, and write it if it differs. Starts over on a conflict."""
        attempt = 0
        while True:
            current = current or await self.get(api, namespace, name)
            wanted = copy.deepcopy(current)
            change(wanted)
            if wanted == current:
                return current
            try:
                return await self.replace(api, wanted, subresource)
            except Stale:
                attempt += 1
                if attempt == _CONFLICT_ATTEMPTS:
                    raise
                current = None
                await asyncio.sleep(random.uniform(0, min(0.02 * 2**attempt, 1.0)))

    async def delete(
        self,
        api: Api,
        namespace: str | None,
        name: str,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        grace_seconds: int | None = None,
    ) -> bool:
        """False when it was gone already. With `resource_version`, raises Stale if the object has changed."""
        conditions = {key: value for key, value in (("uid", uid), ("resourceVersion", resource_version)) if value}
        options = {"preconditions": conditions, "propagationPolicy": "Background", "gracePeriodSeconds": grace_seconds}
        try:
            await self.request("DELETE", api.path(namespace, name), body=options, subject=api.describe(namespace, name))
        except NotFound:
            return False
        except Stale:
            found = await self.find(api, namespace, name)
            if found is None or (uid and found["metadata"]["uid"] != uid):
                return False
            if resource_version and found["metadata"]["resourceVersion"] != resource_version:
                raise
            await self.request("DELETE", api.path(namespace, name), body=options, subject=api.describe(namespace, name))
        return True

    async def watch(
        self, api: Api, namespace: str | None, labels: str = "", *, fields: str = ""
    ) -> AsyncGenerator[tuple[str, Json]]:
        """("SYNC", {"items": [...]}), then each change. SYNC comes again whenever the watch could not be resumed."""
        selectors = _selectors(labels, fields)
        while True:
            items, version = await self._snapshot(api, namespace, selectors)
            yield "SYNC", {"items": items}
            while version:
                params = selectors | {
                    "watch": "true",
                    "allowWatchBookmarks": "true",
                    "resourceVersion": version,
                    "timeoutSeconds": str(_WATCH_SECONDS),
                }
                call = Call("GET", api.path(namespace), api.describe(namespace), params, timeout=_WATCH_SECONDS + 30)
                try:
                    async with self._transport.stream(call) as response:
                        async for event in _events(response):
                            if event["type"] == "ERROR":
                                version = ""
                                break
                            version = event["object"]["metadata"]["resourceVersion"]
                            if event["type"] != "BOOKMARK":
                                yield event["type"], event["object"]
                except (Stale, Unreachable):
                    version = ""
                await asyncio.sleep(random.uniform(0.1, 0.3))

    async def logs(
        self,
        namespace: str,
        pod: str,
        container: str,
        *,
        follow: bool = False,
        tail: int | None = None,
        timestamps: bool = False,
        since: datetime | None = None,
        previous: bool = False,
    ) -> AsyncGenerator[bytes]:
        """`since` counts in whole seconds. `previous` asks for the container's run before this one."""
        params = {"container": container, "follow": str(follow).lower(), "timestamps": str(timestamps).lower()}
        if tail is not None:
            params["tailLines"] = str(tail)
        if since is not None:
            params["sinceTime"] = since.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        if previous:
            params["previous"] = "true"
        timeout = _QUIET_LOG_SECONDS if follow else CALL_SECONDS
        call = Call("GET", POD.path(namespace, pod, "log"), POD.describe(namespace, pod), params, timeout=timeout)
        async with self._transport.stream(call) as response:
            async for chunk in response.content.iter_any():
                yield chunk

    async def websocket(
        self, path: str, params: Params | None = None, protocols: Sequence[str] = (), *, subject: str = "Kubernetes"
    ) -> aiohttp.ClientWebSocketResponse:
        """An open websocket, which the caller closes."""
        return await self._transport.websocket(Call("GET", path, subject, params), protocols)

    async def aclose(self) -> None:
        await self._transport.aclose()


def _typed(api: Api, body: Json) -> Json:
    return {**body, "apiVersion": api.group_version, "kind": api.kind}


def _selectors(labels: str, fields: str = "") -> dict[str, str]:
    return {key: value for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}


async def _events(response: aiohttp.ClientResponse) -> AsyncGenerator[Json]:
    # Not readline(): an event that holds a literal is longer than aiohttp's line limit.
    pending = b""
    async for chunk in response.content.iter_any():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            if line.strip():
                yield json.loads(line)
