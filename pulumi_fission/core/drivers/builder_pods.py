"""Finds out from the builder's pod whether a build has run out of memory.

Fission tries the step again for about half a minute, and its log then shows only a broken connection. Giving up before
it does would be wrong: it writes its result to whichever Package has the name by then, such as the next deploy's.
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


async def raise_if_out_of_memory(fission: Fission, title: str, package: Json, log: str) -> None:
    """Name the cause of a failed build, if the container that stopped answering was last killed at its limit."""
    last_line = log.strip().rpartition("\n")[2]
    for name, (unreachable, cause, step) in _CONTAINERS.items():
        if not unreachable.search(last_line):
            continue
        namespace = await fission.installation.pod_namespace(package["metadata"]["namespace"], "builder")
        labels = f"owner=buildermgr,envName={at(package, 'spec.environment.name')}"
        for pod in await if_permitted(fission.cluster.list(apis.POD, namespace, labels)) or []:
            status = _named(at(pod, "status.containerStatuses") or [], name)
            if (at(status, "state.terminated.reason") or at(status, "lastState.terminated.reason")) == "OOMKilled":
                limit = at(_named(pod["spec"]["containers"], name), "resources.limits.memory")
                where = f"at its limit of {limit}" if limit else "on its node"
                raise BuildOutOfMemory(f"{cause} {where}.", log, subject=title).suggest(step)


def _named(entries: list[Json], name: str) -> Json:
    return next((each for each in entries if each["name"] == name), {})
