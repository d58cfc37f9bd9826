"""Creates and deletes trials: copies of an App's Function, with another name and no trigger, that test new code."""

import copy
import re
import secrets

from pulumi_fission.core import ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.record import APP, PHASE, AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers.driver import remove, wait_until_gone
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import QuotaExceeded, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import is_terminating, labels_of
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.pods import FunctionPods

_NAME = re.compile(r".+-trial-[0-9a-f]{8}")
_SELECTOR = f"{PHASE}=trial"
# What would give a trial more than one pod, or callers of its own.
_LEFT_OUT = ("retainPods", "onceOnly", "provisionedConcurrency", "tool", "versioning")
QUOTA_SECONDS = 60.0
_FUNCTION_QUOTA = "count/functions.fission.io"


def is_trial_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def manifest(function: Json, holder: str) -> Json:
    """A trial of the Function. It has the same labels and annotations, since network policies select by them."""
    record = AppRecord(function)
    name = f"{record.name[:48].rstrip('-')}-trial-{secrets.token_hex(4)}"
    metadata = stored.part_metadata(record.namespace, record.name, name, ownership.new_annotation(holder))
    metadata["labels"] = labels_of(function) | metadata["labels"] | {PHASE: "trial"}
    copied = {key: value for key, value in record.annotations.items() if key != stored.EXPIRES_AT}
    metadata["annotations"] = copied | metadata["annotations"]
    owner = {"apiVersion": apis.FISSION, "kind": "Function", "name": record.name, "uid": function["metadata"]["uid"]}
    spec = {key: copy.deepcopy(value) for key, value in function["spec"].items() if key not in _LEFT_OUT}
    if has_deployment(function):
        spec["InvokeStrategy"]["ExecutionStrategy"] |= {"MinScale": 1, "MaxScale": 1}
    else:  # Fission frees a pod a moment after its answer, and would start another for a request in between.
        spec["requestsPerPod"] = max(spec.get("requestsPerPod") or 0, 100)
    return {"metadata": metadata | {"ownerReferences": [owner]}, "spec": spec}


async def create_function(fission: Fission, function: Json, op: Operation) -> Json:
    """Create any Function. If it is trials that fill the quota, wait for them to go."""
    cluster, namespace = fission.cluster, function["metadata"]["namespace"]
    async for _ in op.polls(QUOTA_SECONDS):
        try:
            return await cluster.create(apis.FUNCTION, function)
        except QuotaExceeded as error:
            # Not by looking for trials: Kubernetes counts a deleted one for a moment longer.
            others = await cluster.list(apis.FUNCTION, namespace, f"{PHASE}!=trial", metadata_only=True)
            if not (limit := re.match(r"\d+", error.limits.get(_FUNCTION_QUOTA, ""))) or len(others) >= int(limit[0]):
                raise
    return await cluster.create(apis.FUNCTION, function)


async def any_in(fission: Fission, namespace: str) -> bool:
    return bool(await fission.cluster.list(apis.FUNCTION, namespace, _SELECTOR, metadata_only=True))


async def delete_with_pods(fission: Fission, function: Json) -> None:
    """Delete a Function that has had no callers, and its pods. Fission would keep them for minutes."""
    await remove(fission, apis.FUNCTION, function)
    await FunctionPods(fission, function).delete(grace_seconds=1)


async def delete_all(fission: Fission, namespace: str, app: str, op: Operation) -> None:
    """Delete the App's trials that `op.owner` made, in this run or a killed one, and wait until they are gone."""
    listed = await if_permitted(fission.cluster.list(apis.FUNCTION, namespace, f"{_SELECTOR},{APP}={app}"))
    for trial in listed or []:
        if ownership.holder_of(trial) == op.owner:
            if not is_terminating(trial):
                await remove(fission, apis.FUNCTION, trial)
            await wait_until_gone(fission, apis.FUNCTION, trial, Operation(op.owner))
            await FunctionPods(fission, trial).delete(grace_seconds=1)
