"""Who holds which route. Fission has one table for all namespaces, and admits duplicates without a word."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pulumi_fission.core import ownership, specialize
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers import conditions
from pulumi_fission.core.drivers.driver import is_terminating
from pulumi_fission.core.errors import AlreadyExists, Forbidden, InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.http_trigger import methods_of
from pulumi_fission.core.operation import Operation

Key = tuple[str, bool, str]
Table = dict[Key, dict[str, Json]]
_KEEP_SECONDS = 60.0


class Routes:
    """With `everywhere`, one list of the cluster's triggers serves a whole run; else each claim lists its namespace."""

    def __init__(self, fission: Fission, everywhere: bool = True) -> None:
        self._fission = fission
        self._everywhere = everywhere
        self._listing = asyncio.Lock()
        self._tables: dict[str | None, tuple[float, Table]] = {}
        self._in_flight: Table = {}

    @asynccontextmanager
    async def claim(self, trigger: Json, op: Operation) -> AsyncIterator[None]:
        """Hold the trigger's route while it is written. Refuses, naming the holder, if another has it."""
        key, id = _key(trigger), _id(trigger)
        table = await self._table(trigger["metadata"]["namespace"])
        _warn_of_shared_name(trigger, table, op)
        writing = dict(self._in_flight.setdefault(key, {}))
        listed = {other: rival for other, rival in table.get(key, {}).items() if other not in writing}
        self._in_flight[key][id] = trigger
        try:
            for rival in writing.values():
                _judge(trigger, rival, op)
            for rival in listed.values():
                if _overlap(trigger, rival) and (current := await self._current(rival)):
                    _judge(trigger, current, op)
            yield
            table.setdefault(key, {})[id] = trigger
        finally:
            self._in_flight.get(key, {}).pop(id, None)
            if not self._in_flight.get(key):
                self._in_flight.pop(key, None)

    async def admitted(self, live: Json, op: Operation) -> None:
        """Wait until the router serves the route, where it says so."""
        title = f"HTTPTrigger {_id(live)}"
        found = await conditions.verdict(self._fission, apis.HTTP_TRIGGER, live, "RouteAdmitted", op)
        complaint = conditions.complaint(found)
        if found is None or complaint is None:
            return
        if found.get("reason") == "FunctionNotFound":
            op.warn(f"{title}: {complaint}.")
        elif found.get("reason") != "RouteConflict":
            raise InvalidInput(f"{complaint}. Fix that and try again.", subject=title)
        elif not await self._awaits_handover(live):
            raise AlreadyExists(f"{complaint}. Choose another path, or remove that trigger.", subject=title)

    async def url(self, path: str | None) -> str | None:
        """A path's address on the router."""
        base = await self._fission.router.public_url() if path else None
        return f"{base.rstrip('/')}{path}" if base else None

    async def _awaits_handover(self, trigger: Json) -> bool:
        rivals = (await self._table(trigger["metadata"]["namespace"])).get(_key(trigger), {}).values()
        return any(_overlap(trigger, rival) and _hands_over(trigger, rival) for rival in rivals)

    async def _current(self, trigger: Json) -> Json | None:
        metadata = trigger["metadata"]
        try:
            live = await self._fission.cluster.find(apis.HTTP_TRIGGER, metadata["namespace"], metadata["name"])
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
        table: Table = {}
        for trigger in await self._fission.cluster.list(apis.HTTP_TRIGGER, namespace):
            table.setdefault(_key(trigger), {})[_id(trigger)] = trigger
        return table


def path_of(trigger: Json) -> str:
    spec = trigger["spec"]
    return str(spec.get("prefix") or (spec.get("relativeurl") or "").removesuffix(specialize.OPTIONAL_SLASH))


def is_prefix(trigger: Json) -> bool:
    """Whether the trigger has a prefix, or the exact path that stands in for a PHP App's."""
    spec = trigger["spec"]
    return bool(spec.get("prefix") or (spec.get("relativeurl") or "").endswith(specialize.OPTIONAL_SLASH))


def _id(trigger: Json) -> str:
    return f"{trigger['metadata']['namespace']}/{trigger['metadata']['name']}"


def _key(trigger: Json) -> Key:
    # /users/{id} and /users/{name} are one route.
    path = re.sub(r"\{\w+\}", "{}", path_of(trigger))
    return trigger["spec"].get("host") or "", is_prefix(trigger), path


def _overlap(trigger: Json, rival: Json) -> bool:
    shared_methods = set(methods_of(trigger["spec"])) & set(methods_of(rival["spec"]))
    return _id(rival) != _id(trigger) and _key(rival) == _key(trigger) and bool(shared_methods)


def _hands_over(trigger: Json, rival: Json) -> bool:
    """Pulumi deletes last, so a route that moves between a stack's resources has two holders for a moment."""
    ours, theirs = ownership.holder_of(trigger), ownership.holder_of(rival)
    is_neighbour = trigger["metadata"]["namespace"] == rival["metadata"]["namespace"]
    return ownership.same_stack(ours, theirs) and (ours == theirs or is_neighbour)


def _warn_of_shared_name(trigger: Json, table: Table, op: Operation) -> None:
    """Fission names an Ingress or HTTPRoute after its trigger, in the router's namespace, and deletes it by name."""
    if not (trigger["spec"].get("createingress") or trigger["spec"].get("routeConfig")):
        return
    for rival in (each for rivals in table.values() for each in rivals.values()):
        if rival["metadata"]["name"] == trigger["metadata"]["name"] and _id(rival) != _id(trigger):
            op.warn(
                f"HTTPTrigger {_id(trigger)}: HTTPTrigger {_id(rival)} has the same name, so Fission may overwrite or "
                "delete this one's Ingress or HTTPRoute. Give one of them another name."
            )


def _judge(trigger: Json, rival: Json, op: Operation) -> None:
    if not _overlap(trigger, rival):
        return
    held = f"HTTPTrigger {_id(trigger)}: the route {path_of(trigger)} is held by HTTPTrigger {_id(rival)}"
    if not _hands_over(trigger, rival):
        raise AlreadyExists(f"{held}. Choose another path or host, or remove that trigger.")
    if ownership.holder_of(trigger) != ownership.holder_of(rival):
        op.warn(f"{held}, of this stack. It serves only once that one has let the route go.")
