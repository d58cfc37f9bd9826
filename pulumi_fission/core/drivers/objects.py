"""The driver of a kind that is one Kubernetes object."""

import asyncio
from collections.abc import Awaitable, Callable

from pulumi_fission.core import ownership
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import conditions
from pulumi_fission.core.drivers.driver import (
    Driver,
    R,
    ReadResult,
    name_taken_error,
    remove,
    require_owned,
    require_watched,
    skips_delete,
    wait_until_gone,
)
from pulumi_fission.core.errors import AlreadyExists, FissionError, Forbidden, Incomplete, InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import annotate, is_terminating
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation


class ObjectDriver(Driver[R]):
    """Creates, reads, updates and deletes a kind that is one Kubernetes object.

    A kind that needs more overrides `insert`, `rewrite`, `observe`, `report`, `wait_until_ready` or `delete_object`.
    """

    def __init__(self, fission: Fission, kind: type[R]) -> None:
        self.fission = fission
        self.kind = kind
        self.api = kind.api

    async def create(self, resource: R, op: Operation) -> R:
        await require_watched(self.fission, resource)
        owner = ownership.new_annotation(op.owner)
        live = await self.existing(resource, op)
        if live is None:
            try:
                live = await self.insert(resource, owner, op)
            except AlreadyExists:
                if (live := await self.existing(resource, op)) is None:
                    raise
        if ownership.annotation_of(live) != owner:
            # An earlier run made it, and was stopped before it could say so.
            seen = self.kind.observe(live)
            seen.labels = seen.annotations = seen.spec_overrides = None
            live = await self.rewrite(seen, resource, live, owner, op)
        return await self._wait_until_ready(resource, live, op, is_new=True)

    async def update(self, old: R, new: R, op: Operation) -> R:
        live = await self.fission.cluster.find(self.api, new.namespace, new.name)
        if live is None or is_terminating(live):
            return await self.create(new, op)
        require_owned(old, live, op)
        owner = ownership.annotation_of(live) or old.owner or ownership.new_annotation(op.owner)
        live = await self.rewrite(old, new, live, owner, op)
        return await self._wait_until_ready(new, live, op, is_new=False)

    async def read(self, namespace: str, name: str, old: R | None) -> ReadResult[R] | None:
        live = await self.fission.cluster.find(self.api, namespace, name)
        if live is None or is_terminating(live):
            return None
        seen = await self.observe(live, old)
        if old is not None and ownership.holder_of(live) not in (None, ownership.holder_in(old.owner)):
            seen.warnings.append(f"{old.title} now {ownership.describe_holder(live)}.")
        return seen

    async def adopt(self, namespace: str, name: str, op: Operation) -> ReadResult[R] | None:
        seen = await self.read(namespace, name, None)
        if seen is not None:
            await adopt_with(seen, op, lambda owner: self.set_owner(namespace, name, owner))
        return seen

    async def delete(self, old: R, op: Operation) -> None:
        live = await self.fission.cluster.find(self.api, old.namespace, old.name)
        if live is not None and not skips_delete(old, live, op):
            await self.delete_object(live, op)

    async def existing(self, resource: R, op: Operation) -> Json | None:
        """The object that an earlier run of this resource made. Raises AlreadyExists for anybody else's."""
        live = await self.fission.cluster.find(self.api, resource.namespace, resource.name)
        if live is not None and is_terminating(live):
            op.progress("waiting for an object of the same name to go")
            await wait_until_gone(self.fission, self.api, live, op)
            return None
        if live is not None and ownership.holder_of(live) != op.owner:
            raise name_taken_error(resource, live, op)
        return live

    async def insert(self, resource: R, owner: str, op: Operation) -> Json:
        return await self.fission.cluster.create(self.api, resource.manifest(owner))

    async def rewrite(self, old: R, new: R, live: Json, owner: str, op: Operation) -> Json:
        return await self.amend(old, new, live, owner)

    async def amend(self, old: R, new: R, live: Json, owner: str, also: Callable[[Json], object] | None = None) -> Json:
        """Write the difference between `old` and `new` into the object. `also` makes further edits in that write."""

        def change(obj: Json) -> None:
            new.amend(obj, old)
            annotate(obj, ownership.OWNER, owner)
            if also:
                also(obj)

        return await self.mutate(new.namespace, new.name, change, live)

    async def mutate(self, namespace: str, name: str, change: Callable[[Json], object], live: Json | None) -> Json:
        return await self.fission.cluster.mutate(self.api, namespace, name, change, current=live)

    async def set_owner(self, namespace: str, name: str, owner: str) -> None:
        await self.mutate(namespace, name, lambda obj: annotate(obj, ownership.OWNER, owner), None)

    async def delete_object(self, live: Json, op: Operation) -> None:
        await remove(self.fission, self.api, live)
        await wait_until_gone(self.fission, self.api, live, op)

    async def observe(self, live: Json, old: R | None) -> ReadResult[R]:
        return ReadResult(self.kind.observe(live, old))

    async def report(self, state: R, live: Json) -> None:
        """Fill in the kind's own outputs."""

    async def wait_until_ready(self, state: R, live: Json, op: Operation, is_new: bool) -> None:
        """Wait for what Fission reports."""
        if self.kind.ready_condition is not None:
            found = await conditions.wait_for_condition(self.fission, self.api, live, self.kind.ready_condition, op)
            if problem := conditions.problem(found):
                raise InvalidInput(f"{problem}.", subject=state.title).suggest(NextStep.FIX_ARGUMENTS)

    async def _wait_until_ready(self, resource: R, live: Json, op: Operation, *, is_new: bool) -> R:
        state = resource.model_copy(update={"uid": live["metadata"]["uid"], "owner": ownership.annotation_of(live)})
        try:
            await self.report(state, live)
            await self.wait_until_ready(state, live, op, is_new)
        except FissionError as error:
            raise Incomplete("", state.id, state.values()).copy_message(error) from error
        except asyncio.CancelledError:
            stopped = Incomplete("stopped before it was ready.", state.id, state.values(), subject=state.title)
            raise stopped.suggest(NextStep.FINISH) from None
        return state


async def adopt_with(seen: ReadResult[R], op: Operation, write: Callable[[str], Awaitable[object]]) -> None:
    """Make `op.owner` the owner of what was read. `write` stores the new ownership annotation."""
    resource = seen.resource
    holder = ownership.holder_in(resource.owner)
    # A new claim even over its own, so that the delete of the resource that this replaces leaves the object alone.
    owner = ownership.new_annotation(op.owner)
    try:
        await write(owner)
    except Forbidden:
        seen.warnings.append(f"{resource.title}: these credentials cannot mark it as adopted; its next update will.")
        return
    resource.owner = owner
    if holder and holder != op.owner and not holder.startswith(ownership.CONSOLE_PREFIX):
        seen.warnings.append(f"{resource.title} belonged to {holder}, which will no longer change or delete it.")
