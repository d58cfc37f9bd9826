"""Refuses to delete a Function that a route still names.

A weight of 0 counts too: Fission's router drops a weighted route altogether when any of its Functions is missing.
"""

import asyncio
import time
from collections.abc import Collection
from weakref import WeakValueDictionary

from pulumi_fission.core import ownership
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.pulumi_run import current_run
from pulumi_fission.core.drivers.routes import path_of
from pulumi_fission.core.errors import Conflict, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.metadata import address_of, id_of, is_terminating
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation

# How long a trigger of the same stack gets to move on, since Pulumi may be changing it at this very moment.
WAIT_SECONDS = 3.0
_MOST_NAMED = 5


async def require_unrouted(fission: Fission, function: Json, op: Operation, *, going: Collection[str] = ()) -> None:
    """Raise Conflict if deleting `function` would break a route. `going` names HTTPTriggers that the caller deletes."""
    namespace, name = address_of(function)
    title, run = apis.FUNCTION.describe(namespace, name), current_run.get()
    is_replaced = run is not None and any(run.keeps(kind, f"{namespace}/{name}") for kind in ("Function", "App"))
    if is_replaced or is_terminating(function):
        return
    listing = _listings.setdefault((fission, namespace), _SharedListing(fission, namespace))
    staying: list[Json] = []
    async for _ in op.polls(WAIT_SECONDS):
        triggers = await listing.fresh()
        if triggers is None:
            op.warn(f"{title}: these credentials cannot list HTTPTriggers, so a route may be left without it.")
            return
        routes = [each for each in triggers if _names(each, name) and each["metadata"]["name"] not in going]
        staying = [route for route in routes if not _is_dropped(route, function, op)]
        if not staying:
            if routes and run is not None and not run.destroys_everything:
                op.warn(f"{title} is deleted before {_listed(routes)}, which answers 404 until it is changed or goes.")
            return
        if not all(_is_of_the_stack(route, function, op) for route in staying):
            break
    raise _refusal(title, function, staying, op)


class _SharedListing:
    """One namespace's HTTPTriggers. Callers that ask while a list is under way share the next one."""

    def __init__(self, fission: Fission, namespace: str) -> None:
        self._fission, self._namespace = fission, namespace
        self._lock = asyncio.Lock()
        self._began = float("-inf")
        self._triggers: list[Json] | None = None

    async def fresh(self) -> list[Json] | None:
        """A list that was begun after this call was. None if the triggers may not be listed."""
        asked = time.monotonic()
        async with self._lock:
            if self._began <= asked:
                began = time.monotonic()
                self._triggers = await if_permitted(self._fission.cluster.list(apis.HTTP_TRIGGER, self._namespace))
                self._began = began
            return self._triggers


# An entry lasts only while a delete is using it.
_listings: WeakValueDictionary[tuple[Fission, str], _SharedListing] = WeakValueDictionary()


def _weights(trigger: Json) -> dict[str, int] | None:
    reference = at(trigger, "spec.functionref") or {}
    return (reference.get("functionweights") or {}) if reference.get("type") == "function-weights" else None


def _names(trigger: Json, function: str) -> bool:
    weights = _weights(trigger)
    is_named = at(trigger, "spec.functionref.name") == function if weights is None else function in weights
    return is_named and not is_terminating(trigger)


def _is_of_the_stack(trigger: Json, function: Json, op: Operation) -> bool:
    # After `pulumi stack rename`, the ownership annotations still have the old name.
    return any(
        ownership.same_stack(ownership.holder_of(trigger), ours) for ours in (op.owner, ownership.holder_of(function))
    )


def _is_dropped(trigger: Json, function: Json, op: Operation) -> bool:
    """Whether this run is going to delete the trigger too."""
    run = current_run.get()
    if run is None or not _is_of_the_stack(trigger, function, op):
        return False
    return not run.keeps("HTTPTrigger", id_of(trigger)) and run.covers(ownership.holder_of(trigger) or "")


def _listed(routes: list[Json]) -> str:
    named = ", ".join(f"HTTPTrigger {id_of(route)} ({path_of(route)})" for route in routes[:_MOST_NAMED])
    return named + (f" and {len(routes) - _MOST_NAMED} more" if len(routes) > _MOST_NAMED else "")


def _refusal(title: str, function: Json, routes: list[Json], op: Operation) -> Conflict:
    name, first = function["metadata"]["name"], routes[0]
    weights = _weights(first)
    cause = f"{title} was not deleted: it is still named by {_listed(routes)}, which would answer 404."
    if weights is not None and not weights.get(name):
        cause += " Fission drops a route that names a missing Function, even at weight 0."
    if not _is_of_the_stack(first, function, op):
        held = f"That trigger {ownership.describe_holder(first)}. " if ownership.owned_by_pulumi(first) else ""
        return Conflict(f"{cause} {held}Point the route at another function, or delete it, and try again.")
    run = current_run.get()
    if run is not None and not run.keeps("HTTPTrigger", id_of(first)):
        return Conflict(cause).suggest(NextStep.INCLUDE_TRIGGER, trigger=ownership.holder_of(first) or "")
    return Conflict(cause).suggest(
        NextStep.REMOVE_TRIGGER if weights is None else NextStep.REMOVE_WEIGHT, function=name
    )
