"""The dynamic provider, which runs in Pulumi's host for those and translates each call for the core's lifecycle."""

import asyncio
import functools
import json
import sys
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pulumi
from pulumi import dynamic
from pydantic import ValidationError

from pulumi_fission.casing import snake_case
from pulumi_fission.core.drivers.pulumi_run import PulumiRun, current_run, may_be_outdated
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound, Unauthenticated
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import KINDS
from pulumi_fission.core.kinds.fields import Derived, Output, marker
from pulumi_fission.core.lifecycle import UNKNOWN, Lifecycle, Operation, Values, parse_id
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.scrubbing import scrub, texts_in
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.values import is_known
from pulumi_fission.dynamic.undo import undo_on_failure
from pulumi_fission.next_steps import PULUMI_WORDING

T = TypeVar("T")

# Inputs that the program's side adds. They are in users' state, as is this module's path and the name `Provider`.
IDENTITY = "pulumi_resource"
CONNECTION = "connection"
# How Pulumi's protocol marks a secret. The host has no other way to return one.
_SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
_STORED_SETTINGS = (
    "Pulumi used the `fission:` settings that the last `pulumi up` stored with this resource. If you have changed them "
    "since, run `pulumi up` with the resource in the program, and then this command again."
)

_WORDING = {**PULUMI_WORDING, NextStep.RENAME_OR_ADOPT: 'Choose another name, or adopt it: adopt="{id}"'}

# The host serves one run, and these are what its checks have shown of the program.
_this_run = PulumiRun()
_program_connection: Values = {}


class Failed(Exception):
    """A FissionError with the secrets taken out. Pulumi prints this class's name before the message."""


