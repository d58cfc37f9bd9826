"""What every kind has: a name, labels, annotations and `spec_overrides`, and the way to and from its object."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from pulumi_fission.core import ownership
from pulumi_fission.core.changes import Change, compare
from pulumi_fission.core.cluster.apis import Api
from pulumi_fission.core.documents import (
    Json,
    at,
    carry_changes,
    carry_metadata_changes,
    drop,
    equivalent,
    fields_beyond,
    merged,
    normalized,
    restricted_to,
)
from pulumi_fission.core.kinds.fields import Output, Replaces, Spec, is_argument, marker
from pulumi_fission.core.kinds.rules import LabelValue, MetadataKey, Name, Quantity
from pulumi_fission.core.kinds.shape import Shape, defaults, places
from pulumi_fission.core.metadata import is_reserved_key
from pulumi_fission.core.values import UNKNOWN, Problem, Values, is_known


class Resources(Shape):
    """CPU and memory, as Kubernetes spells them."""

    requests: Annotated[dict[str, Quantity] | None, Spec("requests")] = Field(
        None, description='What is reserved, such as `{"cpu": "100m", "memory": "64Mi"}`.'
    )
    limits: Annotated[dict[str, Quantity] | None, Spec("limits")] = Field(
        None, description="The most that may be used."
    )


class Resource(Shape):
    api: ClassVar[Api]
    # Paths in `spec` that to_spec() fills in by hand, and those that only `spec_overrides` can set.
    computed_paths: ClassVar[tuple[str, ...]] = ()
    override_paths: ClassVar[tuple[str, ...]] = ()
    # Paths in `spec` that are not arguments, because Fission or the deploy writes them.
    managed_paths: ClassVar[tuple[str, ...]] = ()
    # The condition by which Fission, from 1.24, says that it has taken the object up.
    ready_condition: ClassVar[str | None] = None

    name: Annotated[Name, Replaces()] = Field("", description="The object's name. Defaults to the resource's name.")
    namespace: Annotated[Name, Replaces()] = Field("", description="The namespace. Defaults to the provider's.")
    labels: dict[MetadataKey, LabelValue] | None = Field(None, description="Labels. Those that others add are kept.")
    annotations: dict[MetadataKey, str] | None = Field(None, description="Annotations. Those that others add are kept.")
    spec_overrides: dict[str, Any] | None = Field(
        None, description="Merged over the object's `spec`, in the CRD's own spelling, for fields with no argument."
    )
    uid: Annotated[str | None, Output()] = Field(None, description="The object's Kubernetes UID.")
    owner: Annotated[str | None, Output()] = Field(
        None, description="The mark that shows the object is this resource's."
    )

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def title(self) -> str:
        kind = type(self).__name__
        return f"{kind} {self.id}" if is_known(self.namespace, self.name) else kind

    def complete(self) -> None:
        """Fill in the defaults that depend on other fields. Any field may be UNKNOWN."""

    def problems(self) -> Iterator[Problem]:
        """What is wrong between fields. Any field may be UNKNOWN."""
        return iter(())

    def warnings(self) -> Iterator[str]:
        """What is allowed, but unsafe or without effect. Any field may be UNKNOWN."""
        return iter(())

    def derive(self) -> None:
        """Fill in the Derived fields. Blocks, and raises InvalidInput. Any field may be UNKNOWN."""

    def infer(self, given: Collection[str]) -> None:
        """Choose the arguments that were not `given`, and whose defaults depend on the Derived fields."""

    def given(self, *names: str) -> list[str]:
        """Those of the fields that are sure to have a value."""
        return [name for name in names if getattr(self, name) is not None and is_known(getattr(self, name))]

    def has_same(self, other: Self, *names: str) -> bool:
        """Whether both resources have equal values in all of these fields."""
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def chosen(self, *names: str) -> list[str]:
        """Those of the fields that are sure to be set to something: not the default, a zero or an empty value."""
        values, usual = self.values(), defaults(type(self))
        return [
            name
            for name in names
            if is_known(value := values.get(name)) and value != usual.get(name) and normalized(value) is not None
        ]

    def in_effect(self, name: str) -> Any:
        """The field's value, or UNKNOWN if `spec_overrides` may put another in its place."""
        place = places(type(self))[name]
        is_own = is_known(self.spec_overrides) and at(self.spec_overrides, place.path) is None
        return getattr(self, name) if is_own else UNKNOWN

    def no_effect(self, names: Sequence[str], when: str, remedy: str) -> Iterator[str]:
        """One warning for all of `names`, if there are any. It quotes no value, since any may be a secret."""
        if names:
            subject = f"{', '.join(names[:-1])} and {names[-1]} have" if names[1:] else f"{names[0]} has"
            yield f"{self.title}: {subject} no effect {when}. {remedy}"

    def at_most_one(self, *names: str) -> Iterator[Problem]:
        if len(given := self.given(*names)) > 1:
            yield Problem(given[1], f"cannot be given together with {given[0]}")

    def exactly_one(self, *names: str) -> Iterator[Problem]:
        yield from self.at_most_one(*names)
        if all(getattr(self, name) is None for name in names):
            yield Problem(names[0], f"give one of {', '.join(names)}")

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        before, after = old.values(), self.values()
        return [
            change
            for name, field in type(self).model_fields.items()
            if is_argument(field) and name not in ignore
            for change in compare((name,), before.get(name), after.get(name), marker(field, Replaces) is not None)
        ]

    def repairs_from(self, old: Self, ignore: Collection[str], warn: Callable[[str], None]) -> list[Change]:
        """The updates that no argument asks for, because `old` has a fault. Warns of one that no update mends."""
        return []

    def lasting_outputs(self, old: Self) -> tuple[str, ...]:
        """The outputs that an update from `old` leaves as they are."""
        return ("uid", "owner")

    def arguments(self) -> Values:
        """The least that a program must say to describe this."""
        fields, usual = type(self).model_fields, defaults(type(self))
        values = self.values().items()
        return {name: value for name, value in values if is_argument(fields[name]) and value != usual.get(name)}

    def full_spec(self) -> Json:
        return merged(self.to_spec(), self.spec_overrides or {})

    def manifest(self, mark: str) -> Json:
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "labels": dict(self.labels or {}),
            "annotations": (self.annotations or {}) | {ownership.OWNER: mark},
        }
        return {"metadata": metadata, "spec": self.full_spec()}

    def amend(self, live: Json, old: Self) -> None:
        """Write into `live` what changed since `old`, and nothing else."""
        carry_changes(live.setdefault("spec", {}), old.full_spec(), self.full_spec())
        carry_metadata_changes(live["metadata"], old.values(), self.values())

    @classmethod
    def observe(cls, obj: Json, old: Self | None = None) -> Self:
        """The object as a model. With `old`, only what `old` speaks for, in its spelling where nothing differs."""
        metadata, spec = obj["metadata"], copy.deepcopy(obj.get("spec") or {})
        values: Values = {"name": metadata["name"], "namespace": metadata["namespace"], "uid": metadata.get("uid")}
        for key in ("labels", "annotations"):
            entries = metadata.get(key) or {}
            ours = (getattr(old, key) or {}) if old else [name for name in entries if not is_reserved_key(name)]
            values[key] = {name: entries[name] for name in ours if name in entries} or None
        if old is None:
            seen = cls.load(values | cls.from_spec(spec) | {"owner": ownership.owner_annotation_of(obj)})
            seen.refine(spec, None)
            for path in cls.managed_paths:
                drop(spec, path)
            seen.spec_overrides = fields_beyond(spec, seen.to_spec()) or None
            return seen
        if old.spec_overrides:
            values["spec_overrides"] = restricted_to(spec, old.spec_overrides)
            carry_changes(spec, old.full_spec(), old.to_spec())  # An override is no drift in the field beneath it.
        seen = cls.load(values | cls.from_spec(spec) | {"owner": old.owner})
        seen.refine(spec, old)
        before, after = old.values(), seen.values()
        for name, field in cls.model_fields.items():
            if is_argument(field) and equivalent(before.get(name), after.get(name)):
                setattr(seen, name, getattr(old, name))
        return seen

    def refine(self, spec: Json, old: Self | None) -> None:
        """Read the fields that have no `Spec` marker; the counterpart of what to_spec() fills in by hand."""

    def reference(self, name: str | None) -> Json:
        # Fission's controllers use an empty namespace as it stands, so it is always spelled out.
        return {"name": name, "namespace": self.namespace} if name else {"namespace": ""}


class Trigger(Resource):
    """A resource that calls a Function."""

    computed_paths = ("functionref.type",)
    override_paths: ClassVar[tuple[str, ...]] = (
        "functionref.functionweights",
        "functionref.alias",
        "functionref.version",
    )

    function: Annotated[Name, Spec("functionref.name")] = Field(description="The Function to call.")

    def to_spec(self) -> Json:
        return merged(super().to_spec(), {"functionref": {"type": "name"}})
