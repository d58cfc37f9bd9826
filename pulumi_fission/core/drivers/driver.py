"""The interface of a driver, and the rules of ownership that every driver follows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pulumi_fission.core import ownership
from pulumi_fission.core.cluster.apis import Api
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import AlreadyExists, Conflict, NotInstalled, TimedOut, Unauthenticated, Unreachable
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.metadata import address_of
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation

R = TypeVar("R", bound=Resource)


@dataclass
class ReadResult(Generic[R]):
    """A resource as it was read from the cluster, with any warnings about it."""

    resource: R
    warnings: list[str] = field(default_factory=list)


class Driver(ABC, Generic[R]):
    """Creates, reads, adopts, updates and deletes one kind in the cluster."""

    @abstractmethod
    async def create(self, resource: R, op: Operation) -> R: ...

    @abstractmethod
    async def read(self, namespace: str, name: str, old: R | None) -> ReadResult[R] | None: ...

    @abstractmethod
    async def adopt(self, namespace: str, name: str, op: Operation) -> ReadResult[R] | None: ...

    @abstractmethod
    async def update(self, old: R, new: R, op: Operation) -> R: ...

    @abstractmethod
    async def delete(self, old: R, op: Operation) -> None: ...


def name_taken_error(resource: Resource, live: Json, op: Operation) -> AlreadyExists:
    """The error for a create that finds `live` under its name."""
    # A tenant of the console is not told who else uses the cluster.
    whose = "" if op.owner.startswith(ownership.CONSOLE_PREFIX) else f" and {ownership.describe_holder(live)}"
    error = AlreadyExists(f"{resource.title} already exists{whose}.")
    if ownership.same_stack(ownership.holder_of(live), op.owner):
        error.suggest(NextStep.KEEP_BY_ALIAS)
    kind, logical_name = type(resource).__name__, op.owner.rpartition("::")[2]
    return error.suggest(NextStep.RENAME_OR_ADOPT, kind=kind, resource=logical_name, id=resource.id)


def is_ours(old: Resource, live: Json) -> bool:
    """Whether `live` is still the object that `old` made or adopted."""
    if owner := ownership.annotation_of(live):
        return owner == old.owner
    return old.uid in (None, live["metadata"]["uid"])


def require_owned(old: Resource, live: Json, op: Operation) -> None:
    # A newer claim by the same resource is a create or import that was stopped before its state was saved.
    if is_ours(old, live) or ownership.holder_of(live) in (op.owner, ownership.holder_in(old.owner) or op.owner):
        return
    raise Conflict(f"{old.title} {_what_happened_to(live)}, so it was left alone.").suggest(NextStep.FORGET)


def skips_delete(old: Resource, live: Json, op: Operation) -> bool:
    """Whether a delete must leave `live` alone, because it is no longer `old`'s. Warns if so."""
    if is_ours(old, live):
        return False
    if ownership.holder_of(live) != op.owner:
        op.warn(f"{old.title} {_what_happened_to(live)}, so it was not deleted.")
    return True


def _what_happened_to(live: Json) -> str:
    if ownership.annotation_of(live):
        return f"now {ownership.describe_holder(live)}"
    return "was deleted and made again by someone else"


async def require_watched(fission: Fission, resource: Resource) -> None:
    try:
        watched = await fission.installation.watches(resource.namespace)
    except (Unreachable, Unauthenticated) as error:
        # This is a run's first call, and the user knows nothing of the Deployment that it asked for.
        # The error is copied, since every resource that waited for the same answer gets this one.
        own = type(error)().copy_message(error)
        if not own.subject or "/" in own.subject:
            own.subject = resource.title
        raise own.about(resource.title) from None
    if watched is False:
        raise NotInstalled(
            f"Fission does not watch namespace {resource.namespace}, so nothing there would run. "
            + await fission.installation.how_to_watch(resource.namespace),
            subject=resource.title,
        )


async def remove(fission: Fission, api: Api, obj: Json) -> None:
    """Delete this very object, and not a later one of its name."""
    await fission.cluster.delete(api, *address_of(obj), uid=obj["metadata"]["uid"])


async def wait_until_gone(fission: Fission, api: Api, obj: Json, op: Operation) -> None:
    namespace, name = address_of(obj)
    async for _ in op.polls():
        live = await fission.cluster.find(api, namespace, name)
        if live is None or live["metadata"]["uid"] != obj["metadata"]["uid"]:
            return
        obj = live
    raise TimedOut(
        f"{api.describe(namespace, name)} is still being deleted after {op.allowed:.0f} s; it waits for "
        f"{', '.join(obj['metadata'].get('finalizers') or ['the cluster'])}. Check that Fission is running."
    )