class Provider(dynamic.ResourceProvider):
    """The dynamic provider of one kind. Its name and module are in users' state, and never change."""

    serialize_as_secret_always = False

    def __init__(self, kind: str) -> None:
        self._kind = KINDS[kind]

    def __reduce__(self) -> tuple[type["Provider"], tuple[str]]:
        """State holds this reference and no code, so a delete or a refresh runs the version that is installed."""
        return Provider, (self._kind.__name__,)

    def check(self, _olds: Values, news: Values) -> dynamic.CheckResult:
        old = _Properties(self._kind.__name__, _olds)
        with _Properties(self._kind.__name__, news, old).reporting() as call:
            arguments, adopted = call.values, call.identity.get("adopt")
            # A resource renamed with an alias keeps its object.
            default_name = old.identity.get("default_name") or call.identity["name"]
            if adopted and is_known(adopted):
                namespace, default_name = parse_id(self._kind, adopted)
                arguments = {"namespace": namespace} | arguments
            can_read = not _olds and is_known(adopted, call.connection)
            to_adopt = self._read(call, adopted) if adopted and can_read else None
            checked = _run(call.lifecycle.check(self._kind, arguments, default_name, to_adopt or old.values))
            call.warn(*checked.warnings)
            _this_run.keep(self._kind.__name__, f"{checked.inputs.get('namespace')}/{checked.inputs.get('name')}")
            _program_connection.update(call.connection)
            problems = [(problem.field, problem.reason) for problem in checked.problems]
            problems += [
                (name, "cannot be secret, since Pulumi stores the ID in plain text. Use `Output.unsecret`.")
                for name in ("name", "namespace")
                if name in call.secret_names
            ]
            if to_adopt and not problems and is_known(checked.inputs):
                problems = list(self._adoption_problems(call, to_adopt, checked.inputs))
            if "name" not in arguments:
                call.identity["default_name"] = default_name
            # Given a property, the engine would print its value, secret or not.
            failures = [dynamic.CheckFailure("", call.scrub(f"{field}: {reason}")) for field, reason in problems]
            return dynamic.CheckResult(call.to_properties(checked.inputs), failures)

    def diff(self, _id: str, _olds: Values, _news: Values) -> dynamic.DiffResult:
        old = _Properties(self._kind.__name__, _olds)
        with _Properties(self._kind.__name__, _news, old).reporting() as call:
            changes = call.lifecycle.diff(self._kind, old.values, call.values, call.ignored)
            replaces = sorted({change.path[0] for change in changes if change.replaces})
            if replaces:
                keeps_id = call.lifecycle.keeps_id(old.values, call.values)
                if keeps_id:  # The dependents of a replaced resource are deleted before they are checked.
                    _this_run.keep(self._kind.__name__, _id)
                return dynamic.DiffResult(True, replaces, delete_before_replace=keeps_id)
            if self._is_on_another_cluster(_id, old, call):
                return dynamic.DiffResult(True, [CONNECTION])
            # The state must have the newest credentials for a destroy, and must encrypt what has become secret.
            stale = old.connection != call.connection or not set(call.secret_names) <= set(old.secret_names)
            return dynamic.DiffResult(bool(changes) or stale)

    def create(self, props: Values) -> dynamic.CreateResult:
        with _Properties(self._kind.__name__, props).reporting() as call:
            if adopted := call.identity.get("adopt"):
                found = _run(call.lifecycle.adopt(self._kind, adopted, call.operation()))
                if found is None:
                    raise self._nothing_to_adopt(adopted)
                call.warn(*found.warnings)
                return dynamic.CreateResult(found.id, call.to_properties(found.state))
            lifecycle, op = call.lifecycle, call.operation()
            create = functools.partial(lifecycle.create, self._kind, call.values, op)
            made = _run(undo_on_failure(lifecycle, self._kind.load(call.values), op, create))
            return dynamic.CreateResult(made.id, call.to_properties(made.state))

    def read(self, id_: str, props: Values) -> dynamic.ReadResult:
        with _Properties(self._kind.__name__, props).reporting(is_stored=True) as call:
            found = _run(call.lifecycle.read(self._kind, id_, call.values))
            if found is None:
                return dynamic.ReadResult("", {})
            call.warn(*found.warnings)
            return dynamic.ReadResult(found.id, call.to_properties(found.state))

    def update(self, _id: str, _olds: Values, _news: Values) -> dynamic.UpdateResult:
        old = _Properties(self._kind.__name__, _olds)
        with _Properties(self._kind.__name__, _news, old).reporting() as call:
            lifecycle, op = call.lifecycle, call.operation()
            update = functools.partial(lifecycle.update, self._kind, _id, old.values, call.values, op)
            changed = _run(undo_on_failure(lifecycle, self._kind.load(call.values), op, update))
            return dynamic.UpdateResult(call.to_properties(changed.state))

    def delete(self, _id: str, _props: Values) -> None:
        with _Properties(self._kind.__name__, _props).reporting(is_stored=True) as call:
            try:
                _run(call.lifecycle.delete(self._kind, _id, call.values, call.operation()))
            except Unauthenticated:
                # No update brings new credentials to a resource that the program has dropped or replaced.
                if not call.switch_to_program_connection():
                    raise
                _run(call.lifecycle.delete(self._kind, _id, call.values, call.operation()))

    def _read(self, call: "_Properties", id: str) -> Values:
        found = _run(call.lifecycle.read(self._kind, id))
        if found is None:
            raise self._nothing_to_adopt(id)
        return found.state

    def _adoption_problems(self, call: "_Properties", state: Values, inputs: Values) -> Iterator[tuple[str, str]]:
        """As with `import_`, the program must describe the object as it is: a preview could not show the change."""
        changes = call.lifecycle.diff(self._kind, state, inputs, call.ignored)
        fields, id = self._kind.model_fields, self._kind.load(state).id
        for name in sorted({change.path[0] for change in changes}):
            if not marker(fields[name], Derived):
                held = "other code" if name in getattr(self._kind, "code_fields", ()) else repr(state.get(name))
                held = "another value" if name in call.secret_names else held[:300]
                yield name, f"{self._kind.__name__} {id} has {held}. Adopt it as it is, and change it in the next run."

    def _nothing_to_adopt(self, id: str) -> NotFound:
        return NotFound(f"{self._kind.__name__} {id} does not exist. Correct `adopt`, or remove it to make the object.")

    def _is_on_another_cluster(self, id: str, old: "_Properties", new: "_Properties") -> bool:
        if all(old.connection.get(key) == new.connection.get(key) for key in ("kubeconfig", "context")):
            return False
        found = _run(new.lifecycle.fission.cluster.find(self._kind.api, *parse_id(self._kind, id)))
        return found is None or found["metadata"]["uid"] != old.values.get("uid")


