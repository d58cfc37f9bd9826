"""What the stand-in's parts share."""

import asyncio
import base64
from datetime import UTC, datetime
from typing import Any, NamedTuple

import aiohttp

from fission_local.chart.components import MASTER_SECRET, WATCHERS
from fission_local.config import SYSTEM_NAMESPACE, Config, Folder, Json
from fission_local.kube import Kube, api_version
from fission_local.processes import Processes
from fission_local.standin.informers import Informer, Scope, View

_LAGGING = ("Environment", "Package", "Function", "HTTPTrigger", "TimeTrigger", "KubernetesWatchTrigger")


class Condition(NamedTuple):
    type: str
    status: bool | None
    reason: str
    message: str


class Context:
    def __init__(self, folder: Folder, config: Config, kube: Kube, http: aiohttp.ClientSession) -> None:
        self.folder, self.config, self.kube, self.http = folder, config, kube, http
        self.processes = Processes(folder)
        self.scopes = {component: Scope() for component in WATCHERS}
        lagging = [*_LAGGING, "Secret", "ConfigMap", "Namespace"] + ["FissionTenant"] * (config.tenancy != "static")
        self.informers = {kind: Informer(kube, kind, config.lag) for kind in lagging}
        self.informers["Pod"] = Informer(kube, "Pod")
        self.informers["Deployment"] = Informer(kube, "Deployment", namespace=SYSTEM_NAMESPACE)

    async def sync(self) -> None:
        await asyncio.gather(*(informer.start() for informer in self.informers.values()))

    def view(self, component: str, kind: str) -> View:
        return View(self.informers[kind], self.scopes[component])

    def secret(self, namespace: str, name: str) -> dict[str, bytes]:
        return decoded(self.informers["Secret"].get(namespace, name) or {})

    def master_secrets(self) -> list[bytes]:
        """The current master and, during a rotation, the one before it. None on 1.22."""
        data = self.secret(SYSTEM_NAMESPACE, MASTER_SECRET) if self.config.modern else {}
        return [data[key] for key in ("secret", "oldSecret") if data.get(key)]

    async def report(self, kind: str, item: Json, *conditions: Condition) -> None:
        """Writes conditions, which 1.22 does not have."""
        if self.config.modern:
            generation = item["metadata"]["generation"]
            await self.kube.mutate(kind, item, lambda draft: set_conditions(draft, generation, *conditions), "status")


def set_conditions(item: Json, generation: int, *conditions: Condition) -> None:
    status = item.setdefault("status", {})
    by_type = {entry["type"]: entry for entry in status.get("conditions", [])}
    for condition in conditions:
        state = "Unknown" if condition.status is None else str(condition.status)
        before = by_type.get(condition.type, {})
        by_type[condition.type] = condition._asdict() | {
            "status": state,
            "observedGeneration": generation,
            "lastTransitionTime": before["lastTransitionTime"] if before.get("status") == state else now(),
        }
    status["conditions"] = list(by_type.values())


def dig(item: Json | None, dotted: str, default: Any = None) -> Any:
    """A nested field, or `default` where Go would see a zero value."""
    found: Any = item
    for field in dotted.split("."):
        found = found.get(field) if isinstance(found, dict) else None
    return found or default


def decoded(secret: Json) -> dict[str, bytes]:
    return {key: base64.b64decode(value or "") for key, value in (secret.get("data") or {}).items()}


def owned_by(kind: str, owner: Json, item: Json) -> Json:
    reference = {"apiVersion": api_version(kind), "kind": kind} | {f: owner["metadata"][f] for f in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [reference]
    return item


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
