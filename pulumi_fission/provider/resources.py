"""Translates each resource call of Pulumi's protocol into a call of the core's lifecycle."""

from collections.abc import Iterable, Sequence

from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from pulumi_fission.core.errors import AlreadyExists, FissionError, Incomplete, NotFound, TimedOut
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.lifecycle import Change, Lifecycle, Operation, Values
from pulumi_fission.core.ownership import holder_in
from pulumi_fission.next_steps import PULUMI_WORDING
from pulumi_fission.provider import imports
from pulumi_fission.provider.engine import Engine, Reporter, check_failure
from pulumi_fission.provider.protocol import provider_pb2
from pulumi_fission.provider.secrecy import Secrets
from pulumi_fission.provider.shapes import Object, object_shape
from pulumi_fission.provider.tokens import LOOK_UPS, kind_for, kind_of, name_of
from pulumi_fission.provider.unsaved_updates import UnsavedUpdate
from pulumi_fission.provider.values import decode, encode, property_path, whole_fields

# Where Pulumi's providers list the inputs that they, not the program, chose.
_DEFAULTS = "__defaults"
_IN_THE_ID = ("name", "namespace")


class Call:
    """One call from the engine. It remembers every secret that passed through it."""

    def __init__(self, engine: Engine, urn: str, config_secrets: Secrets) -> None:
        self.urn = urn
        self.reporter = Reporter(engine, urn, self.scrub)
        self._config_secrets = config_secrets
        self._secrets = Secrets()

    @property
    def kind(self) -> type[Resource]:
        return kind_of(self.urn)

    @property
    def shape(self) -> Object:
        return object_shape(self.kind)

    def read_values(self, struct: Struct) -> tuple[Values, Secrets]:
        secrets = Secrets()
        values = decode(struct, self.shape, secrets)
        self._secrets |= secrets
        return values, secrets

    def write_values(self, values: Values, secrets: Secrets) -> Struct:
        return encode(values, self.shape, secrets.paths_in(values, self.shape))

    def scrub(self, message: str) -> str:
        return (self._secrets | self._config_secrets).scrub(message)

    def operation(self, timeout: float = 0, ignore_changes: Iterable[str] = ()) -> Operation:
        return Operation(
            owner=self.urn,
            timeout=timeout or None,
            progress=self.reporter.progress,
            warn=self.reporter.warn,
            ignore=self.ignored_fields(ignore_changes),
            wording=PULUMI_WORDING,
        )

    def ignored_fields(self, ignore_changes: Iterable[str]) -> tuple[str, ...]:
        """For a path into a field, the engine has put the old value in the inputs."""
        return whole_fields(ignore_changes, self.shape)

    def unfinished(self, error: Incomplete, message: str) -> provider_pb2.ErrorResourceInitFailed:
        # The state may be partly old and partly new, so the secrets of both apply.
        state = self.write_values(error.state, self._secrets)
        return provider_pb2.ErrorResourceInitFailed(id=error.id, properties=state, reasons=[message])


