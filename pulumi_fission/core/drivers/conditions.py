"""Waits for the status conditions that Fission sets on an object. Before 1.24 it sets none."""

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.apis import Api
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import address_of
from pulumi_fission.core.operation import Operation

# A controller that is switched off never reports, which is no reason to fail a deploy.
REPORT_SECONDS = 20.0
# What the same run, or the router's cache, may put right in a moment.
_TRANSIENT_REASONS = ("FunctionNotFound",)
_TRANSIENT_SECONDS = 5.0


async def reports_conditions(fission: Fission) -> bool:
    # The two arrived together, and discovery is far cheaper than the CRDs' schemas.
    return await fission.installation.has_status_subresource(apis.MESSAGE_QUEUE_TRIGGER)


async def wait_for_condition(
    fission: Fission, api: Api, obj: Json, kind: str, op: Operation, timeout: float = REPORT_SECONDS
) -> Json | None:
    """The condition that Fission set for this generation of the object; None where it says nothing."""
    if not await reports_conditions(fission):
        return None
    title, generation = api.describe(*address_of(obj)), obj["metadata"].get("generation", 0)
    found = None
    async for waited in op.polls(timeout):
        if waited > 0.05:
            live = await fission.cluster.find(api, *address_of(obj))
            if live is None:
                raise NotFound(f"{title} was deleted by someone else while it was being deployed. Try again.")
            obj = live
        found = _current(obj, kind, generation)
        if found and (found.get("reason") not in _TRANSIENT_REASONS or waited > _TRANSIENT_SECONDS):
            break
        if waited > 2:
            op.progress(f"waiting for Fission to report {kind}")
    if found is None:
        op.warn(f"{title}: Fission has not reported {kind} yet. Run `pulumi-fission doctor` if it does not work.")
    return found


def problem(condition: Json | None) -> str | None:
    if condition is None or condition["status"] != "False":
        return None
    return f"Fission reports {condition.get('reason')}: {condition.get('message', '').rstrip('.')}"


def _current(obj: Json, kind: str, generation: int) -> Json | None:
    for condition in at(obj, "status.conditions") or []:
        if condition["type"] == kind and condition.get("observedGeneration", generation) >= generation:
            return dict(condition)
    return None
