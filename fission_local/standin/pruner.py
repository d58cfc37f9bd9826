"""The stand-in for the archive pruner, of which each pod of Fission's storagesvc runs one."""

import asyncio
import logging
import time
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from fission_local.config import SYSTEM_NAMESPACE, Json
from fission_local.standin.context import Context
from fission_local.standin.objects import Key, dig, key_of
from fission_local.standin.storage import Storage
from fission_local.standin.tasks import spawn

# An annotation on the pod: how many seconds a minute of PRUNE_INTERVAL lasts, so that a test need not wait.
MINUTE = "fission-local/seconds-per-minute"
_GRACE_SECONDS = 60

log = logging.getLogger(__name__)


class Pruner:
    """Deletes the archives that no Package names. Like Fission's, it looks only in the namespaces of its variables."""

    def __init__(self, context: Context, storage: Storage) -> None:
        self._context, self._storage = context, storage
        context.informers["Pod"].subscribe(self._pod_changed)

    def _pod_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if old is None and new and key[0] == SYSTEM_NAMESPACE and dig(new, "metadata.labels.svc") == "storagesvc":
            spawn(self._run(new))

    async def _run(self, pod: Json) -> None:
        env = {each["name"]: each.get("value", "") for each in dig(pod["spec"]["containers"][0], "env", [])}
        if env.get("PRUNE_ENABLED") in ("0", "f", "F", "false", "False", "FALSE"):
            return
        minutes = int(env["PRUNE_INTERVAL"]) if env.get("PRUNE_INTERVAL", "").isdecimal() else 60
        listed = {env.get("FISSION_DEFAULT_NAMESPACE", ""), *env.get("FISSION_RESOURCE_NAMESPACES", "").split(",")}
        while True:
            await asyncio.sleep(minutes * float(dig(pod, "metadata.annotations", {}).get(MINUTE, 60)))
            if self._context.informers["Pod"].get(*key_of(pod)) is None:
                return
            await self._prune(pod["spec"]["serviceAccountName"], listed - {""} or {"default"})

    async def _prune(self, account: str, namespaces: set[str]) -> None:
        kube, named = self._context.kube, set()
        for namespace in namespaces:
            if not await kube.allows(SYSTEM_NAMESPACE, account, "list", "Package", namespace):
                log.warning("the pruner skips this run: it may not list the Packages of %s", namespace)
                return
            for package in await kube.list("Package", namespace):
                for slot in ("source", "deployment"):
                    named.update(parse_qs(urlsplit(dig(package, f"spec.{slot}.url", "")).query).get("id", [])[:1])
        for archive_id, path in self._storage.archives("").items():
            with suppress(FileNotFoundError):
                if archive_id not in named and time.time() - path.stat().st_mtime >= _GRACE_SECONDS:
                    path.unlink()
                    log.info("the pruner deleted %s", archive_id)