class _Properties:
    """One set of properties from the engine, split into the resource's own and those that the program's side added."""

    def __init__(self, kind: str, properties: Values, earlier: "_Properties | None" = None) -> None:
        self._fields = KINDS[kind].model_fields
        plain = _from_pulumi(properties)
        self.identity: Values = plain.get(IDENTITY) or {}
        self.connection: Values = plain.get(CONNECTION) or {}
        self.values: Values = {
            name: value for name, value in plain.items() if name in self._fields and value is not None
        }
        self.secret_names: list[str] = self.identity.get("secret") or []
        ignored = self.identity.get("ignore", [])
        self.ignored: list[str] = list(self._fields) if "*" in ignored else ignored
        self._secrets: set[str] = set(texts_in([self.values.get(name) for name in self.secret_names]))
        self._secrets |= earlier._secrets if earlier else set()

    @property
    def lifecycle(self) -> Lifecycle:
        return _lifecycle_for(self.connection)

    def switch_to_program_connection(self) -> bool:
        """Switch to the credentials that the program has now, if they are others, and for the same API server."""
        renewed = self.connection | {key: _program_connection.get(key) for key in ("kubeconfig", "context")}
        renewed = {key: value for key, value in renewed.items() if value is not None}
        if not _program_connection or renewed == self.connection:
            return False
        before, after = (_run(_lifecycle_for(each).fission.cluster.server()) for each in (self.connection, renewed))
        if before == after:
            self.connection = renewed
        return before == after

    def operation(self) -> Operation:
        return Operation(owner=self.identity["urn"], warn=self.warn, ignore=self.ignored, wording=_WORDING)

    def to_properties(self, values: Values) -> Values:
        """The engine keeps a secret input's output secret. What was worked out from one is marked here."""
        given = {name: _to_pulumi(value) for name, value in values.items()}
        for name, value in values.items() if self.secret_names else ():
            field = self._fields[name]
            quotes_one = marker(field, Output) and isinstance(value, str) and self.scrub(value) != value
            if name in self.secret_names or marker(field, Derived) is not None or quotes_one:
                given[name] = _SECRET | {"value": given[name]}
        connection = _SECRET | {"value": self.connection} if self.connection else {}
        return given | {IDENTITY: _to_pulumi(self.identity), CONNECTION: connection}

    def scrub(self, message: str) -> str:
        return scrub(message, self._secrets)

    def warn(self, *messages: str) -> None:
        for message in messages:
            print(f"warning: {self.scrub(message)}", file=sys.stderr, flush=True)  # The engine shows the host's output.

    @contextmanager
    def reporting(self, is_stored: bool = False) -> Iterator["_Properties"]:
        """`is_stored` says that the properties come from the state, and not from the program."""
        current_run.set(_this_run)
        try:
            yield self
        except FissionError as error:
            sys.tracebacklimit = 0  # The host prints an exception's traceback, and by now the run is failing.
            message = error.describe(_WORDING)
            if is_stored and may_be_outdated(error, self.connection):
                message += f" {_STORED_SETTINGS}"
            raise Failed(self.scrub(message)) from None


_starting = threading.Lock()


def _lifecycle_for(connection: Values) -> Lifecycle:
    with _starting:
        return _lifecycle(json.dumps(connection, sort_keys=True))


@functools.cache
def _lifecycle(connection: str) -> Lifecycle:
    given = json.loads(connection)
    try:
        if "s3" in given:
            given["s3"] = {snake_case(key): value for key, value in json.loads(given["s3"]).items()}
        return Lifecycle(Fission(Settings(**given)))
    except ValidationError as error:
        causes = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise InvalidInput(f"The stack's `fission:` settings are not valid: {causes}.") from None
    except (ValueError, AttributeError):
        raise InvalidInput("`fission:s3` must be an object. Set its keys with `pulumi config set --path`.") from None


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """The host calls from several threads, and the lifecycle's connections belong to one loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _run(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(work, loop).result()


def _from_pulumi(value: Any) -> Any:
    if isinstance(value, dict):
        if _SECRET.items() <= value.items():
            return _from_pulumi(value["value"])
        return {key: _from_pulumi(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_from_pulumi(inner) for inner in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # The protocol has only floats, and Kubernetes refuses 8080.0.
    return UNKNOWN if isinstance(value, type(pulumi.UNKNOWN)) else value


def _to_pulumi(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_pulumi(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_to_pulumi(inner) for inner in value]
    return pulumi.UNKNOWN if value is UNKNOWN else value