class ResourceCalls:
    """Handles Check, Diff, Create, Read, Update, Delete and Invoke, for every kind."""

    def __init__(self, lifecycle: Lifecycle, namespace: str = "default") -> None:
        self._lifecycle = lifecycle
        self._namespace = namespace
        self._claims: dict[tuple[str, str], str] = {}  # (a holder's URN, an ID) -> the resource that claims it
        self._imported: set[str] = set()

    async def check(self, request: provider_pb2.CheckRequest, call: Call) -> provider_pb2.CheckResponse:
        # Pulumi sends no old inputs for an object that is to be made, or made again.
        (given, secrets), (existing, _) = call.read_values(request.news), call.read_values(request.olds)
        default_name = name_of(call.urn)
        if _DEFAULTS in request.olds and "name" in request.olds:
            default_name = str(request.olds["name"])  # a resource renamed with an alias keeps its object
        checked = await self._lifecycle.check(call.kind, given, default_name, existing)
        for warning in checked.warnings:
            call.reporter.warn(warning)

        problems = [(problem.field, problem.reason) for problem in checked.problems]
        problems += [
            (name, "cannot be secret, since Pulumi stores the ID in plain text. Pass it through `Output.unsecret`.")
            for name in _IN_THE_ID
            if secrets.covers((name,))
        ]
        inputs = call.write_values(checked.inputs, secrets)
        if "name" not in given or _DEFAULTS in request.news:
            inputs[_DEFAULTS] = ["name"]
        failures = [check_failure(property_path([field], call.shape), call.scrub(reason)) for field, reason in problems]
        return provider_pb2.CheckResponse(inputs=inputs, failures=failures)

    async def diff(self, request: provider_pb2.DiffRequest, call: Call) -> provider_pb2.DiffResponse:
        (old, old_secrets), (new, new_secrets) = call.read_values(request.olds), call.read_values(request.news)
        ignored = call.ignored_fields(request.ignoreChanges)
        changes = self._lifecycle.diff(call.kind, old, new, ignored)
        if call.urn not in self._imported:  # any difference would fail the import
            changes = [*changes, *_changes_to_secret(changes, old, old_secrets, new_secrets)]
            changes += self._lifecycle.repairs(call.kind, old, new, ignored, call.reporter.warn)
        if UnsavedUpdate(call.urn, old, old_secrets).is_pending() and not changes:
            call.reporter.warn(
                f"{call.kind.__name__} {request.id}: its last update was cut short, so it is made whole."
            )
            changes = [Change(("uid",), "update")]
        replaces = [change for change in changes if change.replaces]
        if not replaces and (holder := holder_in(old.get("owner"))) and holder != call.urn:
            self._claim(call, holder, request.id)
        return provider_pb2.DiffResponse(
            changes=provider_pb2.DiffResponse.DIFF_SOME if changes else provider_pb2.DiffResponse.DIFF_NONE,
            diffs=_top_level(changes, call.shape),
            replaces=_top_level(replaces, call.shape),
            deleteBeforeReplace=bool(replaces) and self._lifecycle.keeps_id(old, new),
            detailedDiff={_shown_path(change, old_secrets | new_secrets, call): _kind_of(change) for change in changes},
            hasDetailedDiff=True,
        )

    async def create(self, request: provider_pb2.CreateRequest, call: Call) -> provider_pb2.CreateResponse:
        inputs, secrets = call.read_values(request.properties)
        self._claim(call, call.urn, f"{inputs.get('namespace')}/{inputs.get('name')}")
        if request.preview:
            state = self._lifecycle.preview(call.kind, inputs, None)
            return provider_pb2.CreateResponse(properties=call.write_values(state, secrets))
        result = await self._lifecycle.create(call.kind, inputs, call.operation(request.timeout))
        return provider_pb2.CreateResponse(id=result.id, properties=call.write_values(result.state, secrets))

    async def update(self, request: provider_pb2.UpdateRequest, call: Call) -> provider_pb2.UpdateResponse:
        (old, old_secrets), (inputs, secrets) = call.read_values(request.olds), call.read_values(request.news)
        if request.preview:
            state = self._lifecycle.preview(call.kind, inputs, old)
        else:
            operation = call.operation(request.timeout, request.ignoreChanges)
            unsaved = UnsavedUpdate(call.urn, old, old_secrets)
            was_pending = unsaved.is_pending()
            if was_pending and (seen := await self._lifecycle.read(call.kind, request.id, old, operation)):
                # With no digest, code counts as not yet tested and published.
                old = {name: value for name, value in seen.state.items() if name != "source_digest"}
            unsaved.begin()
            try:
                state = (await self._lifecycle.update(call.kind, request.id, old, inputs, operation)).state
            except FissionError as error:
                if not (was_pending or isinstance(error, TimedOut)):  # It was undone, or Pulumi is told what is left.
                    unsaved.forget()
                raise
            unsaved.end(state)
        return provider_pb2.UpdateResponse(properties=call.write_values(state, secrets))

    async def delete(self, request: provider_pb2.DeleteRequest, call: Call) -> Empty:
        state, secrets = call.read_values(request.properties)
        await self._lifecycle.delete(call.kind, request.id, state, call.operation(request.timeout))
        UnsavedUpdate(call.urn, state, secrets).forget()
        return Empty()

    async def read(self, request: provider_pb2.ReadRequest, call: Call) -> provider_pb2.ReadResponse:
        """An import sends no inputs. `.get()` sends its arguments as both inputs and state."""
        old, state_secrets = call.read_values(request.properties)
        _, input_secrets = call.read_values(request.inputs)
        importing = not request.HasField("inputs") and not old
        refreshing = bool(old) and request.properties != request.inputs
        if importing:
            self._imported.add(call.urn)
        operation = call.operation(getattr(request, "timeout", 0))  # Older SDKs lack the field.
        if importing and not imports.is_previewed(call.urn):
            result = await self._lifecycle.adopt(call.kind, request.id, operation)
        else:
            result = await self._lifecycle.read(call.kind, request.id, old if refreshing else None, operation)
        if result is None:
            if refreshing:
                return provider_pb2.ReadResponse()
            raise NotFound(_not_found_message(call.kind, request.id))
        if importing or refreshing:
            for warning in result.warnings:
                call.reporter.warn(warning)
        if importing:
            result.inputs = imports.printable(result.inputs, f"{call.kind.__name__} {result.id}", call.reporter.warn)
        inputs = call.write_values(result.inputs, input_secrets)
        if _DEFAULTS in request.inputs:
            inputs[_DEFAULTS] = ["name"]
        return provider_pb2.ReadResponse(
            id=result.id, inputs=inputs, properties=call.write_values(result.state, state_secrets)
        )

    async def look_up(self, request: provider_pb2.InvokeRequest, call: Call) -> provider_pb2.InvokeResponse:
        kind = kind_for(request.tok, LOOK_UPS)
        shape = object_shape(kind)
        arguments = decode(request.args, shape, Secrets())
        id = f"{arguments.get('namespace') or self._namespace}/{arguments.get('name', '')}"
        result = await self._lifecycle.read(kind, id, None)
        if result is None:
            raise NotFound(_not_found_message(kind, id))
        response = provider_pb2.InvokeResponse()
        getattr(response, "return").CopyFrom(encode(result.state | {"id": result.id}, shape))
        return response

    def _claim(self, call: Call, holder: str, id: str) -> None:
        """Refuse two resources that would both own one object.

        A resource renamed with an alias keeps its old URN in the ownership annotation. A new resource with that URN
        would pass for the owner.
        """
        other = self._claims.setdefault((holder, id), call.urn)
        if other != call.urn and holder in (other, call.urn):
            renamed = call.urn if other == holder else other
            raise AlreadyExists(
                f"{call.kind.__name__} {id} belongs to this stack's resource {name_of(renamed)!r}. "
                f"Give the new resource {name_of(holder)!r} another `name`."
            )


