"""Which revision of an App a pod runs, from what Fission writes on the pod."""

import json
from contextlib import suppress

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import annotations_of, labels_of
from pulumi_fission.core.pods import GENERATION

_RESOURCE_VERSION = "functionResourceVersion"
_REQUEST_FLAG = "-specialize-request"


class PodRevisions:
    """Tells the revision of each pod of one App.

    A pool's pod names only a version of its Function. So its revision is known only if `learn` has seen that version.
    """

    def __init__(self, function: Json) -> None:
        self._by_version: dict[tuple[str, str, str], int] = {}
        self._by_parts: dict[tuple[str, str | None], int] = {}
        self.learn(function)

    def learn(self, function: Json) -> None:
        record, metadata = AppRecord(function), function["metadata"]
        if not record.has_revisions:
            return
        for key, version in ((GENERATION, "generation"), (_RESOURCE_VERSION, "resourceVersion")):
            self._by_version[metadata["uid"], key, str(metadata.get(version))] = record.current.number
        self._by_parts |= {(item.package, item.secret): item.number for item in record.revisions_with_secrets}

    def of(self, pod: Json) -> int | None:
        if loaded := _loaded_at_start(pod):
            package, secrets = loaded
            return next(filter(None, (self._by_parts.get((package, name)) for name in (*secrets, None))), None)
        facts = annotations_of(pod) | labels_of(pod)
        key = GENERATION if GENERATION in facts else _RESOURCE_VERSION
        return self._by_version.get((facts.get("functionUid", ""), key, facts.get(key, "")))


def _loaded_at_start(pod: Json) -> tuple[str, list[str]] | None:
    """The Package and Secrets that the fetcher of a `newdeploy` pod is told to load."""
    for container in pod["spec"]["containers"]:
        command = container.get("command") or []
        with suppress(ValueError, LookupError, TypeError):
            request = json.loads(command[command.index(_REQUEST_FLAG) + 1])["FetchReq"]
            return request["package"]["name"], [secret["name"] for secret in request.get("secretList") or []]
    return None
