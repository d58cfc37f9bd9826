"""Checks, diffs, creates, reads, updates and deletes every kind. Front ends only translate their values and errors."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pulumi_fission.core import checks
from pulumi_fission.core.changes import Change
from pulumi_fission.core.errors import InvalidInput, TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.kinds.fields import Output, marker
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation, Result
from pulumi_fission.core.values import UNKNOWN, Problem, Values

if TYPE_CHECKING:
    from pulumi_fission.core.drivers.driver import Driver, ReadResult

__all__ = ["UNKNOWN", "Change", "Checked", "Lifecycle", "Operation", "Problem", "Result", "Values", "parse_id"]

Kind = type[Resource]
_ID = re.compile(r"([a-z0-9](?:[-a-z0-9]*[a-z0-9])?)/([a-z0-9](?:[-a-z0-9.]*[a-z0-9])?)")
# Waits end at the operation's timeout with their own message; this stops whatever else is still going.
_OVERTIME_SECONDS = 5.0


@dataclass(frozen=True)
class Checked:
    """A resource's inputs with the defaults filled in, and what is wrong with them."""

    inputs: Values
    problems: list[Problem]
    warnings: tuple[str, ...] = ()


def parse_id(kind: Kind, id: str) -> tuple[str, str]:
    if found := _ID.fullmatch(id.strip()):
        return found[1], found[2]
    raise InvalidInput(f"{kind.__name__} ID {id!r} is malformed. Write it as namespace/name, such as default/hello.")


class Lifecycle:
    """The operations of a Pulumi provider, on plain dictionaries, for any kind."""

    def __init__(self, fission: Fission) -> None:
        self.fission = fission

    async def check(self, kind: Kind, inputs: Values, default_name: str, existing: Values | None = None) -> Checked:
        """Validate the inputs, and fill in the defaults and Derived fields. Does not reach the cluster.

        A value that `existing` already has may stay, even if a new object could not have it.
        """
        given = {name: value for name, value in inputs.items() if value is not None}
        given = {"name": default_name, "namespace": self.fission.settings.namespace} | given
        resource, problems = checks.check(kind, given, existing=existing)
        if not problems and isinstance(resource, HasCode):
            resource.note_deployed(existing or {})
            reads_disk = resource.source_dir or resource.archive or given.get("include")
            problems = await asyncio.to_thread(checks.derive, resource) if reads_disk else checks.derive(resource)
            resource.infer(given)
        if problems:
            return Checked(given, problems)
        tolerated = [f"{resource.title}: its name {reason}." for reason in resource.name_problems()]
        return Checked(resource.values(), [], (*tolerated, *resource.warnings()))

    def diff(self, kind: Kind, old_state: Values, new_inputs: Values, ignore: Collection[str] = ()) -> list[Change]:
        new, old = kind.load(new_inputs), kind.load(old_state)
        changes = new.changes_from(old, ignore)
        deletes_first = any(change.replaces for change in changes) and self.keeps_id(old_state, new_inputs)
        if deletes_first and isinstance(new, HasCode) and new.source_digest is None:
            raise InvalidInput(
                f"{old.title} would be deleted and made again, but the cluster has the only copy of its code. "
                "Give it source_dir, code or archive, or spell out its name and namespace."
            )
        # Pulumi deletes a replaced resource's dependents before it checks them as new.
        if deletes_first and (refused := checks.tolerated_problems(kind, new_inputs)):
            listed = "; ".join(str(problem).rstrip(".") for problem in refused)
            raise InvalidInput(f"{old.title} would be deleted, but could not be made again ({listed}).")
        return changes

    def repairs(
        self, kind: Kind, old_state: Values, new_inputs: Values, ignore: Collection[str], warn: Callable[[str], None]
    ) -> list[Change]:
        """The updates that a fault in the deployed resource calls for, although its arguments may be the same."""
        return kind.load(new_inputs).repairs_from(kind.load(old_state), ignore, warn)

    def keeps_id(self, old_state: Values, new_inputs: Values) -> bool:
        """Whether a replacement may have the old one's name, and so must delete it first."""
        return all(new_inputs.get(key) in (old_state.get(key), UNKNOWN) for key in ("namespace", "name"))

    def preview(self, kind: Kind, inputs: Values, old_state: Values | None = None) -> Values:
        """The state that a create or update is expected to leave."""
        resource = kind.load(inputs)
        if old_state is None and isinstance(resource, HasCode):
            resource.require_code()
        outputs = {name: UNKNOWN for name, field in kind.model_fields.items() if marker(field, Output)}
        if old_state is not None:
            outputs |= {name: old_state.get(name) for name in resource.lasting_outputs(kind.load(old_state))}
        return {name: value for name, value in (inputs | outputs).items() if value is not None}

    async def create(self, kind: Kind, inputs: Values, op: Operation) -> Result:
        resource = kind.load(inputs)
        async with _within_timeout(resource.title, op):
            state = await self._drivers[kind].create(resource, op)
        return Result(resource.id, inputs, state.values())

    async def read(
        self, kind: Kind, id: str, old_state: Values | None = None, op: Operation | None = None
    ) -> Result | None:
        """What the cluster holds now. Without `old_state`, everything about it, as an import needs."""
        old = kind.load(old_state) if old_state else None
        async with _within_timeout(f"{kind.__name__} {id}", op or Operation(""), overtime=0):
            return _result(await self._drivers[kind].read(*parse_id(kind, id), old), old is None)

    async def adopt(self, kind: Kind, id: str, op: Operation) -> Result | None:
        """Read an object and make `op.owner` its owner. Its spec stays as it is."""
        async with _within_timeout(f"{kind.__name__} {id}", op, overtime=0):
            return _result(await self._drivers[kind].adopt(*parse_id(kind, id), op), True)

    async def update(self, kind: Kind, id: str, old_state: Values, inputs: Values, op: Operation) -> Result:
        resource, old = kind.load(inputs), self._stored(kind, id, old_state)
        if isinstance(resource, HasCode) and isinstance(old, HasCode) and resource.ignores_code(old, op.ignore):
            resource.take_code_of(old)
        for name in op.ignore:
            if name in kind.model_fields:
                setattr(resource, name, getattr(old, name))
        async with _within_timeout(resource.title, op):
            state = await self._drivers[kind].update(old, resource, op)
        return Result(resource.id, inputs, state.values())

    async def delete(self, kind: Kind, id: str, state: Values, op: Operation) -> None:
        old = self._stored(kind, id, state)
        async with _within_timeout(old.title, op):
            await self._drivers[kind].delete(old, op)

    def _stored(self, kind: Kind, id: str, state: Values) -> Resource:
        namespace, name = parse_id(kind, id)
        return kind.load(state | {"namespace": namespace, "name": name})

    @cached_property
    def _drivers(self) -> dict[Kind, Driver[Any]]:
        from pulumi_fission.core.driver_registry import drivers

        return drivers(self.fission)


def _result(seen: ReadResult[Any] | None, is_import: bool) -> Result | None:
    if seen is None:
        return None
    resource: Resource = seen.resource
    fields, state = type(resource).model_fields, resource.values()
    inputs = {name: value for name, value in state.items() if not marker(fields[name], Output)}
    return Result(resource.id, resource.arguments() if is_import else inputs, state, seen.warnings)


@asynccontextmanager
async def _within_timeout(subject: str, op: Operation, overtime: float = _OVERTIME_SECONDS) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(op.remaining + overtime):
            yield
    except TimeoutError:
        error = TimedOut(f"not done after {op.allowed:g} s.", subject=subject)
        raise error.suggest(NextStep.ALLOW_MORE_TIME) from None
