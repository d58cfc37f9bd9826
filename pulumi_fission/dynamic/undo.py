"""Takes back what a failed call made, since a dynamic provider cannot put a half-made object in the state."""

from collections.abc import Awaitable, Callable

from pulumi_fission.core import ownership
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.lifecycle import Lifecycle, Operation, Result

_UNDO_SECONDS = 120.0


async def undo_on_failure(
    lifecycle: Lifecycle, resource: Resource, op: Operation, write: Callable[[], Awaitable[Result]]
) -> Result:
    """Run a create, or an update, which makes the object again if it is gone."""
    before = await lifecycle.fission.cluster.find(resource.api, resource.namespace, resource.name)
    try:
        return await write()
    except FissionError as error:
        try:
            outcome = await _undo(lifecycle, resource, before, Operation(op.owner, _UNDO_SECONDS, warn=op.warn))
        except FissionError as second:
            outcome = (
                f"{resource.title} may be left in the cluster, unknown to the stack. {second.describe(op.wording)} "
                "The next pulumi up takes it up; to drop it, run "
                f"`kubectl delete {resource.api.plural}.fission.io {resource.name} -n {resource.namespace}`."
            )
        if outcome is None:
            raise
        raise FissionError().copy_message(error).add_lines(outcome) from None


async def _undo(lifecycle: Lifecycle, resource: Resource, before: Json | None, op: Operation) -> str | None:
    """Says what became of the object, where the call made or claimed one."""
    live = await lifecycle.fission.cluster.find(resource.api, resource.namespace, resource.name)
    if live is None or ownership.holder_of(live) != op.owner:
        return None
    if before is None or before["metadata"]["uid"] != live["metadata"]["uid"]:
        state = {"uid": live["metadata"]["uid"], "owner": ownership.annotation_of(live)}
        await lifecycle.delete(type(resource), resource.id, state, op)
        return f"{resource.title} was removed again."
    owner = ownership.annotation_of(before)
    if owner is None or owner == ownership.annotation_of(live):
        return None
    # As after `pulumi up --replace`: the state keeps the earlier claim, and a delete skips an object with another.
    await _set_owner(lifecycle, resource, owner)
    return f"{resource.title} was there before this run, and is kept."


async def _set_owner(lifecycle: Lifecycle, resource: Resource, owner: str) -> None:
    # Imported late, as the lifecycle does: a run that changes nothing need not load the drivers.
    from pulumi_fission.core.driver_registry import drivers
    from pulumi_fission.core.drivers.objects import ObjectDriver

    driver = drivers(lifecycle.fission)[type(resource)]
    if isinstance(driver, ObjectDriver):
        await driver.set_owner(resource.namespace, resource.name, owner)
