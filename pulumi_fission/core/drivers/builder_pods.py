"""Finds out from the builder's pod whether a build has run out of memory.

Fission tries such a step again for minutes, and its log then shows only a broken connection.
"""

import re

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import BuildOutOfMemory, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.next_steps import NextStep

# For each container: the log's last line when it could not be reached, what went wrong, and the remedy.
_CONTAINERS = {
    "builder": (
        re.compile(r"Error building deployment package: .*:8001"),
        "the builder ran out of memory",
        NextStep.RAISE_BUILDER_MEMORY,
    ),
    "fetcher": (
        re.compile(r"Error uploading deployment package: .*:8000"),
        "the build's output is too large: the builder's fetcher, which uploads it, ran out of memory",
        NextStep.RAISE_FETCHER_MEMORY,
    ),
}
# After one kill, Fission's next try may succeed: another build may have held the memory.
_KILLS = 2
_LOOK_SECONDS = 2.0


class BuilderMemory:
    """Watches the pod that builds one Package, and raises BuildOutOfMemory. Sees nothing without `list` on pods."""

    def __init__(self, fission: Fission, title: str, package: Json) -> None:
        self._fission, self._title, self._package = fission, title, package
        self._deaths_before: dict[tuple[str, str], int] = {}
        self._next_look = _LOOK_SECONDS

    async def check_running(self, waited: float) -> None:
        """Give up on a build during which a container keeps being killed."""
        if waited < self._next_look:
            return
        self._next_look = waited + _LOOK_SECONDS
        for pod, status in await self._containers():
            # A container that is down is counted by Kubernetes only once it is restarted.
            is_down = _kill_reason(status) is not None and "running" not in status.get("state", {})
            deaths = status["restartCount"] + is_down
            before = self._deaths_before.setdefault((pod["metadata"]["uid"], status["name"]), deaths)
            if deaths - before >= _KILLS:
                self._raise_if_killed(pod, status, "")

    async def check_failed(self, log: str) -> None:
        """Name the cause of a failed build, if the container that stopped answering was last killed at its limit."""
        last_line = log.strip().rpartition("\n")[2]
        if silent := [name for name, (pattern, _, _) in _CONTAINERS.items() if pattern.search(last_line)]:
            for pod, status in await self._containers():
                if status["name"] in silent:
                    self._raise_if_killed(pod, status, log)

    async def _containers(self) -> list[tuple[Json, Json]]:
        """The status of each of Fission's containers, with its pod."""
        namespace = await self._fission.installation.pod_namespace(self._package["metadata"]["namespace"], "builder")
        labels = f"owner=buildermgr,envName={at(self._package, 'spec.environment.name')}"
        pods = await if_permitted(self._fission.cluster.list(apis.POD, namespace, labels)) or []
        statuses = [(pod, status) for pod in pods for status in at(pod, "status.containerStatuses") or []]
        return [(pod, status) for pod, status in statuses if status["name"] in _CONTAINERS]

    def _raise_if_killed(self, pod: Json, status: Json, log: str) -> None:
        if _kill_reason(status) != "OOMKilled":
            return
        _, cause, step = _CONTAINERS[status["name"]]
        (container,) = (each for each in pod["spec"]["containers"] if each["name"] == status["name"])
        limit = at(container, "resources.limits.memory")
        where = f"at its limit of {limit}" if limit else "on its node"
        raise BuildOutOfMemory(f"{cause} {where}.", log, subject=self._title).suggest(step)


def _kill_reason(status: Json) -> str | None:
    reason: str | None = at(status, "state.terminated.reason") or at(status, "lastState.terminated.reason")
    return reason