def _not_found_message(kind: type[Resource], id: str) -> str:
    return f"{kind.__name__} {id} does not exist. Check its namespace and name, and the provider's context."


def _changes_to_secret(changes: Sequence[Change], old: Values, before: Secrets, after: Secrets) -> list[Change]:
    """A value that only became secret needs an update too, or the state would keep it in plain text."""
    changed = {change.path[0] for change in changes}
    names = {str(path[0]) for path in after.paths if not before.covers(path)}
    return [Change((name,), "update", False) for name in sorted(names - changed) if old.get(name)]


def _shown_path(change: Change, secrets: Secrets, call: Call) -> str:
    """Pulumi's display does not look inside a secret, so a change in one is shown as a change of it."""
    path = change.path
    depth = next((depth for depth in range(1, len(path)) if path[:depth] in secrets.paths), len(path))
    return property_path(path[:depth], call.shape)


def _kind_of(change: Change) -> provider_pb2.PropertyDiff:
    kind = change.kind.upper() + ("_REPLACE" if change.replaces else "")
    return provider_pb2.PropertyDiff(kind=provider_pb2.PropertyDiff.Kind.Value(kind))


def _top_level(changes: Iterable[Change], shape: Object) -> list[str]:
    return sorted({property_path(change.path[:1], shape) for change in changes})
