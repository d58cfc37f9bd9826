"""Refuses an HTTPTrigger whose route another trigger has.

Fission has one route table for all namespaces, and accepts duplicates without an error.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from pulumi_fission.core import ownership, specialize
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import conditions
from pulumi_fission.core.errors import AlreadyExists, Forbidden, InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.http_trigger import methods_of
from pulumi_fission.core.metadata import address_of, id_of, is_terminating
from pulumi_fission.core.operation import Operation

Key = tuple[str, bool, str]
Table = dict[Key, dict[str, Json]]
_KEEP_SECONDS = 60.0


class Routes:
    """Checks a trigger's route against the others, and waits until the router has admitted it.

    With `everywhere`, one list of the cluster's triggers serves a whole run. Otherwise each claim lists its namespace.
    """

    def __init__(self, fission: Fission, everywhere: bool = True) -> None:
        self._fission = fission
        self._everywhere = everywhere
        self._listing = asyncio.Lock()
        self._tables: dict[str | None, tuple[float, Table]] = {}
        self._in_flight: Table = {}

    @asynccontextmanager
    async def claim(self, trigger: Json, op: Operation) -> AsyncIterator[None]:
        """Hold the trigger's route while it is written. Refuses, naming the holder, if another has it."""
        key, id = _key(trigger), id_of(trigger)
        table = await self._table_for(trigger)
        _warn_of_shared_name(trigger, table, op)
        writing = dict(self._in_flight.setdefault(key, {}))
        listed = {other_id: other for other_id, other in table.get(key, {}).items() if other_id not in writing}
        self._in_flight[key][id] = trigger
        try:
            for other in writing.values():
                if _overlap(trigger, other):
                    self._on_conflict(trigger, other, op)
            await self._check_against(trigger, listed.values(), op)
            yield
            table.setdefault(key, {})[id] = trigger
        finally:
            self._in_flight.get(key, {}).pop(id, None)
            if not self._in_flight.get(key):
                self._in_flight.pop(key, None)

    async def confirm_claim(self, live: Json, op: Operation) -> None:
        """Look again once a claimed trigger is written. Only a subclass whose table may lag has anything to do."""

    async def wait_until_admitted(self, live: Json, op: Operation) -> None:
        """Wait until the router serves the route, where it says so."""
        title = f"HTTPTrigger {id_of(live)}"
        found = await conditions.wait_for_condition(self._fission, apis.HTTP_TRIGGER, live, "RouteAdmitted", op)
        problem = conditions.problem(found)
        if found is None or problem is None:
            return
        if found.get("reason") == "FunctionNotFound":
            op.warn(f"{title}: {problem}.")
        elif found.get("reason") != "RouteConflict":
            raise InvalidInput(f"{problem}. Fix that and try again.", subject=title)
        elif not await self._is_moving_within_stack(live):
            raise AlreadyExists(f"{problem}. Choose another path, or remove that trigger.", subject=title)

    async def _check_against(self, trigger: Json, others: Iterable[Json], op: Operation) -> None:
        """Check the trigger against those of `others` that still have its route."""
        for other in others:
            current = await self._current(other) if _overlap(trigger, other) else None
            if current and _overlap(trigger, current):
                self._on_conflict(trigger, current, op)

    def _on_conflict(self, trigger: Json, other: Json, op: Operation) -> None:
        held = f"HTTPTrigger {id_of(trigger)}: the route {path_of(trigger)} is held by HTTPTrigger {id_of(other)}"
        if not _moves_within_stack(trigger, other):
            raise AlreadyExists(f"{held}. Choose another path or host, or remove that trigger.")
        if ownership.holder_of(trigger) != ownership.holder_of(other):
            op.warn(f"{held}, of this stack. It serves only once that one has let the route go.")

    async def _table_for(self, trigger: Json) -> Table:
        """A table with at least the triggers that may have this one's route."""
        return await self._table(trigger["metadata"]["namespace"])

    async def _is_moving_within_stack(self, trigger: Json) -> bool:
        others = (await self._table(trigger["metadata"]["namespace"])).get(_key(trigger), {}).values()
        return any(_overlap(trigger, other) and _moves_within_stack(trigger, other) for other in others)

    async def _current(self, trigger: Json) -> Json | None:
        try:
            live = await self._fission.cluster.find(apis.HTTP_TRIGGER, *address_of(trigger))
        except Forbidden:
            return trigger
        return None if live is None or is_terminating(live) else live

    async def _table(self, namespace: str) -> Table:
        if not self._everywhere:
            return await self._list(namespace)
        async with self._listing:
            for scope in (None, namespace):
                listed_at, table = self._tables.get(scope, (float("-inf"), {}))
                if time.monotonic() - listed_at < _KEEP_SECONDS:
                    return table
            try:
                scope, table = None, await self._list(None)
            except Forbidden:
                scope, table = namespace, await self._list(namespace)
            self._tables[scope] = (time.monotonic(), table)
            return table

    async def _list(self, namespace: str | None) -> Table:
        return table_of(await self._fission.cluster.list(apis.HTTP_TRIGGER, namespace))


def table_of(triggers: Iterable[Json]) -> Table:
    table: Table = {}
    for trigger in triggers:
        table.setdefault(_key(trigger), {})[id_of(trigger)] = trigger
    return table


def path_of(trigger: Json) -> str:
    spec = trigger["spec"]
    return str(spec.get("prefix") or (spec.get("relativeurl") or "").removesuffix(specialize.OPTIONAL_SLASH))


def is_prefix(trigger: Json) -> bool:
    """Whether the trigger has a prefix, or the exact path that stands in for a PHP App's."""
    spec = trigger["spec"]
    return bool(spec.get("prefix") or (spec.get("relativeurl") or "").endswith(specialize.OPTIONAL_SLASH))


def _key(trigger: Json) -> Key:
    # /users/{id} and /users/{name} are one route.
    path = re.sub(r"\{\w+\}", "{}", path_of(trigger))
    return trigger["spec"].get("host") or "", is_prefix(trigger), path


def _overlap(trigger: Json, other: Json) -> bool:
    shared_methods = set(methods_of(trigger["spec"])) & set(methods_of(other["spec"]))
    return id_of(other) != id_of(trigger) and _key(other) == _key(trigger) and bool(shared_methods)


def _moves_within_stack(trigger: Json, other: Json) -> bool:
    """Pulumi deletes last, so a route that moves between a stack's resources has two holders for a moment."""
    ours, theirs = ownership.holder_of(trigger), ownership.holder_of(other)
    is_neighbour = trigger["metadata"]["namespace"] == other["metadata"]["namespace"]
    return ownership.same_stack(ours, theirs) and (ours == theirs or is_neighbour)


def _warn_of_shared_name(trigger: Json, table: Table, op: Operation) -> None:
    """Fission names an Ingress or HTTPRoute after its trigger, in the router's namespace, and deletes it by name."""
    if not (trigger["spec"].get("createingress") or trigger["spec"].get("routeConfig")):
        return
    for other in (each for others in table.values() for each in others.values()):
        if other["metadata"]["name"] == trigger["metadata"]["name"] and id_of(other) != id_of(trigger):
            op.warn(
                f"HTTPTrigger {id_of(trigger)}: HTTPTrigger {id_of(other)} has the same name, so Fission may "
                "overwrite or delete this one's Ingress or HTTPRoute. Give one of them another name."
            )
